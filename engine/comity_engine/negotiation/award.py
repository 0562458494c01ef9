"""Who wins a tender, and on what terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import repeat
from typing import NamedTuple

from comity_contracts.events import Counters
from comity_contracts.journal import RoundsEnded
from comity_contracts.outcome import Outcome
from comity_contracts.problems import BadInput
from comity_engine.negotiation.drafts import resolve_without_rounds
from comity_engine.negotiation.outcome import no_deal, resolved
from comity_engine.negotiation.resolution import RecordedResult, Resolution
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.requirement import all_met
from comity_engine.points.sets import half_up, round_up, shared
from comity_engine.rules.satisfaction import Combination
from comity_engine.rules.stake import weigh
from comity_engine.rules.standing import best_point
from comity_engine.rules.versions import Rules
from comity_engine.search.goal import MILLIONTHS, EarlierFloor, Goal
from comity_engine.search.optimum import optimum
from comity_engine.search.work import Effort


class PointBidder(NamedTuple):
    candidate: str
    playbook: PointPlaybook
    is_bound: bool


class _Bid(NamedTuple):
    bidder: PointBidder
    total: int
    """The awarding party's weighted total of satisfaction."""


class AfterCounters(NamedTuple):
    playbooks: Sequence[PointPlaybook]
    """The latest of both parties."""
    counters: Counters


def blocked_clauses(playbooks: Sequence[PointPlaybook]) -> list[int]:
    by_clause = enumerate(zip(*[each.positions for each in playbooks], strict=True))
    return [c for c, positions in by_clause if not shared([own.acceptable for own in positions])]


@dataclass(slots=True, repr=False)
class Award:
    """The bids come from the playbooks of the joins, so no counter changes the winner."""

    id: str
    deal: PointDeal
    rules: Rules
    party: int
    """The one that awards."""
    playbook: PointPlaybook
    bidders: Sequence[PointBidder]
    """The first to have joined comes first."""

    def decide(
        self,
        after: AfterCounters | None = None,
        *,
        quick: bool = False,
        recorded: RecordedResult | None = None,
    ) -> tuple[Outcome, Resolution | None]:
        """With `quick`, a long search raises `NeedsTime`."""
        effort: Effort = "quick" if quick else "again" if recorded else "usual"
        bids, are_proven = self._bids(effort, recorded)
        bids.sort(key=lambda bid: -self._millionths(bid))
        shown = {bid.bidder.candidate: self._millionths(bid) / 10**6 for bid in bids}
        if not bids:
            end = RoundsEnded(rounds=0, reason="no_bid" if are_proven else "failed")
            return no_deal(self.id, end, proven=are_proven).model_copy(update={"bids": {}}), None
        winner, *others = bids
        # A bid that can be taken back may not squeeze one that cannot.
        rivals = [bid.total for bid in others if bid.bidder.is_bound or not winner.bidder.is_bound]
        floor = min(max(rivals, default=0), winner.total)
        resolution = self._resolve(winner.bidder, floor, after, quick, recorded)
        outcome = resolved(self.id, self.deal, 0, resolution)
        return outcome.model_copy(
            update={
                "winner": winner.bidder.candidate if outcome.terms else None,
                "bids": shown,
                "proven": outcome.proven and are_proven,
            }
        ), resolution

    def _resolve(
        self,
        winner: PointBidder,
        floor: int,
        after: AfterCounters | None,
        quick: bool,
        recorded: RecordedResult | None,
    ) -> Resolution | None:
        """`floor` is the best other bid that counts, or else 0."""
        raised, earlier_floor = replace(self.playbook, floor=max(floor, self.playbook.floor)), None
        playbooks = list(after.playbooks) if after else self._both(self.playbook, winner.playbook)
        if playbooks[self.party].says_the_same_as(self.playbook):
            playbooks[self.party] = raised
        elif floor:
            earlier_floor = EarlierFloor(self.party, raised)
        return resolve_without_rounds(
            *(self.deal, self.rules, playbooks, after.counters if after else None),
            quick=quick,
            recorded=recorded,
            earlier_floor=earlier_floor,
        )

    def _bids(self, effort: Effort, recorded: RecordedResult | None) -> tuple[list[_Bid], bool]:
        found = [(bidder, *self._highest(bidder, effort, recorded)) for bidder in self.bidders]
        bids = [_Bid(bidder, total) for bidder, total, _ in found if total is not None]
        return bids, all(is_proven for _, _, is_proven in found)

    def _highest(
        self, bidder: PointBidder, effort: Effort, recorded: RecordedResult | None
    ) -> tuple[int | None, bool]:
        """The awarding party's highest total with a candidate, and whether that is proven."""
        party, other = self.party, bidder.playbook
        playbooks = self._both(self.playbook, other)
        if blocked_clauses(playbooks):
            return None, True
        by_clause = zip(*[each.positions for each in playbooks], strict=True)
        contests = list(map(weigh, self.deal.clauses, by_clause, repeat(self.rules)))
        requirements = self.deal.requirements + self.playbook.requirements + other.requirements
        best = Combination(contests, playbooks, [best_point(each, party)[0] for each in contests])
        if best.totals[party] < self.playbook.floor:
            return None, True
        if best.clears_floors() and all_met(requirements, best.points):
            return best.totals[party], True
        if recorded and not recorded.proven:
            return self._recorded_total(recorded, bidder.candidate, best.totals[party]), False
        found = optimum(Goal.highest_total(best, requirements, party), effort)
        if found.points is None:
            return None, found.proven
        return Combination(contests, playbooks, found.points).totals[party], found.proven

    def _recorded_total(self, recorded: RecordedResult, candidate: str, most: int) -> int | None:
        """The least that rounds to the bid, which is taken on trust. Raises `BadInput`."""
        if (bid := recorded.bids.get(candidate)) is None:
            return None
        if isinstance(bid, int | float) and 0 <= bid <= 200:
            millionths = int(Decimal(str(bid)) * 10**6)
            whole = self.rules.full * self.playbook.total_weight
            if (total := round_up((2 * millionths - 1) * whole, 2 * MILLIONTHS)) <= most:
                return total
        raise BadInput.at(("bids", candidate), "is not a satisfaction that the limits allow")

    def _millionths(self, bid: _Bid) -> int:
        return half_up(MILLIONTHS * bid.total, self.rules.full * self.playbook.total_weight)

    def _both(self, own: PointPlaybook, other: PointPlaybook) -> list[PointPlaybook]:
        return [other, own] if self.party else [own, other]
