from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import comity
from comity.importers.dealroom import read_dealroom
from tests.importers.dealroom_files import entry, studio, write


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    """`books` maps each party to its entries, or to its whole playbook."""

    def imported(template=None, books=None, **options):
        files = {
            party: write(
                tmp_path / f"{party}.json", {"entries": book} if isinstance(book, list) else book
            )
            for party, book in (books or {}).items()
        }
        path = write(tmp_path / "clauses.json", template or studio())
        return read_dealroom(path, playbooks=files, note=notes.append, **options)

    return imported


def positions(scenario, party):
    return scenario["playbooks"][party]["positions"]


def option_ids(clause):
    return [option["id"] for option in clause["options"]]


def test_a_template_becomes_a_deal_in_the_order_that_it_states(read):
    deal = read(parties=["owner", "hirer"])
    assert deal.keys() == {"title", "parties", "clauses"}
    assert [clause["id"] for clause in deal["clauses"]] == ["deposit", "cleaning", "keys"]
    assert deal["clauses"][0] == {
        "id": "deposit",
        "label": "Deposit",
        "options": [
            {
                "id": "no",
                "label": "None",
                "text": "No deposit.\n\nNone at all.",
                "bias": {"owner": Decimal("-0.3"), "hirer": Decimal("0.3")},
            },
            {"id": "1.10"},
            {"id": "two", "bias": {"owner": Decimal("0.5"), "hirer": Decimal("-0.5")}},
        ],
    }


@pytest.mark.parametrize("language", ["es", " ES", "es_MX"])
def test_texts_come_in_the_language_asked_for_where_they_have_it(read, notes, language):
    deal = read(language=language)
    assert [clause.get("label") for clause in deal["clauses"]] == ["Fianza", "Cleaning", None]
    assert deal["clauses"][0]["options"][0]["text"] == "Sin depósito."
    assert notes[-1].endswith("version are taken as written: 1")


def test_a_text_with_no_english_comes_in_its_own_language_with_a_note(read, notes):
    assert read(studio() | {"displayName": {"es": "Estudio"}})["title"] == "Estudio"
    assert "texts with no 'en' version are taken in 'es': 1" in notes


def test_a_language_that_no_text_has_is_refused(read):
    with pytest.raises(comity.BadInput, match="no text in the language 'fr', only 'en' and 'es'"):
        read(language="fr")


def test_fields_with_no_counterpart_are_named(read, notes):
    template = studio()
    template["clauses"][0]["options"][0]["prosPartyA"] = ["Tidy"]
    read(template, {"a": {"name": "Ours", "entries": [entry("deposit", "no", notes="Ask")]}})
    assert notes[-2].endswith("clauses.json: fields with no counterpart are left out: 'prosPartyA'")
    assert notes[-1].endswith("a.json: fields with no counterpart are left out: 'name' and 'notes'")


def test_options_whose_codes_repeat_go_by_their_ids(read):
    template = studio()
    template["clauses"][0]["options"][1]["code"] = "Owner"
    assert option_ids(read(template)["clauses"][1]) == ["cleaning-owner", "cleaning-shared"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, {}),
        ({"flexibility": 1, "priority": "5"}, {"firmness": 5, "priority": 5}),
        ({"flexibility": 5, "acceptableOptions": []}, {"firmness": 1}),
        ({"isRedLine": True}, {"acceptable": ["two"]}),
        ({"isRedLine": True, "acceptableOptions": ["two", "NO"]}, {"acceptable": ["no", "two"]}),
        ({"acceptableOptions": ["deposit-one", "two"]}, {"acceptable": ["1.10", "two"]}),
    ],
)
def test_an_entry_becomes_a_position(read, fields, expected):
    scenario = read(books={"a": [entry("deposit", "two", **fields)], "b": [entry("deposit", "no")]})
    usual = {"prefer": "two", "firmness": 3, "priority": 3}
    assert positions(scenario, "a")["deposit"] == usual | expected


def test_red_lines_that_miss_each_other_end_in_no_deal(read):
    books = {
        "a": [entry("deposit", "two", isRedLine=True)],
        "b": [entry("deposit", "no", isRedLine=True)],
    }
    assert comity.negotiate(read(books=books)).blocked == ["deposit"]


