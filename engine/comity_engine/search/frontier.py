"""The Pareto frontier of a two-party deal: where neither can gain unless the other loses."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from comity_engine.points.position import Hundredths
from comity_engine.rules.fairness import Combination
from comity_engine.rules.satisfaction import FULL, overall
from comity_engine.search.sweep import on_frontier
from comity_engine.search.table import Table, Worth, evenly_spaced, tabulate
from comity_engine.search.work import Exhausted, Work

_STEPS = 200_000


@dataclass(slots=True, repr=False)
class Frontier:
    points: list[tuple[Hundredths, Hundredths]]
    """Overall satisfaction by party index, rising for the first. Some combination gives each."""
    complete: bool
    """False if these are a selection from the frontier. Its two ends are always among them."""


def frontier(stake: Combination, most: int) -> Frontier:
    """Within limits, but whatever the floors."""
    table = tabulate(stake, Work())
    try:
        totals, complete = _every_point(table), table.complete
    except Exhausted:
        totals, complete = _corners(table), False
    rounded = (overall(stake.playbooks, each) for each in evenly_spaced(totals, most))
    points = list(dict.fromkeys((first, second) for first, second in rounded))
    return Frontier(points, complete and len(totals) <= most)


def _every_point(table: Table) -> list[Worth]:
    """Raises `Exhausted` if there are too many."""
    work, bits = Work(_STEPS), (FULL * table.scales[1]).bit_length()
    states, mask = [0], (1 << bits) - 1
    for worths in table.worths:
        work.spend(len(states) * len(worths))
        packed = [first << bits | second for first, second in worths]
        states = on_frontier([state + worth for worth in packed for state in states], mask)
    return [(state >> bits, state & mask) for state in reversed(states)]


def _corners(table: Table) -> list[Worth]:
    """The frontier's convex hull: every clause's trades, those that cost the second least first."""
    hulls = [_hull(sorted(worths)) for worths in table.worths]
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
