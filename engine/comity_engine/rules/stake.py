"""How much a clause matters to each party, and who leads on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from comity_engine.points.clause import PointClause, Thousandths
from comity_engine.points.position import PointPosition
from comity_engine.points.sets import Points, shared
from comity_engine.rules.versions import Rules

BasisPoints = int


def stake(firmness: int, bias: Thousandths) -> BasisPoints:
    """How much a clause matters to a party: 60% firmness, 40% how one-sided its choice is."""
    return firmness * 6000 // 5 + abs(bias) * 4


@dataclass(slots=True, repr=False)
class Contest:
    """One clause with every party's position on it, weighed."""

    clause: PointClause
    positions: Sequence[PointPosition]
    feasible: Points
    stakes: list[BasisPoints]
    top: int
    dissenters: list[int]
    """Empty unless the clause is disputed."""
    margin: BasisPoints

    def firm_dissenters(self, rules: Rules) -> list[int]:
        return [party for party in self.dissenters if self.positions[party].firmness >= rules.firm]


def weigh(clause: PointClause, positions: Sequence[PointPosition]) -> Contest:
    stakes = [
        stake(position.firmness, clause.bias(position.prefer, party))
        for party, position in enumerate(positions)
    ]
    top = stakes.index(max(stakes))
    preferred = positions[top].prefer
    dissenters = [party for party, position in enumerate(positions) if position.prefer != preferred]
    margin = stakes[top] - max([stakes[party] for party in dissenters]) if dissenters else 0
    feasible = shared([position.acceptable for position in positions])
    return Contest(clause, positions, feasible, stakes, top, dissenters, margin)
