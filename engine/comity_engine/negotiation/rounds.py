"""A round of concessions, and which answers it takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from comity_contracts.problems import BadInput, quoted
from comity_engine.negotiation.commands import Late, PointProposal
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.position import PointPosition
from comity_engine.rules.concession import PointAsk
from comity_engine.rules.offers import Offers


@dataclass(slots=True)
class Round:
    number: int
    asks: dict[int, list[PointAsk]]
    """By party, each in the deal's order of clauses."""
    answers: dict[int, dict[int, tuple[int, int]]] = field(default_factory=dict)
    """By party and clause. They are blind: no offer changes until the round is over."""

    def require_number(self, number: int) -> None:
        if number != self.number:
            now = f"it is round {self.number}" if self.number else "the parties are still joining"
            if 0 < number < self.number:
                raise Late.at(("round",), f"round {number} is over; {now}")
            raise BadInput.at(("round",), f"round {number} has not begun; {now}")

    def widened_by(
        self, proposal: PointProposal, deal: PointDeal, offers: Sequence[Offers], own: PointPlaybook
    ) -> dict[int, tuple[int, int]]:
        """By clause, the party's new offer. Raises `BadInput` unless it holds the old one."""
        party, widened = proposal.party, {}
        asked = {ask.clause for ask in self.asks[party]}
        for index, ends in proposal.offers.items():
            clause, old = deal.clauses[index], offers[index]
            low, high = widened[index] = _as_meant(own.positions[index], *ends)
            if index not in asked:
                name = quoted(deal.parties.names[party])
                cause = f"{name} was not asked about this clause in round {self.number}"
                raise BadInput.at(("offers", clause.id), cause)
            if low > old.lows[party] or high < old.highs[party]:
                shown = [quoted(clause.value(end[party])) for end in (old.lows, old.highs)]
                cause = f"narrows the offer; it must contain {' to '.join(shown)}"
                raise BadInput.at(("offers", clause.id), cause)
        return widened


def _as_meant(own: PointPosition, low: int, high: int) -> tuple[int, int]:
    """An offer from the aim toward a lone limit need not repeat what lies past the aim."""
    if low < high == own.aim == own.low:
        return low, own.high
    if own.high == own.aim == low < high:
        return own.low, high
    return low, high
