from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import comity
from comity_contracts.limits import MAX_REQUIREMENT_CHARACTERS, MAX_REQUIREMENTS
from comity_engine import point_deal
from tests.files.samples import errors, saved

CLAUSES = [
    {"id": "price", "min": 40, "max": 60, "step": 0.01},
    {"id": "seats", "min": 100, "max": 200},
    {"id": "set-up fee", "min": 0, "max": 9},
    {"id": "lead-time", "min": 0, "max": 9},
    {"id": "start", "min": date(2027, 3, 1), "max": "2027-09-01"},
    {"id": "end", "min": "2028-01-01", "max": "2028-12-31"},
    {"id": "law", "options": ["Kenya", "Peru", "Oman"]},
    {"id": "venue", "options": ["peru", "kenya"]},
]
TERMS = "45.1", "150", "3", "2", "2027-04-01", "2028-04-01", "Peru", "peru"


def deal_with(*requirements):
    return {"parties": ["a", "b"], "clauses": CLAUSES, "require": list(requirements)}


def holds(requirement):
    deal = point_deal(comity.load_deal(deal_with(requirement)))
    points = [clause.point(term, ()) for clause, term in zip(deal.clauses, TERMS, strict=True)]
    return deal.requirements[0].condition.holds(points)


@pytest.mark.parametrize(
    "text",
    [
        "price * seats == 6765",
        "price * 3 == 135.3 and 0.1 + 0.2 == 0.3",
        "2 + 3 * seats == 452 and (2 + 3) * seats == 750 and seats - 50 - 25 == 75",
        "-price * -1 > 45.09",
        "1.075 * price * seats < 7273",
        "price * price * seats >= 305101.5",
        "100 <= seats <= 150",
        "seats == 1 and seats == 2 or seats == 150",
        "not seats < 150 and not not price > 45",
        "PRICE ≤ 45.1 AND Seats ≠ 149",
        "`set-up fee` + `lead-time` == 5",
        "start == 2027-04-01 and start > '2027-03-31'",
        "end - start == 366 and start + 366 == end and end - 2 * 183 == start",
        "start + seats == 2027-08-29",
        "law == 'peru' and \"Oman\" != law",
        "law in ['Oman', 'Peru'] and law not in ['Kenya'] and seats in [100, 150]",
        "law == venue",
        "price <= 45.100",
    ],
)
def test_a_requirement_means_what_it_says_exactly(text):
    assert holds(text)
    assert not holds(f"not ({text})")


def test_a_condition_binds_only_where_its_if_holds():
    assert holds({"if": "seats > 150", "then": "price < 41"})
    assert not holds({"if": "seats >= 150", "then": "price < 41"})


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("price * sets < 5", 9, "'sets' is not a known clause; the nearest is 'seats'"),
        ("law == Peru", 8, "an option's id goes in quotes"),
        ("law in ['Peru', 'Omen']", 17, "'Omen' is not a known option; the nearest is 'Oman'"),
        ("lead-time < 5", 1, "put the clause's id in backticks"),
        ("2 * law > 1", 5, "'law' is a choice, not a number"),
        ("law < 'Oman'", 5, "a choice has no more or less"),
        ("law == 1", 5, "only with an option's id in quotes"),
        ("start > 5", 7, "a date compares only with a date"),
        ("start + end > start", 1, "a date takes days"),
        ("start + price > end", 1, "only whole days"),
        ("2 * start > end", 3, "a date cannot be multiplied"),
        ("start < 2027-02-30", 9, "is not a day of the calendar"),
        ("price", 1, "is neither true nor false"),
        ("price < 50 or seats", 15, "is neither true nor false"),
        ("price = 50", 7, "write == to compare"),
        ("price / 2 < 50", 7, "there is no division"),
        ("price * seats < 9,000", 18, "no separators"),
        ("price * seats > 9.000", 17, "its point could mark thousands or decimals"),
        ("price * seats - 9.000 > 0", 17, "its point could mark thousands or decimals"),
        ("price * seats > 1.500 * 6", 17, "its point could mark thousands or decimals"),
        ("seats in [1,000, 2]", 13, "reads as part of a number"),
        ("seats < 1_000", 9, "write a number with no separators"),
        ("(price < 50", 12, "ends where a closing bracket should follow"),
        ("law == ‘Peru’", 8, "use straight quotes"),
        ("__import__('os').getpid() > 0", 1, "is not a known clause"),
        ("price.real > 0", 6, "'.' is out of place"),
        (" * ".join(["price"] * 5) + " > 0", 31, "the limit of 10^17"),
        ("1e39 * " * 5 + "price > 0", 27, "more than 160 digits"),
        ("(" * 500 + "price" + ")" * 500 + " > 0", 33, "nested deeper than the limit of 32"),
        ("not " * 500 + "price > 0", 129, "nested deeper than the limit of 32"),
    ],
)
def test_a_faulty_one_is_refused_with_its_column_and_cause(text, column, cause):
    with pytest.raises(comity.BadInput) as refusal:
        comity.load_deal(deal_with(text))
    assert str(refusal.value).startswith(f"require.0: column {column}: ")
    assert cause in str(refusal.value)


