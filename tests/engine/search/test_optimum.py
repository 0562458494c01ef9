import copy
import subprocess
import sys
from fractions import Fraction
from functools import partial
from io import BytesIO
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import comity
from comity.embedded import play
from comity_engine import NeedsTime
from comity_engine.negotiation import resolution
from comity_engine.negotiation.resolution import resolve
from comity_engine.search import by_sweeps, optimum, solver, table
from comity_engine.search.by_solver import by_solver
from comity_engine.search.goal import Optimum
from tests.engine.by_the_book import Book
from tests.engine.versions import outcome_under_version_1
from tests.rig.deals import reference_scenario
from tests.rig.scenarios import POLICIES, scenarios, with_settings

SMALL = {"clauses": (1, 4), "points": (1, 4), "policies": POLICIES, "walk_away": True}
small = scenarios(**SMALL)
generated = partial(reference_scenario, text_characters=0)


def narrow_sweeps():
    """Makes a small deal take the way of a large one, through every stage and its bounds."""
    return patch.multiple(by_sweeps, _PLAIN_WIDTH=0, _FIRST_WIDTH=1)


def solver_alone():
    return patch.object(
        resolution, "optimum", lambda goal, _: by_solver(goal, None, solver.Allowed(5))
    )


def short_digits():
    """Makes small figures take the way of those that pass 64 bits."""
    return patch.multiple(solver, _LONG=3, _DIGIT=2, _LARGEST=2**36, _ROUNDED=2**20)


def bounded(steps):
    return patch.multiple(optimum, SEARCH_STEPS=steps, _STEPS_BEFORE_THE_SOLVER=steps)


def assert_is_brute_force(scenario, *ways):
    expected = Book(scenario).outcome
    outcome = comity.negotiate(scenario)
    assert outcome.model_dump(include=set(expected)) == expected
    assert outcome.proven
    for way in ways:
        with way():
            assert comity.negotiate(scenario) == outcome


def unrounded(combination):
    pairs = zip(combination.totals, combination.playbooks, strict=True)
    return [Fraction(total, playbook.total_weight) for total, playbook in pairs]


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
    assert_is_brute_force(scenario, narrow_sweeps, solver_alone)


@settings(max_examples=400)
@given(scenarios(**SMALL, requirements=True))
def test_with_requirements_it_equals_brute_force_too(scenario):
    assert_is_brute_force(scenario, short_digits)


@settings(max_examples=40)
@given(
    scenarios(
        **SMALL | {"clauses": (2, 2), "points": (15, 40)}, kinds=["number"], requirements=True
    )
)
def test_requirements_that_multiply_longer_numbers_are_searched_exactly(scenario):
    assert_is_brute_force(scenario, short_digits)


@settings(max_examples=8)
@given(scenarios(**SMALL | {"clauses": (1, 1), "points": (3000, 4000)}, kinds=["number"]))
def test_every_point_of_a_long_number_counts(scenario):
    assert_is_brute_force(scenario, solver_alone)


@settings(max_examples=150)
@given(
    scenarios(**SMALL, version=1)
    | scenarios(**SMALL | {"clauses": (1, 1), "points": (195, 300)}, version=1)
)
def test_version_1_still_ranks_exactly_and_searches_a_long_number_on_its_sample(scenario):
    expected, outcome = Book(scenario, version=1).outcome, outcome_under_version_1(scenario)
    assert outcome.model_dump(include=set(expected)) == expected
    assert outcome.proven
    with narrow_sweeps():
        assert outcome_under_version_1(scenario) == outcome


@settings(max_examples=60)
@given(scenarios(parties=(2, 4), clauses=(6, 9), points=(3, 6), policies=POLICIES, walk_away=True))
def test_sweeps_with_and_without_bounds_and_the_solver_all_find_the_same(scenario):
    with patch.object(by_sweeps, "_PLAIN_WIDTH", 10**9), bounded(10**9):
        expected = comity.negotiate(scenario)
    for way in narrow_sweeps, solver_alone:
        with way():
            assert comity.negotiate(scenario) == expected


@pytest.mark.parametrize("policy", ["pareto", "maxmin"])
@pytest.mark.parametrize("last", [10, 7], ids=["tenths", "sevenths, which are rounded"])
def test_a_sea_of_equal_optima_gives_the_first_of_them(policy, last):
    scenario = with_settings(opposed(3, last=last), policy=policy)
    scenario["playbooks"]["b"]["walk_away"] = "70"
    assert_is_brute_force(scenario, narrow_sweeps, solver_alone)


