"""The Pareto frontier of a two-party deal: where neither can gain unless the other loses."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from comity_engine.points.position import Hundredths
from comity_engine.points.requirement import PointRequirement
from comity_engine.rules.satisfaction import Combination
from comity_engine.search.by_solver import by_solver
from comity_engine.search.candidates import evenly_spaced
from comity_engine.search.goal import Goal
from comity_engine.search.solver import Allowed
from comity_engine.search.table import Worth, tabulate
from comity_engine.search.work import Exhausted, Work

_STEPS = 200_000
_HEAD_STARTS = 6


@dataclass(slots=True, repr=False)
class Frontier:
    points: list[tuple[Hundredths, Hundredths]]
    """Overall satisfaction by party index, rising for the first. Some combination gives each."""
    complete: bool
    """False if these are a selection from the frontier. Its two ends are always among them."""


def frontier(stake: Combination, requirements: Sequence[PointRequirement], most: int) -> Frontier:
    """Within limits and requirements, but whatever the floors."""
    full = [stake.rules.full * playbook.total_weight for playbook in stake.playbooks]
    if requirements:
        totals, complete = _some_points(stake, requirements, full), False
    else:
        table = tabulate(Goal(stake, (), [0, 0], full), Work())
        bits = full[1].bit_length()
        worths = [_on_frontier(each, bits) for each in table.worths]
        try:
            totals, complete = _every_point(worths, bits, Work(_STEPS)), table.complete
        except Exhausted:
            totals, complete = _corners(worths), False
    rounded = map(stake.overall_for, evenly_spaced(totals, most))
    points = list(dict.fromkeys((first, second) for first, second in rounded))
    return Frontier(points, complete and len(totals) <= most)


def _some_points(
    stake: Combination, requirements: Sequence[PointRequirement], full: list[int]
) -> list[Worth]:
    """The best terms for the party that trails, if the first is given a series of head starts."""
    found, allowed = [], Allowed.with_effort("usual")
    for start in sorted(range(-_HEAD_STARTS, _HEAD_STARTS + 1), key=abs, reverse=True):
        lead = full[0] * start // _HEAD_STARTS
        goal = Goal(stake, requirements, [0, 0], full, [lead, 0])
        if (best := by_solver(goal, None, allowed)).points:
            found.append(tuple(Combination(stake.contests, stake.playbooks, best.points).totals))
    return _on_frontier(found, full[1].bit_length())


def _on_frontier(worths: list[Worth], bits: int) -> list[Worth]:
    return _every_point([worths], bits, Work())


def _every_point(by_clause: list[list[Worth]], bits: int, work: Work) -> list[Worth]:
    """Raises `Exhausted` if there are too many. A worth for the second party takes so many bits."""
    states, mask = [0], (1 << bits) - 1
    for worths in by_clause:
        work.spend(len(states) * len(worths))
        packed = [first << bits | second for first, second in worths]
        sums = sorted([state + worth for worth in packed for state in states], reverse=True)
        states, highest = [], -1
        for state in sums:
            if state & mask > highest:
                highest = state & mask
                states.append(state)
    return [(state >> bits, state & mask) for state in reversed(states)]


def _corners(by_clause: list[list[Worth]]) -> list[Worth]:
    """The frontier's convex hull: every clause's trades, those that cost the second least first."""
    hulls = list(map(_hull, by_clause))
    trades = [(b[0] - a[0], a[1] - b[1]) for hull in hulls for a, b in pairwise(hull)]
    first, second = (sum([hull[0][party] for hull in hulls]) for party in (0, 1))
    corners: list[Worth] = [(first, second)]
    for gain, loss in sorted(trades, key=lambda trade: Fraction(trade[1], trade[0])):
        first, second = first + gain, second - loss
        corners.append((first, second))
    return corners


def _hull(rising: Sequence[Worth]) -> list[Worth]:
    hull: list[Worth] = []
    for x, y in rising:
        while len(hull) > 1:
            (ax, ay), (bx, by) = hull[-2:]
            if (by - ay) * (x - ax) > (y - ay) * (bx - ax):
                break
            hull.pop()
        hull.append((x, y))
    return hull