def test_a_party_with_no_entry_for_an_optional_clause_goes_along_with_the_other(read):
    books = {
        "a": [entry("deposit", "no")],
        "b": [entry("deposit", "no"), entry("cleaning", "owner")],
    }
    scenario = read(books=books)
    assert positions(scenario, "a")["cleaning"] == {"prefer": "owner", "priority": 0}
    assert comity.negotiate(scenario).terms == {
        "deposit": "no",
        "cleaning": "owner",
        "keys": "desk",
    }


def test_an_optional_clause_in_neither_playbook_is_left_out_with_a_note(read, notes):
    scenario = read(books={"a": [entry("deposit", "no")], "b": [entry("deposit", "two")]})
    assert [clause["id"] for clause in scenario["clauses"]] == ["deposit", "keys"]
    assert "left out, as optional and in neither playbook: 'cleaning'" in notes


@pytest.mark.parametrize(
    ("owners", "parties", "expected"),
    [
        (["owner", "hirer"], None, {"owner": "two", "hirer": "no"}),
        (["partyB", "partyA"], None, {"partyA": "no", "partyB": "two"}),
        (["hirer", "initiator"], None, {"initiator": "no", "hirer": "two"}),
        (["Hirer", "owner"], ["owner", " hirer"], {"owner": "no", "hirer": "two"}),
        (["b", "a"], ["owner", "hirer"], {"owner": "no", "hirer": "two"}),
    ],
)
def test_each_playbook_goes_to_its_side(read, owners, parties, expected):
    books = dict(zip(owners, [[entry("deposit", "two")], [entry("deposit", "no")]], strict=True))
    scenario = read(books=books, parties=parties)
    assert scenario["parties"] == list(expected)
    assert {each: positions(scenario, each)["deposit"]["prefer"] for each in expected} == expected
    assert scenario["clauses"][0]["options"][2]["bias"][scenario["parties"][0]] == Decimal("0.5")


@pytest.mark.parametrize(
    ("owners", "parties", "message"),
    [
        ([], ["owner"], "needs two names"),
        ([], ["owner", "Owner"], "repeats the party"),
        (["x", "y", "z"], None, "needs two names"),
        (["a", "initiator"], None, "has two playbooks"),
        (["ownr"], ["owner", "hirer"], "the nearest is 'owner'"),
    ],
)
def test_there_must_be_two_distinct_parties(read, owners, parties, message):
    with pytest.raises(comity.BadInput, match=message):
        read(books={owner: [entry("deposit", "no")] for owner in owners}, parties=parties)


def test_blank_playbooks_run_only_once_they_are_filled_in(read):
    scenario = read(blank_playbooks=True)
    with pytest.raises(comity.BadInput, match=r"party-b\.positions\.deposit\.prefer: is missing"):
        comity.negotiate(scenario)
    for party in scenario["parties"]:
        positions(scenario, party)["deposit"]["prefer"] = "two"
        positions(scenario, party)["cleaning"]["prefer"] = "shared"
    assert comity.negotiate(scenario).terms["deposit"] == "two"


def test_a_party_with_no_playbook_gets_a_blank_one(read):
    scenario = read(books={"respondent": [entry("deposit", "no")]})
    assert positions(scenario, "party-a")["deposit"]["prefer"] is None
    assert positions(scenario, "respondent")["cleaning"] == {"prefer": "shared", "priority": 0}


def under(law, option="no", **fields):
    return {"governingLaw": law, "entries": [entry("deposit", option, **fields)]}


def test_the_governing_law_rules_options_out(read):
    books = {"a": under("SPAIN", acceptableOptions=["no", "two"]), "b": under("SPAIN")}
    assert option_ids(read(books=books)["clauses"][0]) == ["no", "1.10"]
    assert option_ids(read(law="spain")["clauses"][0]) == ["no", "1.10"]
    assert option_ids(read(books=books, law="WALES")["clauses"][0]) == ["no", "1.10", "two"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"law": "Spian"}, "the nearest is 'SPAIN'"),
        ({"books": {"a": under("SPAIN"), "b": under("WALES")}}, "choose one with --law"),
        ({"books": {"a": under("SPAIN", "two")}}, "'two' is not available"),
    ],
)
def test_a_law_that_does_not_fit_is_refused(read, options, message):
    with pytest.raises(comity.BadInput, match=message):
        read(**options)


