from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import comity
from comity.importers.genius import read_genius
from comity.importers.notes import ImportNote
from tests.importers.genius_files import PICNIC, discrete, domain, integer, profile, real, write


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    """Imports the picnic, with some of its files replaced."""
    return lambda **files: read_genius(write(tmp_path, PICNIC | files), note=notes.append)


@pytest.fixture
def scores(read):
    """The scores of a one-issue scenario."""

    def of(issue, valued):
        scenario = read(picnic=domain(issue), host=profile(valued), guest=profile(valued))
        [position] = scenario["playbooks"]["host"]["positions"].values()
        assert list(position["scores"]) == scenario["clauses"][0]["options"]
        return position["scores"]

    return of


def test_a_folder_becomes_a_scenario_whose_parties_are_named_after_the_profiles(read, notes):
    scenario = read()
    assert scenario["parties"] == ["guest", "host"]
    assert scenario["settings"] == {"policy": "maxmin"}
    assert scenario["clauses"] == [
        {"id": "Place", "ordered": False, "options": ["Park", "Beach", "Roof"]},
        {"id": "Hours", "options": ["2", "3", "4"]},
    ]
    assert scenario["playbooks"]["host"] == {
        "walk_away": 25,
        "positions": {
            "Place": {
                "priority": Decimal("0.6"),
                "scores": {"Park": 100, "Beach": Decimal("66.666666667"), "Roof": 0},
            },
            "Hours": {"priority": Decimal("0.2"), "scores": {"2": 100, "3": 60, "4": 20}},
        },
    }
    assert "walk_away" not in scenario["playbooks"]["guest"]
    assert notes == []


def test_the_order_of_the_files_does_not_matter(read, tmp_path):
    scenario = read()
    files = [tmp_path / f"{name}.xml" for name in ("host", "picnic", "guest", "host")]
    assert read_genius(files) == scenario


def test_an_integer_score_stays_within_0_and_100(scores):
    valued = integer(1, "n", -1, 2, 'offset="-0.5" slope="0.75"')
    assert scores(integer(1, "n", -1, 2), valued) == {"-1": 0, "0": 25, "1": 100, "2": 100}


def test_an_integer_evaluator_with_parameters_counts_from_zero(scores):
    valued = integer(1, "n", 2, 3, 'parameter0="0" parameter1="0.25"')
    assert scores(integer(1, "n", 2, 3), valued) == {"2": 50, "3": 75}


@pytest.mark.parametrize("high", [1000, 10**30])
def test_a_wide_integer_range_is_sampled_with_a_note(scores, notes, high):
    found = scores(integer(1, "n", 0, high), integer(1, "n", 0, high, 'offset="0" slope="0.001"'))
    assert (len(found), found["0"], found[str(high)]) == (1000, 0, 100)
    assert f"has {high + 1:,} values" in notes[0]


@pytest.mark.parametrize(
    ("evaluator", "expected"),
    [
        ('ftype="linear" parameter0="-1" parameter1="1"', [0, 25, 100]),
        ('ftype="constant" parameter0="0.4"', [40, 40, 40]),
        ('ftype="triangular" parameter0="1" parameter1="2" parameter2="1.5"', [0, 50, 0]),
    ],
)
def test_a_real_issue_is_taken_at_101_points(scores, evaluator, expected):
    found = scores(real(1, "x", 1, 2), real(1, "x", 1, 2, evaluator))
    assert len(found) == 101
    assert [found[value] for value in ("1", "1.25", "2")] == expected


def test_evaluations_that_are_all_negligible_score_nothing(scores):
    valued = discrete(1, "c", {"a": "1.0E-6", "b": 0})
    assert scores(discrete(1, "c", ["a", "b"]), valued) == {"a": 0, "b": 0}


def test_values_that_differ_only_in_case_or_spaces_stay_apart(scores, notes):
    valued = discrete(1, "c", {"low ": 1, "Low": 2, "low": 4, "low (2)": 3})
    found = scores(discrete(1, "c", ["low", "Low", "low ", "low (2)"]), valued)
    assert found == {"low": 100, "Low (2) (2)": 50, "low (3)": 25, "low (2)": 75}
    assert len(notes) == 2


def test_a_profile_may_spell_a_value_loosely(scores):
    valued = discrete(1, "c", {"CAFÉ": 1, "tea": 2})
    assert scores(discrete(1, "c", ["Café ", "tea"]), valued) == {"Café": 50, "tea": 100}


def test_the_last_of_two_evaluations_counts_with_a_note(scores, notes):
    valued = discrete(1, "c", {"a": 8, "b": 4, "again": 1}).replace("again", "a")
    assert scores(discrete(1, "c", ["a", "b"]), valued) == {"a": 25, "b": 100}
    assert "evaluated twice" in notes[0]


