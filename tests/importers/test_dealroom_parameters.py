import pytest
from click.testing import CliRunner

import comity
from comity.cli.main import main
from comity.embedded import play
from comity.importers.dealroom import read_dealroom
from comity.report.clauses import terms_of
from comity_engine import Reader
from tests.importers.dealroom_files import entry, write

PARAMETERS = [
    {"id": "deposit", "token": "amount", "scope": "deposit", "type": "currency"},
    {"id": "fee", "token": "amount", "scope": "*", "type": "currency", "label": {"en": "Fee"}},
    {"id": "first-day", "token": "start date", "type": "date", "hint": "When hire begins."},
    {"id": "room", "token": "room", "type": "choice", "options": ["A", "B"]},
    {"id": "hours", "token": "hours", "type": "text"},
]
TEXTS = {"deposit": "Pay [amount] by [Start Date].", "rent": "The rent for [room] is [AMOUNT]."}


@pytest.fixture
def notes():
    return []


@pytest.fixture
def template(tmp_path):
    def written(texts=TEXTS, parameters=PARAMETERS):
        write(tmp_path / "parameters.json", {"version": "1.0", "parameters": parameters})
        clauses = [
            {"id": id, "options": [{"code": "only", "legalText": text}]}
            for id, text in texts.items()
        ]
        return write(tmp_path / "clauses.json", {"clauses": clauses})

    return written


@pytest.fixture
def read(template, notes):
    def imported(ranges=None, *, texts=TEXTS, parameters=PARAMETERS, **options):
        path = template(texts, parameters)
        return read_dealroom(path, ranges=ranges, note=notes.append, **options)

    return imported


def agreed_wording(scenario, **first_choices):
    """The texts as a report shows them, once both parties have asked for the same."""
    for playbook in scenario["playbooks"].values():
        for clause, prefer in first_choices.items():
            playbook["positions"][clause]["prefer"] = prefer
    terms = terms_of(Reader().sight(play(comity.load(scenario))))
    return [text for term in terms for text in term.wording]


def test_parameters_with_ranges_are_negotiated_and_fill_their_tokens(read, notes):
    ranges = {"first-day": "2027-03-01..2027-09-01", "fee": "900..2000/0.5", "deposit": "0..500"}
    scenario = read(ranges, blank_playbooks=True)
    assert scenario["clauses"][2:] == [
        {"id": "deposit-value", "min": 0, "max": 500},
        {"id": "fee", "label": "Fee", "min": 900, "max": 2000, "step": 0.5},
        {
            "id": "first-day",
            "description": "When hire begins.",
            "min": "2027-03-01",
            "max": "2027-09-01",
        },
    ]
    first_choices = {"deposit-value": 250, "fee": 1200.5, "first-day": "2027-04-01"}
    assert agreed_wording(scenario, **first_choices) == [
        "Pay 250 by 2027-04-01.",
        "The rent for [room] is 1,200.5.",
    ]
    assert "the clause 'fee' fills '[amount]' in 'rent'" in notes
    assert "these blanks in the texts stay unfilled: '[room]'" in notes


def test_a_token_that_belongs_to_another_parameter_is_not_filled(read):
    scenario = read({"fee": "1..9"}, blank_playbooks=True)
    assert agreed_wording(scenario, fee=5) == [
        "Pay [amount] by [Start Date].",
        "The rent for [room] is 5.",
    ]


def test_without_ranges_every_token_stays_and_is_named(read, notes):
    assert agreed_wording(read(blank_playbooks=True)) == list(TEXTS.values())
    assert any("'[amount]', '[Start Date]', '[room]' and '[AMOUNT]'" in note for note in notes)


@pytest.mark.parametrize(
    ("text", "agreed"),
    [
        ("See {rent} and { FEE }, {partyAName}.", "See [rent] and [ FEE ], {partyAName}."),
        ("[as in {rent}] {{rent}}", "[as in [rent]] {[rent]}"),
        ("{about [amount]} [or [amount]]", "{about 5} [or 5]"),
    ],
)
def test_braces_that_happen_to_hold_a_clauses_id_are_not_filled(read, text, agreed):
    scenario = read({"fee": "1..9"}, texts={"rent": text}, blank_playbooks=True)
    assert agreed_wording(scenario, fee=5) == [agreed]


def test_braces_that_are_rewritten_are_named(read, notes):
    read(texts={"rent": "See {rent}."})
    assert notes == [
        "written in square brackets, as comity would fill in that clause's term: '{rent}'"
    ]


def test_a_parameter_that_no_text_names_is_a_clause_with_a_note(read, notes):
    assert read({"hours": "1..8"})["clauses"][-1] == {"id": "hours", "min": 1, "max": 8}
    assert "no text has '[hours]', so write '{hours}' where it belongs" in notes


def test_playbooks_from_dealroom_run_only_once_the_numbers_are_filled_in(read, notes, tmp_path):
    book = write(tmp_path / "book.json", {"entries": [entry("rent", "only")]})
    scenario = read({"fee": "1..9"}, playbooks={"a": book, "b": book})
    with pytest.raises(comity.BadInput, match=r"b\.positions\.fee\.prefer: is missing"):
        comity.negotiate(scenario)
    assert "fill in each party's `prefer`, and its `min` or `max`, for 'fee'" in notes


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"fees": "1..9"}, "ranges.fees: is not a known parameter; the nearest is 'fee'"),
        ({"fee": "1-9"}, "ranges.fee: '1-9' is not a range; write it like"),
        ({"fee": "9..1"}, "ranges.fee.max: 1 is below `min`"),
        ({"fee": "1..10/4"}, "ranges.fee.max: 10 is not on the clause's grid"),
        ({"fee": "$1..$9"}, "ranges.fee.min: .*is not a number"),
        ({"fee": "2027-01-01..2027-01-09"}, "'currency', so give two numbers"),
        ({"first-day": "1..9"}, "'date', so give two dates"),
        ({"room": "1..9"}, "'choice', which has no range"),
    ],
)
def test_a_range_that_does_not_fit_is_refused(read, ranges, message):
    with pytest.raises(comity.BadInput, match=message):
        read(ranges)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ([{"id": "fee"}], r"parameters\.json:4: parameters\.0\.token: is missing"),
        ([PARAMETERS[1]] * 2, r"parameters\.json:13: .* repeats the parameter 'fee'"),
    ],
)
def test_faulty_parameters_are_refused_with_their_line(read, parameters, message):
    with pytest.raises(comity.BadInput, match=message):
        read({"fee": "1..9"}, parameters=parameters)


def test_the_command_prints_numbers_and_dates_that_read_back(template, tmp_path):
    ranges = ["--range", "fee=0.5..9/0.25", "--range", "first-day=2027-03-01..2027-03-29/7"]
    result = CliRunner().invoke(main, ["import", "dealroom", str(template()), *ranges])
    (tmp_path / "deal.yaml").write_bytes(result.stdout_bytes)
    clauses = comity.load_deal(tmp_path / "deal.yaml").as_data()["clauses"][2:]
    assert [(each["min"], each["max"], each["step"]) for each in clauses] == [
        ("0.5", "9", "0.25"),
        ("2027-03-01", "2027-03-29", "7"),
    ]


def test_every_token_that_stays_unfilled_is_named_without_any_range(read, notes):
    tokens = ["[company-name]", *(f"[blank-{number}]" for number in range(40))]
    read(texts={"name": " ".join(tokens)})
    [note] = notes
    assert all(token in note for token in tokens)