@pytest.mark.parametrize(
    ("book", "message"),
    [
        ([entry("deposit", "twoo")], r"a\.json:5: .*preferredOptionId: .* nearest is 'two'"),
        ([entry("deposit", "no", isRedline=True)], r"a\.json:6: .* nearest is 'isRedLine'"),
        ([entry("deposit", "no", flexibility=0)], r"a\.json:6: .* must be at least 1"),
        ([entry("deposit", "no", acceptableOptions=["two"])], "lacks the preferred option"),
        ([entry("deposit", "no"), entry("Deposit", "two")], r"a\.json:8: .* a second time"),
        ([entry("cleaning", "owner")], "lacks the required clause 'deposit'"),
        ({"contractType": "BOAT", "entries": [entry("deposit", "no")]}, "those of 'STUDIO'"),
        (studio(), r"a\.json:1: entries: is missing"),
    ],
)
def test_a_faulty_playbook_is_refused_with_its_line_and_cause(read, book, message):
    with pytest.raises(comity.BadInput, match=message):
        read(books={"a": book})


def test_the_faults_of_both_playbooks_are_shown_together(read):
    book = [entry("deposit", "no", priority=9), entry("cleaning", "maid")]
    with pytest.raises(comity.BadInput) as refusal:
        read(books={"a": book, "b": book})
    assert len(refusal.value.problems) == 4


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"biasPartyB": 4}, r"clauses\.json:18: clauses\.0\.options\.0\.biasPartyB: .* at most 1"),
        ({"bias": {"partyB": 0.1}}, "contradicts"),
        ({"bias": {"partyC": 0.1}}, "partyC"),
        ({"BiasPartyA ": 0.1}, "has the field 'BiasPartyA '; write it as 'biasPartyA'"),
        ({"order": None}, "lacks the `order`"),
        ({"id": None, "code": " "}, "id is empty"),
        ({"label": ["Owner"]}, "must be text, or a mapping from languages"),
    ],
)
def test_a_faulty_option_is_refused_with_its_line_and_cause(read, fields, message):
    template = studio()
    template["clauses"][0]["options"][0] |= fields
    with pytest.raises(comity.BadInput, match=message):
        read(template)


@pytest.mark.parametrize(
    ("clauses", "options", "limit"), [(1001, 1, "1000"), (1, 1001, "1000"), (101, 1000, "100,000")]
)
def test_a_template_past_a_limit_is_refused(read, clauses, options, limit):
    with pytest.raises(comity.BadInput, match=f"the limit is {limit}"):
        read({"clauses": [{"id": n, "options": [{}] * options} for n in range(clauses)]})


def test_the_faults_of_all_clauses_are_shown_together(read):
    template = studio()
    template["clauses"][0]["options"][0]["biasPartyB"] = 4
    template["clauses"][1]["options"][0]["order"] = None
    template["clauses"][2]["id"] = "Deposit"
    with pytest.raises(comity.BadInput) as refusal:
        read(template)
    assert len(refusal.value.problems) == 3


def places(part):
    for key in part if isinstance(part, dict) else range(len(part)):
        yield part, key
        if isinstance(part[key], dict | list):
            yield from places(part[key])


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    place=st.integers(0, 200),
    value=st.text(max_size=3)
    | st.floats()
    | st.sampled_from([None, True, False, 1, [], {}, [None], {"": None}, "two", "keys", "\ud800"]),
)
def test_a_damaged_file_is_refused_or_gives_a_scenario_that_runs(read, place, value):
    template, book = studio(), under("SPAIN", acceptableOptions=["no"], isRedLine=True, priority=2)
    everywhere = [*places(book), *places(template)]
    part, key = everywhere[place % len(everywhere)]
    part[key] = value
    scenario = None
    with suppress(comity.BadInput):
        scenario = read(template, {"a": book, "b": under("SPAIN")})
    assert scenario is None or comity.negotiate(scenario).status == "agreed"


def test_a_list_of_acceptable_options_that_is_no_red_line_binds_with_a_note(read, notes):
    books = {
        "a": [entry("deposit", "no", acceptableOptions=["no", "two"])],
        "b": [entry("deposit", "no", acceptableOptions=["no", "two"], isRedLine=True)],
    }
    read(books=books)
    [note] = [note for note in notes if "is taken as a red line" in note]
    assert "a.json" in note
    assert note.endswith("for 'deposit'")


def test_a_playbook_may_come_as_dealrooms_api_replies_with_it(read):
    entries = [entry("deposit", "two", isRedLine=True)]
    reply = {"playbook": {"id": "p1", "contractType": "STUDIO", "entries": entries}}
    assert read(books={"a": reply}) == read(books={"a": entries})
    entries[0]["priority"] = 9
    with pytest.raises(comity.BadInput, match=r"a\.json:10: entries\.0\.priority"):
        read(books={"a": reply})
