import copy
from fractions import Fraction
from functools import partial
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import comity
from comity.embedded import play
from comity_engine import NeedsTime
from comity_engine.negotiation import resolution
from comity_engine.negotiation.resolution import resolve
from comity_engine.search import optimum, table
from comity_engine.search.work import Work
from tests.engine.by_the_book import Book
from tests.rig.deals import reference_scenario
from tests.rig.scenarios import POLICIES, scenarios, with_settings

small = scenarios(clauses=(1, 5), points=(1, 4), policies=POLICIES, walk_away=True)
generated = partial(reference_scenario, text_characters=0)


def narrow_sweeps():
    """Makes a small deal take the way of a large one, through every stage and its bounds."""
    return patch.multiple(optimum, _PLAIN_WIDTH=0, _FIRST_WIDTH=1)


def bounded(steps):
    return patch.object(resolution, "Work", partial(Work, steps))


def assert_is_brute_force(scenario):
    expected = Book(scenario).outcome
    outcome = comity.negotiate(scenario)
    assert outcome.model_dump(include=set(expected)) == expected
    assert outcome.proven
    with narrow_sweeps():
        assert comity.negotiate(scenario) == outcome


def unrounded(combination):
    pairs = zip(combination.totals, combination.playbooks, strict=True)
    return [Fraction(total, 100 * playbook.total_weight) for total, playbook in pairs]


def opposed(clauses, last=2):
    """Every combination has the same total, so nearly all the work is in breaking ties."""
    ids = [f"c{n}" for n in range(clauses)]
    return {
        "parties": ["a", "b"],
        "clauses": [{"id": id, "min": "0", "max": str(last), "step": "1"} for id in ids],
        "playbooks": {
            "a": {"positions": {id: {"prefer": "0", "firmness": 5} for id in ids}},
            "b": {"positions": {id: {"prefer": str(last), "firmness": 1} for id in ids}},
        },
    }


@settings(max_examples=400)
@given(small)
def test_every_policy_equals_brute_force_down_to_its_ties(scenario):
    assert_is_brute_force(scenario)


@settings(max_examples=25)
@given(scenarios(clauses=(1, 1), points=(195, 450), policies=POLICIES, walk_away=True))
def test_a_long_number_enters_with_its_marks_and_201_points_and_a_choice_with_all(scenario):
    assert_is_brute_force(scenario)


@settings(max_examples=60)
@given(scenarios(parties=(2, 4), clauses=(6, 9), points=(3, 6), policies=POLICIES, walk_away=True))
def test_bounds_lose_nothing_that_a_sweep_without_them_finds(scenario):
    with patch.object(optimum, "_PLAIN_WIDTH", 10**9), bounded(10**9):
        expected = comity.negotiate(scenario)
    with narrow_sweeps():
        assert comity.negotiate(scenario) == expected


@pytest.mark.parametrize("policy", ["pareto", "maxmin"])
def test_a_sea_of_equal_optima_gives_the_first_of_them(policy):
    scenario = with_settings(opposed(3, last=10), policy=policy)
    scenario["playbooks"]["b"]["walk_away"] = "70"
    assert_is_brute_force(scenario)


@given(scenarios(clauses=(2, 10), policies=["pareto"], walk_away=True))
def test_under_pareto_nobody_loses_unless_a_floor_forces_it(scenario):
    result = play(comity.load(scenario)).resolution
    if result and result.by_stake.clears_floors():
        pairs = zip(unrounded(result.combination), unrounded(result.by_stake), strict=True)
        assert all(after >= before for after, before in pairs)


@given(scenarios(policies=["maxmin"], walk_away=True))
def test_under_maxmin_firmness_changes_no_term(scenario):
    bluff = copy.deepcopy(scenario)
    for position in bluff["playbooks"][bluff["parties"][0]]["positions"].values():
        if position["priority"] != "0":
            position["firmness"] = 5
    assert comity.negotiate(bluff).terms == comity.negotiate(scenario).terms


@pytest.mark.parametrize(("walk_away", "status"), [("66.666", "agreed"), ("66.667", "no_deal")])
def test_a_floor_is_compared_with_unrounded_satisfaction(walk_away, status):
    scenario = opposed(3, last=1)
    scenario["playbooks"]["a"]["walk_away"] = walk_away
    scenario["playbooks"]["b"]["walk_away"] = "30"
    assert comity.negotiate(scenario).status == status


def test_a_walk_away_does_not_say_whose_floor_failed():
    scenario = opposed(2)
    for playbook in scenario["playbooks"].values():
        playbook["walk_away"] = "51"
    outcome = comity.negotiate(scenario)
    assert (outcome.reason, outcome.proven) == ("walk_away", True)
    assert not any([outcome.by, outcome.blocked, outcome.satisfaction, outcome.clauses])


@settings(max_examples=200)
@given(small, st.integers(0, 8000), st.sampled_from([table.MAX_CELLS, 50]))
def test_a_search_cut_short_is_marked_never_worse_than_stake_and_claims_nothing(
    scenario, steps, cells
):
    exact = comity.negotiate(scenario)
    with bounded(steps), narrow_sweeps(), patch.object(table, "MAX_CELLS", cells):
        story = play(comity.load(scenario))
    outcome, result = story.outcome, story.resolution
    if outcome.proven:
        assert outcome == exact
    elif outcome.status == "no_deal":
        assert outcome.reason == "failed"
        assert not result.by_stake.clears_floors()
    else:
        assert result.combination.clears_floors()
        before, after = unrounded(result.by_stake), unrounded(result.combination)
        if result.by_stake.clears_floors() and scenario["settings"]["policy"] == "maxmin":
            assert (min(after), sum(after)) >= (min(before), sum(before))
        elif result.by_stake.clears_floors():
            assert all(new >= old for new, old in zip(after, before, strict=True))


def resolve_again(story, **options):
    negotiation = story.machine
    common = [offers.common for offers in negotiation.offers]
    return resolve(negotiation.deal, negotiation.rules, negotiation.playbooks, common, **options)


def test_a_quick_resolution_gives_the_same_terms_or_asks_for_time():
    usual = play(comity.load(with_settings(generated(1), policy="maxmin")))
    assert (
        resolve_again(usual, quick=True).combination.points == usual.resolution.combination.points
    )

    hard = play(comity.load(with_settings(generated(1, parties=5, clauses=20), policy="maxmin")))
    with pytest.raises(NeedsTime):
        resolve_again(hard, quick=True)