def test_an_item_that_the_domain_repeats_is_one_option(scores, notes):
    valued = discrete(1, "c", {"a": 1, "b": 2})
    assert scores(discrete(1, "c", ["a", "b", "a"]), valued) == {"a": 50, "b": 100}
    assert "repeats an item" in notes[0]


def test_nested_items_are_not_options(scores, notes):
    nested = '<similarity_function><item value="z" evaluation="9"/></similarity_function></issue>'
    valued = discrete(1, "c", {"a": 1}).replace("</issue>", nested)
    assert scores(discrete(1, "c", ["a"]), valued) == {"a": 100}
    assert notes == ["elements with no counterpart are left out: 'similarity_function'"]


def test_a_bare_ampersand_is_read_as_genius_writes_it(scores):
    valued = discrete(1, "c", {"R&D": 1, "B &amp; B": 2})
    assert scores(discrete(1, "c", ["R&amp;D", "B & B"]), valued) == {"R&D": 50, "B & B": 100}


def test_a_renamed_issue_is_found_by_its_index_with_a_note(read, notes):
    assert read(host=PICNIC["host"].replace("Place", "Spot")) == read()
    assert "'Spot' is taken for the domain's 'Place'" in notes[0]


def test_a_weight_of_zero_gives_no_firmness(read):
    scenario = read(host=PICNIC["host"].replace('value="0.2"', 'value="0.0"'))
    assert scenario["playbooks"]["host"]["positions"]["Hours"].keys() == {"priority", "scores"}


def test_a_reservation_value_that_is_met_exactly_gives_a_deal(read):
    """Thirds that were rounded to hundredths would come to 39.998 for the host."""
    issues = discrete(1, "a", ["x", "y"]), discrete(2, "b", ["x"])
    host = profile(
        discrete(1, "a", {"x": 1, "y": 3}),
        discrete(2, "b", {"x": 1}),
        weights={1: "0.9", 2: "0.1"},
        extra='<reservation value="0.4"/>',
    )
    guest = profile(
        discrete(1, "a", {"x": 1, "y": 0}),
        discrete(2, "b", {"x": 1}),
        extra='<reservation value="1"/>',
    )
    outcome = comity.negotiate(read(picnic=domain(*issues), host=host, guest=guest))
    assert outcome.satisfaction == {"guest": 100, "host": 40}


def test_the_stake_rules_meet_in_the_middle_of_an_integer_issue(read):
    def valued(evaluator):
        return profile(integer(1, "n", 0, 8, evaluator))

    host, guest = valued('offset="1" slope="-0.125"'), valued('offset="0" slope="0.125"')
    scenario = read(picnic=domain(integer(1, "n", 0, 8)), host=host, guest=guest)
    outcome = comity.negotiate(scenario | {"settings": {"policy": "stake"}})
    assert (outcome.terms, outcome.clauses[0].rule) == ({"n": "4"}, "overlap")


def test_a_reservation_below_zero_is_no_floor(read):
    scenario = read(host=PICNIC["host"].replace("0.25", "-0.1"))
    assert "walk_away" not in scenario["playbooks"]["host"]


@pytest.mark.parametrize(("factor", "count"), [("0.9", 1), ("1.0", 0)])
def test_a_discount_is_mentioned_once(read, notes, factor, count):
    discount = f'</objective><discount_factor value="{factor}"/>'
    read(**{name: PICNIC[name].replace("</objective>", discount) for name in ("host", "guest")})
    assert len(notes) == count


def test_notes_are_warnings_unless_the_caller_takes_them(tmp_path):
    stray = PICNIC["host"].replace("</objective>", '<weight index="1" value="1"/></objective>')
    with pytest.warns(ImportNote, match="host.xml:10: the weight with index 1 belongs to no issue"):
        read_genius(write(tmp_path, PICNIC | {"host": stray}))


