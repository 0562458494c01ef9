"""How much a clause matters to each party, and who leads on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from comity_engine.points.clause import PointClause, Thousandths
from comity_engine.points.position import PointPosition
from comity_engine.points.sets import Points, shared, within
from comity_engine.rules.versions import Rules

BasisPoints = int

FIRM = 3
"""A party is flexible below this firmness, and rigid above it."""


def stake(firmness: int, bias: Thousandths) -> BasisPoints:
    """How much a clause matters to a party: 60% firmness, 40% how one-sided its choice is."""
    return firmness * 6000 // 5 + abs(bias) * 4


@dataclass(slots=True, repr=False)
class Contest:
    """One clause with every party's position on it, weighed. Each list is by party."""

    clause: PointClause
    positions: Sequence[PointPosition]
    rules: Rules
    feasible: Points
    spread: int
    wishes: Sequence[int]
    stakes: list[BasisPoints]
    top: int
    dissenters: list[int]
    """Empty unless the clause is disputed."""
    margin: BasisPoints

    def firm_dissenters(self) -> list[int]:
        return [party for party in self.dissenters if self.positions[party].firmness >= FIRM]


_ends = attrgetter("aim", "low", "high", "acceptable")


def weigh(
    clause: PointClause, positions: Sequence[PointPosition], rules: Rules, kept: int | None = None
) -> Contest:
    """A term that is `kept` from the last draft is the only feasible point, if limits allow it."""
    wishes, lows, highs, limits = zip(*map(_ends, positions), strict=True)
    feasible, lowest_high, highest_low = shared(limits), min(highs), max(lows)
    if kept is not None and kept in feasible:
        feasible = range(kept, kept + 1)
    spread = highest_low - lowest_high if highest_low > lowest_high else 0
    if spread and clause.ordered and rules.wishes:
        # What the other side can never give counts for nothing.
        low = within(lowest_high, feasible[0], feasible[-1])
        high = within(highest_low, feasible[0], feasible[-1])
        wishes = tuple([within(aim, low, high) for aim in wishes])
    stakes = []
    for party, position in enumerate(positions):
        stakes.append(stake(position.firmness, clause.bias(wishes[party], party)))
    top = stakes.index(max(stakes))
    dissenters, rival = [], 0
    if spread and (len(feasible) > 1 or not rules.wishes):
        for party, wish in enumerate(wishes):
            if wish != wishes[top]:
                dissenters.append(party)
                rival = stakes[party] if stakes[party] > rival else rival
    margin = stakes[top] - rival if dissenters else 0
    return Contest(
        clause, positions, rules, feasible, spread, wishes, stakes, top, dissenters, margin
    )
