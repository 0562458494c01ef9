from datetime import date
from decimal import Decimal

import pytest

import comity
from comity import Range


def test_a_range_holds_every_number_or_day_between_its_ends_and_still_unpacks():
    low, high = march = Range(date(2027, 3, 1), date(2027, 3, 31))

    assert [n in Range(1, 10) for n in (0, 1, 5, 10, 11)] == [False, True, True, True, False]
    assert 0.1 in Range(Decimal("0.1"), Decimal("0.1"))
    assert date(2027, 3, 15) in march
    assert date(2027, 4, 1) not in march
    assert (low.day, high.day) == (1, 31)


def test_a_range_of_options_does_not_go_by_the_alphabet():
    with pytest.raises(TypeError, match=r"ask\.options_in"):
        _ = "medium" in Range("small", "large")


@pytest.mark.parametrize(
    ("model", "fields", "message"),
    [
        (comity.Playbook, {"positions": {"a": {"firmness": 9}}}, "positions.a.firmness: must be"),
        (comity.Playbook, {}, "positions: is missing"),
        (comity.Position, {"prefr": 1}, "prefr: is not a known field; the nearest is 'prefer'"),
        (comity.Position, {"scores": dict.fromkeys(range(1771), 1)}, "has 1771 entries"),
        (comity.Settings, {"policy": "best"}, "policy: 'best' must be"),
        (comity.Clause, {"id": "a", "step": 0}, "step: must be above 0"),
        (comity.Option, {}, "id: is missing"),
        (comity.Deal, {"parties": ["a"], "clauses": [{"id": "a"}]}, "parties: needs at least 2"),
        (comity.Scenario, {}, "playbooks: is missing"),
    ],
)
def test_a_model_that_is_called_with_a_fault_raises_bad_input(model, fields, message):
    with pytest.raises(comity.BadInput, match=message) as refusal:
        model(**fields)

    assert refusal.value.__context__ is None