def test_other_files_in_the_folder_are_passed_over_with_a_note(read, notes):
    assert read(pareto="0.5, 0.5", runs="<Tournament/>")["parties"] == ["guest", "host"]
    assert len(notes) == 2


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"<!-- … -->{text}".encode("utf-16"),
        lambda text: text.replace("0.6", " 0,6 "),
        lambda text: f'\n<!-- host -->\n<?xml version="1.0"?>\n{text}',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_scenario(read, saved):
    assert read(host=saved(PICNIC["host"])) == read()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('type="integer"', 'type="price"', "host.xml:7: the issue 'Hours' has the type 'price'"),
        ('ftype="linear"', 'ftype="faratin"', "host.xml:7: .* evaluator of the type 'faratin'"),
        ("<evaluator", "<other", "host.xml:7: the issue 'Hours' needs one <evaluator>"),
        ("<utility_space>", '<utility_space type="nonlinear">', "host.xml:1: is a nonlinear"),
        ("</objective>", "<utility/></objective>", "host.xml:1: is a nonlinear"),
        ('"Roof"', '"Cellar"', "host.xml:2: the issue 'Place' has no evaluation for 'Roof'"),
        (' evaluation="2"', "", "host.xml:4: <item> lacks `evaluation`"),
        ('evaluation="2"', 'evaluation="NaN"', "host.xml:4: .* 'NaN' is not a number"),
        ('evaluation="2"', 'evaluation="-2"', "host.xml:4: the evaluation of 'Beach' is below 0"),
        ('<weight index="7"', '<weight index="8"', "host.xml:7: .* 'Hours' has no <weight>"),
        ('<weight index="7"', '<weight index="4"', "host.xml:9: a second <weight>"),
        ('index="4" name="Place"', 'index="5" name="Spot"', "lacks the domain's issue 'Place'"),
        ("0.25", "25", "host.xml:10: the reservation value 25 is above 1"),
        ("</objective>", "", "host.xml:10: is not valid XML .* mismatched tag"),
        ("<utility_space>", '<!DOCTYPE a [<!ENTITY b "c">]><utility_space>', "has a <!DOCTYPE>"),
        ("<utility_space>", '<?xml version="1.0" encoding="x"?><utility_space>', "an encoding"),
        ("<utility_space>", "<objective>" * 200, "nested more than 100 deep"),
    ],
)
def test_a_faulty_profile_is_refused_with_its_line_and_cause(read, old, new, message):
    with pytest.raises(comity.BadInput, match=message):
        read(host=PICNIC["host"].replace(old, new))


def test_a_file_in_an_undeclared_encoding_is_refused(read):
    with pytest.raises(comity.BadInput, match=r"host\.xml:3: .* save the file as UTF-8"):
        read(host=PICNIC["host"].replace("Park", "Café").encode("cp1252"))


def test_the_faults_of_all_profiles_are_shown_together(read):
    with pytest.raises(comity.BadInput) as refusal:
        read(**{name: PICNIC[name].replace('evaluation="', 'evaluation="x') for name in PICNIC})
    assert len(refusal.value.problems) == 6


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["host", "guest"], "one domain file .* found none"),
        (["picnic", "again", "host", "guest"], "found 'again.xml' and 'picnic.xml'"),
        (["picnic", "host"], "two or more profile files"),
        (["picnic", "host", "host "], "the same name"),
        (["picnic", "host", "absent"], "absent.xml: cannot be read"),
    ],
)
def test_the_files_must_make_one_scenario(tmp_path, names, message):
    write(tmp_path, PICNIC | {"again": PICNIC["picnic"], "host ": PICNIC["host"]})
    with pytest.raises(comity.BadInput, match=message):
        read_genius([tmp_path / f"{name}.xml" for name in names])


@pytest.mark.parametrize(
    ("issues", "message"),
    [
        ([" " * 2**23], "8 MiB"),
        (["<a/>" * 250_000], "more elements than the limit"),
        ([discrete(1, "c", range(1001))], "has 1,001 items"),
        ([integer(n, n, 0, 1) for n in range(1001)], "has 1,001 issues"),
        ([integer(n, n, 0, 999) for n in range(1000)], "limit is 8 MiB"),
    ],
    ids=["bytes", "elements", "items", "issues", "result"],
)
def test_a_domain_past_a_limit_is_refused(read, issues, message):
    with pytest.raises(comity.BadInput, match=message):
        read(picnic=domain(*issues))


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    name=st.sampled_from(list(PICNIC)),
    place=st.integers(0, 60),
    text=st.text(max_size=4) | st.sampled_from(["real", "-1", "0", "1e39", "1e-39", "Park", "4"]),
)
def test_a_damaged_file_is_refused_or_gives_a_valid_scenario(read, name, place, text):
    pieces = PICNIC[name].split('"')
    pieces[place % len(pieces)] = text
    scenario = None
    with suppress(comity.BadInput):
        scenario = read(**{name: '"'.join(pieces)})
    assert scenario is None or comity.load(scenario).parties == ["guest", "host"]


@pytest.mark.parametrize("kind", [integer, real])
def test_a_linear_evaluator_with_only_a_slope_starts_from_zero(scores, notes, kind):
    found = scores(kind(1, "n", 2, 4), kind(1, "n", 2, 4, 'ftype="linear" parameter1="0.25"'))
    assert [found[value] for value in "234"] == [50, 75, 100]
    assert notes[0].endswith("<evaluator> has no `parameter0`, which is taken as 0")


def test_items_that_look_the_same_are_numbered(scores):
    items = {"Net 30": 1, "Net\xa030": 2}
    found = scores(discrete(1, "n", list(items)), discrete(1, "n", items))
    assert found == {"Net 30": 50, "Net\xa030 (2)": 100}
