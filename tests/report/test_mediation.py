import pytest

from comity.report import components, operator_view, party_view
from tests.report.stories import renewal, told
from tests.rig.deals import reference_scenario


def satisfaction(scenario):
    return tuple(told(scenario).outcome.satisfaction.values())


@pytest.mark.parametrize("parties", [["buyer", "vendor"], ["vendor", "buyer"]])
def test_the_frontier_marks_the_outcome_and_what_each_policy_would_give(parties):
    scenario = reference_scenario(5, clauses=5) | {"parties": parties}
    frontier = operator_view(told(scenario)).mediation.frontier
    marks = {mark.kind: mark.satisfaction for mark in frontier.marks}
    assert list(frontier.parties) == parties
    assert marks["agreed"] == satisfaction(scenario)
    for policy in "pareto", "maxmin":
        assert marks[policy] == satisfaction(scenario | {"settings": {"policy": policy}})
        assert marks[policy] in frontier.points


def test_three_parties_have_no_frontier():
    assert operator_view(told(reference_scenario(5, parties=3))).mediation.frontier is None


def test_a_flip_is_told_with_satisfaction_before_and_after():
    view = operator_view(told(renewal()))
    assert [(row.before_flips, row.overall) for row in view.satisfaction] == [
        (67.95, 50),
        (24.36, 42.31),
    ]
    [flip] = view.mediation.flips
    assert (flip.clause, flip.disadvantaged) == (1, "vendor")
    assert "from 96 to 110" in components().flips(view)


def test_a_search_is_told_apart_from_the_fairness_pass():
    scenario = reference_scenario(5, clauses=5)
    view = operator_view(told(scenario | {"settings": {"policy": "maxmin"}}))
    assert tuple(row.after_flips for row in view.satisfaction) == satisfaction(scenario)
    assert "After search" in components().satisfaction(view)
    moved = [ruling for ruling in view.mediation.rulings if ruling.rule == "search"]
    assert "The search moved it" in moved[0].why[-1]


def test_only_the_operator_learns_by_how_much_limits_miss():
    story = told(renewal(vendor={"price": {"prefer": 116, "min": 114}}))
    assert "miss by 4 EUR per seat" in components().ending(operator_view(story))
    buyers = components().negotiation(party_view(story, "buyer"))
    assert "Clause 1, <bdi>Price" in buyers
    assert "114" not in buyers


def test_only_the_operator_learns_how_far_the_floors_are_out_of_reach():
    scenario = renewal()
    scenario["playbooks"]["vendor"]["walk_away"] = 88.88
    story = told(scenario)
    view = operator_view(story)
    assert [term.agreed for term in view.terms] == [None] * 3
    assert view.mediation.frontier.floors == (None, 88.88)
    assert [mark.kind for mark in view.mediation.frontier.marks] == ["nearest"]
    assert "13.24 short" in components().ending(view)
    buyers = components().negotiation(party_view(story, "buyer"))
    assert "88.88" not in buyers
    assert "short" not in buyers
