import pytest

from comity.report import party_view, wording
from tests.report.stories import told


def agreed_on(*clauses):
    """Both parties prefer each clause's `term`."""
    positions = {clause["id"]: clause.pop("term") for clause in clauses}
    playbooks = {party: {"positions": positions} for party in "ab"}
    story = told({"parties": ["a", "b"], "clauses": clauses, "playbooks": playbooks})
    return story, party_view(story, "a").terms


@pytest.mark.parametrize(
    ("clause", "term", "shown"),
    [
        ({"min": 0, "max": 9000, "step": "0.01", "unit": "EUR"}, "3750", "3,750.00 EUR"),
        ({"min": "0.125", "max": "2000.125"}, "1000.125", "1,000.125"),
        ({"min": -2_000_000, "max": 1, "step": "0.5"}, "-1234567.5", "-1,234,567.5"),
        ({"min": -1, "max": 1, "step": "0.01"}, "0", "0.00"),
        ({"min": 0, "max": "0.000001", "step": "0.00000001"}, "0.00000003", "0.00000003"),
        ({"min": 10**14, "max": 10**14 + 1, "step": "0.001"}, str(10**14), f"{10**14:,}.000"),
        ({"min": "2027-03-01", "max": "2027-09-01"}, "2027-04-01", "2027-04-01"),
        ({"options": ["2026", "2027"]}, "2027", "2027"),
        ({"options": ["30", "60"], "unit": "days"}, "30", "30 days"),
        ({"options": [{"id": "30", "label": "A month"}], "unit": "days"}, "30", "A month"),
    ],
)
def test_people_read_amounts_as_they_write_them_and_json_stays_plain(clause, term, shown):
    story, [seen] = agreed_on({"id": "x", "term": term, **clause})
    assert seen.agreed == shown
    assert story.outcome.terms == {"x": term}


def test_a_clauses_id_in_braces_stands_for_its_term_and_other_braces_stay():
    text = "{price} or { PRICE } for {plan}; {other} {} {price {0} {price:>9} {{price}}"
    plans = [{"id": "gold", "label": "Gold {price}\\1", "text": "Gold costs {Price}."}]
    _, [price, plan] = agreed_on(
        {"id": "price", "min": 0, "max": 2000, "unit": "EUR", "text": text, "term": 1500},
        {"id": "plan", "options": plans, "term": "gold"},
    )
    assert price.wording == [
        "1,500 EUR or 1,500 EUR for Gold {price}\\1; {other} {} {price {0} {price:>9} {1,500 EUR}"
    ]
    assert plan.wording == ["Gold costs 1,500 EUR."]


def test_filling_in_has_a_bound_past_which_the_braces_stay():
    label = "x" * (wording.MAX_FILLED_CHARACTERS // 2)
    options = [{"id": "long", "label": label}]
    _, [term] = agreed_on({"id": "a", "options": options, "text": "{a}" * 9, "term": "long"})
    assert term.wording == [2 * label + 7 * "{a}"]
