"""A negotiation's state machine. Every transition is in this file.

    joining ──all joined──▶ round 1 ──all answered, or deadline──▶ round 2 ──▶ … ──▶ end
       │                       │
       └─ decline, deadline,   └─ withdraw, fail ──▶ end, with no deal
          withdraw, fail, or limits that leave no point ──▶ end, with no deal

`step` takes a command and gives the decision that it leads to, if any. Time is a command like any
other. A refused command raises `BadInput` and leaves the state as it was.
"""

from dataclasses import dataclass, field

from comity_contracts.journal import Deadline, Fail
from comity_contracts.outcome import Reason
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, quoted
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.sets import shared
from comity_engine.rules.concession import PointAsk, asks_on
from comity_engine.rules.offers import Offers


@dataclass(slots=True)
class PointJoin:
    party: int
    playbook: PointPlaybook
    source: Playbook
    """For the journal. An open negotiation does not keep it, as it is the larger of the two."""


@dataclass(slots=True)
class PointProposal:
    party: int
    round: int
    offers: dict[int, tuple[int, int]]
    """By clause."""


@dataclass(slots=True)
class PointDecline:
    party: int


@dataclass(slots=True)
class PointWithdrawal:
    party: int


PointCommand = PointJoin | PointProposal | PointDecline | PointWithdrawal | Deadline | Fail


@dataclass(slots=True)
class Round:
    number: int
    asks: dict[int, list[PointAsk]]
    """By party, each in the deal's order of clauses."""


@dataclass(slots=True)
class End:
    """Bargaining is over. Without a reason against a deal, resolution comes next."""

    rounds: int
    reason: Reason | None = None
    blocked: list[str] = field(default_factory=list)
    by: list[str] = field(default_factory=list)


Decision = Round | End


class Late(BadInput):
    """A repeat, or a command that was overtaken. Senders cause these in good faith."""


class Negotiation:
    __slots__ = ("_joined", "_moving", "deal", "end", "offers", "playbooks", "round", "waiting")

    def __init__(self, deal: PointDeal) -> None:
        self.deal = deal
        self.round = 0
        self.end: End | None = None
        self.playbooks: list[PointPlaybook] = []
        """By party, once all have joined."""
        self.offers: list[Offers] = []
        """By clause, once all have joined."""
        self.waiting: dict[int, list[PointAsk]] = {}
        """The asks of this round that are not answered yet, by party."""
        self._joined: dict[int, PointPlaybook] = {}
        self._moving: list[int] = []

    def step(self, command: PointCommand) -> Decision | None:
        if self.end:
            raise Late.at(("negotiation",), "has ended")
        match command:
            case PointProposal():
                return self._propose(command)
            case PointJoin():
                return self._join(command)
            case PointDecline():
                self._require_not_joined(command.party)
                return self._finish("declined", by=[command.party])
            case PointWithdrawal():
                return self._finish("withdrawn", by=[command.party])
            case Deadline():
                return self._expire(command)
            case Fail():
                return self._finish("failed")

    def _join(self, join: PointJoin) -> Decision | None:
        self._require_not_joined(join.party)
        self._joined[join.party] = join.playbook
        if len(self._joined) < len(self.deal.parties.names):
            return None
        self.playbooks = [self._joined[party] for party in range(len(self._joined))]
        blocked = []
        for index, clause in enumerate(self.deal.clauses):
            positions = [playbook.positions[index] for playbook in self.playbooks]
            self.offers.append(Offers(positions))
            if not shared([position.acceptable for position in positions]):
                blocked.append(clause.id)
            if clause.ordered:
                self._moving.append(index)
        if blocked:
            self.end = End(0, "limits", blocked)
            return self.end
        return self._next_round()

    def _propose(self, proposal: PointProposal) -> Decision | None:
        self._require_round(proposal.round)
        party = proposal.party
        asks = self.waiting.get(party)
        if asks is None:
            cause = f"{self._name(party)} owes no answer in round {self.round}"
            raise Late.at(("party",), f"{cause}: it was not asked, or has answered")
        asked = {ask.clause for ask in asks}
        for clause, (low, high) in proposal.offers.items():
            offers = self.offers[clause]
            if clause not in asked or low > offers.lows[party] or high < offers.highs[party]:
                raise self._refusal(party, clause, was_asked=clause in asked)
        self._answer(party, proposal.offers)
        return None if self.waiting else self._next_round()

    def _expire(self, deadline: Deadline) -> Decision:
        self._require_round(deadline.round)
        if self.round == 0:
            parties = range(len(self.deal.parties.names))
            return self._finish("timeout", by=[p for p in parties if p not in self._joined])
        for party in list(self.waiting):
            self._answer(party, {})
        return self._next_round()

    def _answer(self, party: int, widened: dict[int, tuple[int, int]]) -> None:
        for ask in self.waiting.pop(party):
            offers = self.offers[ask.clause]
            low, high = widened.get(ask.clause) or (offers.lows[party], offers.highs[party])
            offers.answer(party, low, high)

    def _next_round(self) -> Decision:
        if self.round == self.deal.settings.max_rounds:
            return self._finish(None)
        asks: dict[int, list[PointAsk]] = {}
        moving = []
        for clause in self._moving:
            if asked := asks_on(clause, self.offers[clause]):
                moving.append(clause)
                for ask in asked:
                    asks.setdefault(ask.party, []).append(ask)
        if not asks:
            return self._finish(None)
        self._moving = moving
        self.round += 1
        self.waiting = asks.copy()
        return Round(self.round, asks)

    def _finish(self, reason: Reason | None, by: list[int] | None = None) -> End:
        self.waiting = {}
        self.end = End(self.round, reason, [], [self.deal.parties.names[p] for p in by or ()])
        return self.end

    def _require_not_joined(self, party: int) -> None:
        if party in self._joined:
            raise Late.at(("party",), f"{self._name(party)} has joined already")

    def _require_round(self, number: int) -> None:
        if number != self.round:
            now = f"it is round {self.round}" if self.round else "the parties are still joining"
            if 0 < number < self.round:
                raise Late.at(("round",), f"round {number} is over; {now}")
            raise BadInput.at(("round",), f"round {number} has not begun; {now}")

    def _refusal(self, party: int, index: int, *, was_asked: bool) -> BadInput:
        clause, offers = self.deal.clauses[index], self.offers[index]
        if was_asked:
            low, high = clause.value(offers.lows[party]), clause.value(offers.highs[party])
            cause = f"narrows the offer; it must contain {quoted(low)} to {quoted(high)}"
        else:
            cause = f"{self._name(party)} was not asked about this clause in round {self.round}"
        return BadInput.at(("offers", clause.id), cause)

    def _name(self, party: int) -> str:
        return quoted(self.deal.parties.names[party])