def test_the_sealed_form_of_a_refusal_quotes_nothing_from_the_requirement():
    texts = (
        "price < 4711 4711",
        "x4711 < 5",
        "law == '4711'",
        "seats < '4711'",
        "start < 4711-13-01",
    )
    with pytest.raises(comity.BadInput) as refusal:
        comity.load_deal(deal_with(*texts))
    assert str(refusal.value).count("4711") == len(texts)
    assert "4711" not in refusal.value.sealed


@pytest.mark.parametrize(
    "requirements",
    [["price > 1"] * (MAX_REQUIREMENTS + 1), ["price + " * MAX_REQUIREMENT_CHARACTERS + "1 > 0"]],
)
def test_requirements_past_a_limit_are_refused(requirements):
    with pytest.raises(comity.BadInput, match=r"^require: .*has .*, and the limit is"):
        comity.load_deal(deal_with(*requirements))


WORDS = (
    "price seats start law venue 1 0.5 2027-04-01 'Peru' + - * ( ) [ ] , < == != in not and or ` '"
)


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join))
def test_any_run_of_words_is_a_requirement_or_is_refused(text):
    try:
        assert holds(text) != holds(f"not ({text})")
    except comity.BadInput as error:
        assert "column" in error.sealed  # noqa: PT017


SCENARIO = """\
parties: [a, b]
clauses:
  - {id: x, min: 0, max: 9}
  - {id: day, min: 2027-03-01, max: 2027-03-29, step: 7}
require:
  - y < 5
playbooks:
  a:
    require:
      - {if: x > 1, then: day < 5}
    positions: {x: [5, 2], day: 2027-03-02}
  b:
    positions: {x: {prefer: [1, 4], max: 3}, day: {prefer: 1.3.2027, firmnes: 2}}
"""


def test_faults_in_requirements_ranges_and_dates_are_shown_together_with_their_lines(tmp_path):
    assert errors(saved(tmp_path, SCENARIO, "s.yaml")) == [
        "s.yaml:6: require.0: column 1: 'y' is not a known clause; the nearest is 'day'",
        "s.yaml:10: playbooks.a.require.0.then: column 5: "
        "a date compares only with a date, such as 2027-04-01",
        "s.yaml:11: playbooks.a.positions.x.prefer: must have the lower end first",
        "s.yaml:11: playbooks.a.positions.day.prefer: 2027-03-02 is not on the clause's grid; "
        "the nearest values are 2027-03-01 and 2027-03-08",
        "s.yaml:13: playbooks.b.positions.day.firmnes: "
        "is not a known field; the nearest is 'firmness'",
        "s.yaml:13: playbooks.b.positions.x.prefer: '4' is outside the party's own limits",
        "s.yaml:13: playbooks.b.positions.day.prefer: "
        "'1.3.2027' is not a date; write the year, month and day, like 2027-04-01",
    ]


def test_a_requirement_that_is_added_to_a_loaded_scenario_counts():
    playbooks = {party: {"positions": {"seats": 150}} for party in "ab"}
    scenario = comity.load(
        deal_with("seats > 1") | {"clauses": CLAUSES[1:2], "playbooks": playbooks}
    )
    scenario.require.append("seats < 120")
    assert comity.negotiate(scenario).terms == {"seats": "119"}


def test_a_deal_that_uses_nothing_new_is_spelled_as_released_agents_expect():
    data = comity.load_deal(deal_with() | {"settings": {"rigidity_cost": "15.0"}}).as_data()
    assert "require" not in data
    assert "rigidity_cost" not in data["settings"]
