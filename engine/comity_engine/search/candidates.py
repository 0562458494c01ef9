"""The points of a clause that enter a search, and the order in which they win ties.

Of equally good combinations, the first clause on which they differ decides.
"""

from collections.abc import Sequence
from typing import TypeVar

from comity_engine.points.clause import Number
from comity_engine.points.position import PointPosition
from comity_engine.points.sets import Points, nearest, within
from comity_engine.rules.satisfaction import satisfactions_at
from comity_engine.search.goal import Goal

SAMPLED_POINTS = 201

T = TypeVar("T")


def candidates(goal: Goal, clause: int) -> Points:
    """For a clause that no requirement names. A number need not leave the stretch of conflict."""
    contest = goal.stake.contests[clause]
    feasible = contest.feasible
    if clause in goal.pinned:
        return (goal.pinned[clause],)
    if not isinstance(contest.clause, Number):
        return feasible
    if not contest.rules.every_point:
        return feasible if len(feasible) <= SAMPLED_POINTS else _sample_of_version_1(goal, clause)
    by_party = zip(contest.positions, goal.stake.playbooks, strict=True)
    bests = [_best(position) for position, playbook in by_party if playbook.weights[clause]]
    lowest_high = min([high for _, high in bests], default=feasible[-1])
    highest_low = max([low for low, _ in bests], default=feasible[0])
    low, high = (within(end, feasible[0], feasible[-1]) for end in (lowest_high, highest_low))
    if low >= high:  # these points are all worth the same
        low = high = within((centre(goal, clause) + 1) // 4, high, low)
    return range(low, high + 1)


def _best(position: PointPosition) -> tuple[int, int]:
    """The stretch of a number that suits a party most."""
    if not position.gaining_side:
        return position.low, position.high
    end = position.low if position.gaining_side < 0 else position.high
    return end, end


def _sample_of_version_1(goal: Goal, clause: int) -> Points:
    marks = {goal.stake.points[clause], *nearest_aims(goal, clause)}
    spaced = evenly_spaced(range(min(marks), max(marks) + 1), SAMPLED_POINTS)
    return tuple(sorted(marks.union(spaced)))


def nearest_aims(goal: Goal, clause: int) -> list[int]:
    contest = goal.stake.contests[clause]
    aims = {position.aim for position in contest.positions}
    return sorted({nearest(contest.feasible, aim) for aim in aims})


def centre(goal: Goal, clause: int) -> int:
    """In quarters of a point. A number's points win ties in the order of their distance from it.

    That is the order: nearest the `stake` point, if that has a say; nearest the mean aim; lower.
    """
    aims = [position.aim for position in goal.stake.contests[clause].positions]
    total, count = sum(aims), len(aims)
    first = (
        goal.stake.points[clause] if goal.stake_first else (2 * total + count - 1) // (2 * count)
    )
    return 4 * first + (1 if first * count < total else -1)


def in_tie_order(goal: Goal, clause: int, points: Points) -> list[tuple[int, tuple[int, ...]]]:
    """Each point, with every party's satisfaction there."""
    contest = goal.stake.contests[clause]
    every_point = contest.rules.every_point
    by_point = zip(points, satisfactions_at(contest, points), strict=True)
    if every_point and isinstance(contest.clause, Number):
        middle = centre(goal, clause)
        return sorted(by_point, key=lambda each: abs(4 * each[0] - middle))
    at = goal.stake.points[clause] if goal.stake_first else None
    aims = [position.aim for position in contest.positions]
    total, count = (sum(aims), len(aims)) if every_point and contest.clause.ordered else (0, 0)

    def rank(entry: tuple[int, tuple[int, ...]]) -> tuple[int, ...]:
        point, each = entry
        return point != at, -min(each), -sum(each), -aims.count(point), abs(point * count - total)

    return sorted(by_point, key=rank)


def evenly_spaced(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` items, from the first to the last; places are rounded down."""
    if len(items) <= count:
        return items
    return [items[(len(items) - 1) * step // max(1, count - 1)] for step in range(count)]
