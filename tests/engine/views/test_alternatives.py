from hypothesis import given, settings

import comity
from comity.embedded import play
from comity_engine import Alternatives
from tests.engine.by_the_book import Book
from tests.rig.scenarios import POLICIES, scenarios, with_settings

SMALL = {"clauses": (1, 4), "points": (1, 4), "policies": POLICIES, "walk_away": True}
small = scenarios(**SMALL) | scenarios(**SMALL, requirements=True)


@given(small)
def test_each_compared_result_is_what_that_policy_would_have_given(scenario):
    story = play(comity.load(scenario))
    results = Alternatives(story).by_policy()

    assert list(results) == ([] if story.outcome.blocked else POLICIES)
    for policy, outcome in results.items():
        assert outcome == comity.negotiate(with_settings(scenario, policy=policy))


@given(small)
def test_no_combination_comes_nearer_the_floors_than_the_near_miss(scenario):
    story = play(comity.load(scenario))
    miss = Alternatives(story).floor_miss()
    if story.outcome.reason != "walk_away":
        assert miss is None
        return
    book = Book(scenario)
    least = min(
        max(floor - x for floor, x in zip(book.floors, book.overall(points), strict=True))
        for points in book.allowed()
    )
    assert 0 < least <= max(miss.shortfalls.values()) < least + 0.01


@settings(max_examples=400)
@given(scenarios())
def test_each_blocked_clause_has_a_miss_that_names_the_parties_in_the_way(scenario):
    story, clauses = play(comity.load(scenario)), Book(scenario).clauses
    misses = Alternatives(story).limit_misses()

    assert [clauses[miss.clause].id for miss in misses] == story.outcome.blocked
    for miss in misses:
        limits = [side.limits for side in clauses[miss.clause].all]
        if len(miss.sides) == 2:
            (low, low_parties), (high, high_parties) = miss.sides
            assert low < high
            assert {max(limits[party]) for party in low_parties} == {min(map(max, limits))}
            assert {min(limits[party]) for party in high_parties} == {max(map(min, limits))}
        else:
            points = range(len(clauses[miss.clause].names))
            refusals = [[p for p, own in enumerate(limits) if at not in own] for at in points]
            [(point, parties)] = miss.sides
            assert parties == refusals[point] == min(refusals, key=len)
