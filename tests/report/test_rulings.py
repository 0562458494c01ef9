"""What the operator is told of each rule, of the fairness pass and of the search."""

from dataclasses import astuple

import pytest

from comity.report import components, operator_view, party_view
from tests.report.stories import haggle, order, renewal, told, under_version_1


def why(story, clause=0):
    return operator_view(story).mediation.rulings[clause].why


def test_wishes_the_charge_and_standings_account_for_a_firm_buyers_price():
    view = operator_view(told(haggle(buyer={"firmness": 5})))
    buyers, vendors, rule, flip = view.mediation.rulings[0].why
    assert buyers == (
        "buyer aims at 84, which counts as a wish for 90: the limits allow nothing below that."
    )
    assert "a wish for 110: the limits allow nothing above that" in vendors
    assert "30% of the way from 90 to 110; 96 is the nearest" in rule
    assert "from 96 to 102, in favour of vendor" in flip
    assert list(map(astuple, view.mediation.standings)) == [
        ("buyer", 70, 30, 100, 70),
        ("vendor", 30, 0, 30, 60),
    ]
    [charge] = view.mediation.charges
    assert charge.startswith("buyer is charged 30 for rigidity: its firmness averages 5 ")
    assert [(row.overall, row.share) for row in view.satisfaction] == [(30.77, 40), (46.15, 60)]
    assert [each.wish for each in view.clauses[0].positions] == ["90", "110"]
    assert charge in components().flips(view)


def test_an_aim_that_moves_within_its_own_preference_is_not_blamed_on_limits():
    story = told(haggle(buyer={"prefer": [90, 100]}, max_rounds=0))
    assert "aims at 95, which counts as a wish for 100: that suits it fully too" in why(story)[0]


@pytest.mark.parametrize(
    ("buyer", "vendor", "sentence"),
    [
        ({"prefer": 100}, {"prefer": 100}, "Everybody preferred it."),
        ({"prefer": 104}, {"prefer": 96}, "overlap, and in that overlap 100 is nearest"),
        ({"max": 90}, {}, "Only 90 is within everybody's limits"),
        ({}, {"prefer": 90}, "Every party's wish is 90"),
    ],
)
def test_a_clause_that_nobody_disputes_says_why_not(buyer, vendor, sentence):
    story = told(haggle(buyer=buyer, vendor=vendor))
    assert sentence in why(story)[-1]
    assert operator_view(story).mediation.fairness == "It did not run, as no clause was disputed."


def test_a_tie_is_told_with_the_way_that_its_version_breaks_it():
    scenario = haggle(buyer={"prefer": 91}, vendor={"prefer": 92}, max_rounds=0)
    assert "ties 91 and 92, and a tie goes to whichever is best" in why(told(scenario))[1]
    assert why(under_version_1(scenario))[1].endswith("a tie goes to the lower.")


def test_a_search_says_whether_a_requirement_a_floor_or_the_policy_called_for_it():
    def search(scenario):
        return " ".join(operator_view(told(scenario)).mediation.search)

    assert search(haggle()) == ""
    assert search(haggle(policy="pareto")).startswith("The policy is pareto")
    assert search(haggle(policy="pareto")).endswith("It moved nothing.")
    floored = haggle()
    floored["playbooks"]["buyer"]["walk_away"] = 40
    assert "give buyer 38.46, which is 1.54 short of its walk-away of 40" in search(floored)
    over_budget = search(order())
    assert "break buyer's requirement `price * seats * 18 <= 150000`" in over_budget
    assert "the maxmin search decides, whatever the policy" in over_budget
    assert "seats >= 110" not in over_budget


def test_a_conflict_names_only_the_requirements_and_limits_that_it_needs():
    story = told(order(budget=105_000))
    assert operator_view(story).mediation.conflict == [
        "No terms keep to all of these at once:",
        "buyer requires `price * seats * 18 <= 105000`.",
        "On price, seller will accept nothing below 43.00 EUR.",
        "On seats, buyer will accept nothing below 140.",
    ]
    assert "<code>price * seats * 18 &lt;= 105000</code>" in components().ending(
        operator_view(story)
    )
    assert "105000" not in components().negotiation(party_view(story, "seller"))


def test_shares_that_are_not_proven_are_told_to_the_operator_and_the_doubt_to_all(unproven_story):
    story = unproven_story
    assert "the shares take no notice" in components().possibilities(operator_view(story))
    vendors = components().possibilities(party_view(story, "vendor"))
    assert "Not proven" in vendors
    assert "shares" not in vendors


@pytest.mark.parametrize("policy", ["stake", "maxmin"])
def test_version_1_is_explained_without_shares_wishes_or_charges(policy):
    old, new = under_version_1(renewal(policy=policy)), told(renewal(policy=policy))
    for word in "share", "wish", "charge", "standing":
        assert word in components().negotiation(operator_view(new)).lower()
        for view in operator_view(old), party_view(old, "buyer"):
            assert word not in components().negotiation(view).lower()
    assert "Version 1 of the rules applies" in components().heading(party_view(old, "buyer"))
    alone = operator_view(under_version_1(haggle()))
    assert alone.mediation.fairness.endswith("there were fewer than two.")
