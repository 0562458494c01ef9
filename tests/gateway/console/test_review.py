"""How a typed playbook is checked, and what a person is told of it before joining."""

import pytest

from comity.gateway.console.commitments import commitments
from comity.gateway.console.typed import TypedPlaybook, checked_playbook
from comity.gateway.console.unusual_settings import unusual_settings
from comity_contracts.deal import Deal, Settings
from comity_contracts.problems import BadInput
from comity_engine import point_deal

DEAL = Deal(
    parties=["buyer", "vendor"],
    clauses=[
        {"id": "price", "min": 1000, "max": 9000, "step": 50, "unit": "EUR"},
        {"id": "cap", "options": [{"id": "one", "label": "One year"}, "none"]},
    ],
)
POINTS = point_deal(DEAL)


def checked(price, cap="one", **rest):
    typed = TypedPlaybook(positions={"price": price, "cap": cap}, **rest)
    return checked_playbook(DEAL, POINTS, typed)


def faults(*positions, **rest):
    with pytest.raises(BadInput) as refusal:
        checked(*positions, **rest)
    return {each.path[-2:]: each.private_cause or each.cause for each in refusal.value.problems}


def test_every_faulty_field_is_named_at_once():
    price = {"prefer": "a", "min": "b", "max": "c", "priority": "-1"}
    found = faults(price, {"scores": {"one": "101"}, "acceptable": []}, walk_away="d")

    assert set(found) == {
        *(("price", field) for field in price),
        *[("scores", "one"), ("cap", "acceptable"), ("walk_away",)],
    }
    assert found["cap", "acceptable"] == "Leave at least one option that you could accept"


@pytest.mark.parametrize(
    ("limits", "blamed"),
    [
        ({"min": "5000", "max": "4000"}, {"min": "above your maximum", "max": "below your min"}),
        ({"max": "900"}, {"max": "starts at 1000"}),
        ({"min": "9500", "max": "9900"}, {"min": "ends at 9000"}),
        ({"min": "4010", "max": "4020"}, {"min": "between your red", "max": "between your red"}),
    ],
)
def test_red_lines_that_leave_nothing_are_blamed_and_no_other_field(limits, blamed):
    found = faults({"prefer": "4500", **limits})
    assert [field for _, field in found] == list(blamed)
    assert all(words in found["price", field] for field, words in blamed.items())


@pytest.mark.parametrize("typed", ["3.500", "3,500", "3 500", "3'500", "3.500,00", "3500 EUR"])
def test_a_figure_that_could_be_misread_is_refused_at_its_field(typed):
    assert list(faults({"prefer": "6000", "min": typed})) == [("price", "min")]


def test_the_summary_says_what_one_is_open_to_and_which_limits_do_nothing():
    def told(**price):
        return commitments(DEAL, POINTS, checked({"prefer": "6000", **price})).clauses

    price, cap = told()
    assert (price.open_to, cap.open_to) == ("1,000 to 9,000 EUR", "“One year” and “none”")
    assert price.cautions[0] == "You set no minimum, so the term can be 1,000 EUR."
    assert told(min="3,5", max="7020")[0].cautions == [
        "Your minimum of 3.5 rules nothing out, as the clause starts at 1,000 EUR.",
        "Your maximum of 7,020 lies between two steps, and counts as 7,000 EUR.",
    ]
    assert told(min="3500", max="7000")[0].cautions == []


def test_each_setting_that_is_not_the_default_is_told():
    changed = dict.fromkeys(Settings.model_fields, 7) | {"policy": "maxmin", "signatures": True}
    assert len(unusual_settings(Settings(**changed))) == len(changed)
    assert unusual_settings(Settings(similar_stakes="0.1")) == []
    assert unusual_settings(Settings(approval_timeout=86_400, round_timeout="0.5")) == [
        "The time to answer a round: 0.5 seconds, where 1 minute is usual.",
        "The time to answer a draft: 1 day, where 7 days is usual.",
    ]
