"""A good combination, found quickly however large the deal, for the sweeps to start from."""

from collections.abc import Callable, Iterator, Sequence
from operator import mul, sub

from comity_engine.search.table import Picks, Table
from comity_engine.search.work import Work, bulk

_PASSES = 10
_MOST_STEPS = 7_000_000


def climb(
    table: Table, scales: Sequence[int], needs: Callable[[], list[int]], work: Work
) -> Iterator[Picks]:
    """Gives the combination after each pass over the clauses. `needs` may rise in between.

    A move that must lift the worst-off party can never be the first half of a trade. So each party
    gets an aim a little above the worst-off, and a move must shrink the sum of the squared
    shortfalls. The aim comes closer with each pass.
    """
    common = max(scales) << 8
    units = [common // scale for scale in scales]
    steps = sum(map(len, table.worths)) * (8 + 2 * len(units)) * bulk(common**8)
    passes = max(2, min(_PASSES, _MOST_STEPS // steps - 1))
    work.spend(steps // 2)
    worths = [[list(map(mul, worth, units)) for worth in points] for points in table.worths]
    picks = table.start.copy()
    for done in range(passes):
        work.spend(steps)
        behind = list(map(mul, map(sub, needs(), table.totals(picks)), units))
        lift = (common >> 3 + done * _PASSES // passes) - max(behind)
        shortfalls = [each + lift for each in behind]
        for clause, points in enumerate(worths):
            without = [a + b for a, b in zip(shortfalls, points[picks[clause]], strict=True)]
            pains = [
                sum([short * short for short in map(sub, without, worth) if short > 0])
                for worth in points
            ]
            if (least := min(pains)) < pains[picks[clause]]:
                picks[clause] = pains.index(least)
                shortfalls = list(map(sub, without, points[picks[clause]]))
        yield picks.copy()
