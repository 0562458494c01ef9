"""The points that can still be part of a combination that meets given needs.

A need is kept as an allowance. Picking each clause's best point for it leaves some *slack*, and
any other point uses up its *regret*. A weighted sum of allowances is an allowance too, and a far
tighter one, since one party's best points are seldom another's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, pairwise
from operator import mul

from comity_engine.search.table import Picks, Worth
from comity_engine.search.work import Work, bulk


class OutOfReach(Exception):
    """No combination meets the needs."""


@dataclass(slots=True, repr=False)
class Allowance:
    slack: int
    regrets: list[int]
    """By place in the shortlist."""


class Shortlist:
    """The points of all open clauses stand in one row, and each clause has a span of it."""

    __slots__ = ("allowances", "clauses", "picks", "settled", "spans", "work")

    def __init__(self, worths: list[list[Worth]], needs: Sequence[int], work: Work) -> None:
        self.work = work
        self.settled: Picks = [0] * len(worths)
        """The picks of the clauses that have one point left."""
        self.clauses = list(range(len(worths)))
        self.spans = _spans(list(map(len, worths)))
        self.picks = [pick for points in worths for pick in range(len(points))]
        columns = zip(*[worth for points in worths for worth in points], strict=True)
        self.allowances = [
            self.allowance(-need, [-worth for worth in column])
            for need, column in zip(needs, columns, strict=True)
        ]

    def allowance(self, budget: int, costs: list[int]) -> Allowance:
        """For costs that may add up to `budget`. Raises `OutOfReach`."""
        self.work.spend((2 * len(costs) + 8 * len(self.spans)) * bulk(budget) + 10)
        regrets: list[int] = []
        for span in self.spans:
            part = costs[span]
            least = min(part)
            budget -= least
            regrets += [cost - least for cost in part] if least else part
        if budget < 0:
            raise OutOfReach
        return Allowance(budget, regrets)

    def blend(self, parts: Sequence[Allowance], weights: Sequence[int]) -> Allowance:
        self.work.spend(len(self.picks) * (3 + len(parts)) * bulk(max(weights)))
        by_point = zip(*[part.regrets for part in parts], strict=True)
        return self.allowance(
            sum(map(mul, weights, [part.slack for part in parts])),
            [sum(map(mul, weights, regrets)) for regrets in by_point],
        )

    def at_risk(self, allowance: Allowance) -> bool:
        return sum([max(allowance.regrets[span]) for span in self.spans]) > allowance.slack

    def narrow(self) -> None:
        """Drops each point that overdraws an allowance on its own. Raises `OutOfReach`."""
        self.work.spend(len(self.picks) * len(self.allowances) + 10 * len(self.spans))
        keep = [True] * len(self.picks)
        for allowance in self.allowances:
            for place, regret in enumerate(allowance.regrets):
                if regret > allowance.slack:
                    keep[place] = False
        sizes = [sum(keep[span]) for span in self.spans]
        if 0 in sizes:
            raise OutOfReach
        for clause, span, size in zip(self.clauses, self.spans, sizes, strict=True):
            if size == 1:
                place = keep.index(True, span.start)
                keep[place], self.settled[clause] = False, self.picks[place]
                for allowance in self.allowances:
                    allowance.slack -= allowance.regrets[place]
        self.clauses = [c for c, size in zip(self.clauses, sizes, strict=True) if size > 1]
        self.spans = _spans([size for size in sizes if size > 1])
        self.picks = list(compress(self.picks, keep))
        self.allowances = [
            self.allowance(allowance.slack, list(compress(allowance.regrets, keep)))
            for allowance in self.allowances
        ]


def _spans(sizes: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *accumulate(sizes)])]