@pytest.mark.parametrize("last", [10**5, 10**9, 10**15])
def test_floors_that_leave_a_few_points_of_a_long_number_are_met(last):
    scenario = opposed(1, last=last)
    scenario["playbooks"]["a"]["walk_away"] = "49.7"
    scenario["playbooks"]["b"]["walk_away"] = "50.3"
    outcome = comity.negotiate(scenario)
    assert (outcome.satisfaction, outcome.proven) == ({"a": 49.7, "b": 50.3}, True)
    assert abs(int(outcome.terms["c0"]) - last * 503 // 1000) <= last // 10**11

    scenario["playbooks"]["b"]["walk_away"] = "50.300000002"
    outcome = comity.negotiate(scenario)
    assert (outcome.reason, outcome.proven) == ("walk_away", True)


def division(values, policy, walk_away=None):
    """Of a book, a hat and three balls. Each term is how many ann gets."""
    counts = {"books": 1, "hats": 1, "balls": 3}
    playbooks = {
        party: {
            "walk_away": walk_away,
            "positions": {
                item: {"prefer": count * (party == "ann"), "priority": count * value}
                for (item, count), value in zip(counts.items(), own, strict=True)
            },
        }
        for party, own in zip(("ann", "bob"), values, strict=True)
    }
    clauses = [{"id": item, "min": 0, "max": count} for item, count in counts.items()]
    deal = {"parties": list(playbooks), "clauses": clauses, "settings": {"policy": policy}}
    return deal | {"playbooks": playbooks}


@pytest.mark.parametrize(
    ("scenario", "satisfaction"),
    [
        (division([(0, 1, 3), (2, 2, 2)], "maxmin", walk_away=60), [60, 60]),
        (division([(3, 4, 1), (2, 2, 2)], "pareto"), [70, 60]),
        (division([(0, 1, 3), (7, 0, 1)], "maxmin"), [100, 70]),
    ],
)
def test_the_rounding_of_thirds_misses_no_floor_and_wastes_nothing(scenario, satisfaction):
    outcome = comity.negotiate(scenario)
    assert (list(outcome.satisfaction.values()), outcome.proven) == (satisfaction, True)


def test_parties_that_are_content_with_any_low_price_sign_at_their_mean_aim_and_not_at_0():
    scenario = with_settings(opposed(1, last=100), policy="maxmin")
    scenario["playbooks"]["a"]["positions"]["c0"] = {"prefer": [0, 80]}
    scenario["playbooks"]["b"]["positions"]["c0"] = {"prefer": 60, "max": 90}
    assert comity.negotiate(scenario).terms == {"c0": "50"}


def test_a_product_that_two_parties_write_in_different_orders_is_seen_to_conflict():
    scenario = opposed(3, last=5000)
    scenario["playbooks"]["a"]["require"] = ["c0 * c1 * c2 <= 260000000"]
    scenario["playbooks"]["b"]["require"] = ["c2 * (c1 * c0) > 260000000"]
    outcome = comity.negotiate(scenario)
    assert (outcome.reason, outcome.proven) == ("requirements", True)


def test_where_the_solver_gets_nowhere_sweeps_settle_the_clauses_that_no_requirement_names():
    scenario = generated(1, clauses=20) | {"require": ["`clause-0` != `clause-1`"]}
    exact = comity.negotiate(with_settings(scenario, policy="maxmin"))
    with patch.object(optimum, "by_solver", lambda *_: Optimum(None, False)):
        outcome = comity.negotiate(with_settings(scenario, policy="maxmin"))
    assert (outcome.status, outcome.proven) == ("agreed", False)
    assert outcome.terms["clause-0"] != outcome.terms["clause-1"]
    assert min(outcome.satisfaction.values()) > min(exact.satisfaction.values()) - 2


def test_ten_parties_with_thirty_choices_are_proven():
    scenario = with_settings(generated(0, parties=10, clauses=30), policy="maxmin")
    assert comity.negotiate(scenario).proven


def test_an_ordinary_deal_never_imports_the_solver():
    examples = Path(__file__).parents[3] / "examples"
    program = f"""
import sys, comity
for name in "saas-renewal", "consortium", "red-lines":
    for policy in {POLICIES}:
        comity.negotiate({str(examples)!r} + f"/{{name}}.yaml", settings={{"policy": policy}})
assert "ortools" not in sys.modules
comity.negotiate({str(examples / "budget-split.yaml")!r})
assert "ortools" in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@given(scenarios(clauses=(2, 10), policies=["pareto"], walk_away=True))
def test_under_pareto_nobody_loses_unless_a_floor_forces_it(scenario):
    result = play(comity.load(scenario)).resolution
    if result and result.by_stake.clears_floors():
        pairs = zip(unrounded(result.combination), unrounded(result.by_stake), strict=True)
        assert all(after > before - 1000 for after, before in pairs)  # a millionth


@given(scenarios(policies=["maxmin"], walk_away=True))
def test_under_maxmin_firmness_changes_no_term(scenario):
    bluff = copy.deepcopy(scenario)
    for position in bluff["playbooks"][bluff["parties"][0]]["positions"].values():
        if position["priority"] != "0":
            position["firmness"] = 5
    assert comity.negotiate(bluff).terms == comity.negotiate(scenario).terms


@pytest.mark.parametrize(
    ("walk_away", "status"), [("66.666666666", "agreed"), ("66.666666667", "no_deal")]
)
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


@settings(max_examples=250)
@given(
    small | scenarios(**SMALL, requirements=True),
    st.integers(0, 8000),
    st.sampled_from([table.MAX_CELLS, 50]),
    st.sampled_from([0, 0.0001, 0.0003]),
)
def test_a_search_cut_short_is_marked_breaks_nothing_and_replays(scenario, steps, cells, work):
    exact, book = comity.negotiate(scenario), Book(scenario)
    with (
        bounded(steps),
        narrow_sweeps(),
        patch.object(table, "MAX_CELLS", cells),
        patch.object(solver, "SOLVER_WORK", work),
    ):
        story = play(comity.load(scenario))
    outcome, result = story.outcome, story.resolution
    if outcome.proven:
        assert outcome == exact
        return
    if outcome.status == "no_deal":
        assert outcome.reason == "failed"
        assert not book.is_a_deal(result.by_stake.points)
    else:
        assert book.is_a_deal(result.combination.points)
        assert all(
            map(list.__contains__, [c.feasible for c in book.clauses], result.combination.points)
        )
    # Replay also checks that the terms are no worse than the stake outcome.
    assert comity.replay(BytesIO(b"\n".join(story.journal("salt")))).verdicts == {"verified": 1}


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
