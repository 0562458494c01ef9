"""A negotiation's state machine. Every transition is in this file.

    joining ──all joined──▶ rounds ──nobody left to ask──▶ resolving ──resolve──▶ closed
       │                      │  ↺ all answered, or deadline    ▲
       │                      └── withdraw, fail ───────────────┤ with a reason for no deal
       └── decline, withdraw, deadline, fail, or limits apart ──┘

`step` takes a command and gives the decision that it leads to, if any. Time is an input, and a
deadline is a command like any other. A refused command raises `BadInput` and changes nothing.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from typing import Any

from comity_contracts.commands import Decline, SetStrategy, Withdrawal
from comity_contracts.deal import deadline_for
from comity_contracts.journal import Deadline, Fail, ResolverFailure, RoundsEnded
from comity_contracts.limits import MAX_STRATEGY_CHANGES
from comity_contracts.outcome import Outcome, Phase, Reason
from comity_contracts.problems import BadInput, quoted
from comity_engine.negotiation.commands import PointCommand, PointJoin, PointProposal, PointResolve
from comity_engine.negotiation.outcome import no_deal, resolved
from comity_engine.negotiation.queries import ask_data, public_part
from comity_engine.negotiation.resolution import Resolution, resolve
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.sets import shared
from comity_engine.rules.concession import PointAsk, asks_on, built_in_offer
from comity_engine.rules.offers import Offers
from comity_engine.rules.versions import rules_of


@dataclass(slots=True)
class Round:
    number: int
    asks: dict[int, list[PointAsk]]
    """By party, each in the deal's order of clauses."""
    answers: dict[int, dict[int, tuple[int, int]]] = field(default_factory=dict)
    """By party and clause. They are blind: no offer changes until the round is over."""


_limits = attrgetter("acceptable")

Decision = Round | RoundsEnded | Outcome


class Late(BadInput):
    """A repeat, or a command that was overtaken. Senders cause these in good faith."""


class StateMachine:
    def __init__(self, id: str, deal: PointDeal, opened_at: int, rules: int | None = None) -> None:
        """A new negotiation names no `rules`, and gets the newest."""
        self.id, self.deal, self.rules = id, deal, rules_of(rules)
        self.phase: Phase = "joining"
        self.at = self._begun_at = opened_at
        self.joined: dict[int, PointPlaybook] = {}
        self.playbooks: list[PointPlaybook] = []
        """By party, once all have joined."""
        self.offers: list[Offers] = []
        """By clause, once all have joined."""
        self.round = Round(0, {})
        self.delegated: list[int] = []
        """The parties for which the coordinator has yet to answer in this round."""
        self.end: RoundsEnded | None = None
        self.resolution: Resolution | None = None
        self.failure: ResolverFailure | None = None
        self.outcome: Outcome | None = None
        self._delegators: set[int] = set()
        self._strategy_changes: dict[int, int] = {}
        self._moving: list[int] = []

    @property
    def deadline(self) -> int:
        """For joining, or for answering in this round."""
        timeouts = self.deal.settings.join_timeout, self.deal.settings.round_timeout
        return deadline_for(self.round.number, self._begun_at, *timeouts)

    def waiting_for(self) -> list[int]:
        """The parties that owe a join or an answer."""
        if self.phase == "joining":
            return [p for p in range(len(self.deal.parties.names)) if p not in self.joined]
        return [] if self.end else sorted(self.round.asks.keys() - self.round.answers.keys())

    def queries(self, parties: Iterable[int] | None = None) -> dict[str, dict[str, Any]]:
        """By name, a `Query` ready for JSON: by default, for each party that answers for itself.

        Its sender adds the deadline, the agents and the metadata, on which no rule depends.
        """
        deal, round, queries = self.deal, self.round, {}
        public = cache(lambda clause: public_part(deal, clause, self.offers[clause]))
        for party in sorted(round.asks.keys() - self._delegators) if parties is None else parties:
            name, own = deal.parties.names[party], self.playbooks[party].positions
            asks = [
                ask_data(deal, ask, self.offers[ask.clause], own[ask.clause], public(ask.clause))
                for ask in round.asks[party]
            ]
            queries[name] = {
                "negotiation": self.id,
                "party": name,
                "round": round.number,
                "asks": asks,
            }
        return queries

    def built_in_answer(self, party: int) -> PointProposal:
        positions = self.playbooks[party].positions
        offers = {
            ask.clause: built_in_offer(ask, self.offers[ask.clause], positions[ask.clause])
            for ask in self.round.asks[party]
        }
        return PointProposal(party, self.round.number, offers, party in self.delegated)

    def step(self, command: PointCommand, at: int = 0) -> Decision | None:
        """Times never run backward, even if the clock does."""
        decision = self._decide(command)
        self.at = max(self.at, at)
        if decision is not None:
            self._begun_at = self.at
        return decision

    def _decide(self, command: PointCommand) -> Decision | None:
        if type(command) is PointResolve and self.phase != "closed":
            return self._close(command)
        if self.end:
            raise Late.at(("negotiation",), "has ended")
        match command:
            case PointProposal():
                return self._propose(command)
            case PointJoin():
                return self._join(command)
            case SetStrategy():
                self._set_strategy(self._index(command.party), command.strategy == "built_in")
            case Decline():
                self._require_not_joined(party := self._index(command.party))
                return self._end_rounds("declined", by=[party])
            case Withdrawal():
                return self._end_rounds("withdrawn", by=[self._index(command.party)])
            case Deadline():
                return self._expire(command)
            case Fail():
                return self._end_rounds("failed")
        return None

    def _join(self, join: PointJoin) -> Decision | None:
        self._require_not_joined(join.party)
        self.joined[join.party] = self.rules.reading(join.playbook)
        if join.delegates:
            self._delegators.add(join.party)
        if len(self.joined) < len(self.deal.parties.names):
            return None
        self.playbooks = [self.joined[party] for party in range(len(self.joined))]
        blocked = []
        by_clause = zip(*[playbook.positions for playbook in self.playbooks], strict=True)
        for index, positions in enumerate(by_clause):
            clause = self.deal.clauses[index]
            self.offers.append(Offers(positions))
            if not shared(list(map(_limits, positions))):
                blocked.append(clause.id)
            if clause.ordered:
                self._moving.append(index)
        return self._end_rounds("limits", blocked=blocked) if blocked else self._next_round()

    def _set_strategy(self, party: int, delegates: bool) -> None:
        """Taking the rounds back holds from the next one, as this one sent the party no query."""
        if party not in self.joined:
            raise BadInput.at(("party",), f"{self._name(party)} has not joined")
        if delegates == (party in self._delegators):
            raise Late.at(("strategy",), f"{self._name(party)} has that one already")
        if (changes := self._strategy_changes.get(party, 0)) == MAX_STRATEGY_CHANGES:
            raise BadInput.at(("strategy",), f"has changed {changes} times, which is the limit")
        self._strategy_changes[party] = changes + 1
        self._delegators ^= {party}
        if delegates and party in self.waiting_for() and party not in self.delegated:
            self.delegated.append(party)

    def _propose(self, proposal: PointProposal) -> Decision | None:
        self._require_round(proposal.round)
        party, round, offers = proposal.party, self.round, proposal.offers
        is_owed = party in round.asks and party not in round.answers
        if not is_owed or proposal.delegated != (party in self.delegated):
            cause = f"{self._name(party)} owes no answer in round {round.number}"
            raise Late.at(("party",), f"{cause}: it was not asked, or has answered")
        if proposal.delegated:
            self.delegated.remove(party)
        else:
            offers = {c: self._as_meant(party, c, *ends) for c, ends in offers.items()}
            self._require_wider(party, offers)
        round.answers[party] = offers
        return self._next_round() if len(round.answers) == len(round.asks) else None

    def _expire(self, deadline: Deadline) -> Decision:
        self._require_round(deadline.round)
        if self.delegated:
            raise BadInput.at(("round",), "cannot run out before the coordinator has answered")
        if self.phase == "joining":
            return self._end_rounds("timeout", by=self.waiting_for())
        return self._next_round()

    def _next_round(self) -> Decision:
        for party, asked in self.round.asks.items():
            widened = self.round.answers.get(party, {})
            for ask in asked:
                self.offers[ask.clause].answer(party, widened.get(ask.clause))
        if self.round.number == self.deal.settings.max_rounds:
            return self._end_rounds(None)
        asks: dict[int, list[PointAsk]] = {}
        moving = []
        for clause in self._moving:
            if asked := asks_on(clause, self.offers[clause]):
                moving.append(clause)
                for ask in asked:
                    asks.setdefault(ask.party, []).append(ask)
        if not asks:
            return self._end_rounds(None)
        self.phase, self.round, self._moving = "rounds", Round(self.round.number + 1, asks), moving
        self.delegated = sorted(self._delegators.intersection(asks))
        return self.round

    def _end_rounds(
        self, reason: Reason | None, by: list[int] | None = None, blocked: list[str] | None = None
    ) -> RoundsEnded:
        names = [self.deal.parties.names[party] for party in by or ()]
        self.phase, self.delegated = "resolving", []
        self.end = RoundsEnded(
            rounds=self.round.number, reason=reason, blocked=blocked or [], by=names
        )
        return self.end

    def _close(self, command: PointResolve) -> Outcome:
        if (end := self.end) is None:
            raise BadInput.at(("type",), "cannot be resolve before the rounds have ended")
        if command.failure:
            outcome = no_deal(self.id, RoundsEnded(rounds=end.rounds, reason="failed"))
        elif end.reason:
            outcome = no_deal(self.id, end)
        else:
            common = [offers.common for offers in self.offers]
            self.resolution = resolve(
                self.deal, self.rules, self.playbooks, common, recorded=command.recorded
            )
            outcome = resolved(self.id, self.deal, end.rounds, self.resolution)
        self.phase, self.outcome, self.failure = "closed", outcome, command.failure
        return outcome

    def _require_not_joined(self, party: int) -> None:
        if party in self.joined:
            raise Late.at(("party",), f"{self._name(party)} has joined already")

    def _require_round(self, number: int) -> None:
        if number != (current := self.round.number):
            now = f"it is round {current}" if current else "the parties are still joining"
            if 0 < number < current:
                raise Late.at(("round",), f"round {number} is over; {now}")
            raise BadInput.at(("round",), f"round {number} has not begun; {now}")

    def _as_meant(self, party: int, clause: int, low: int, high: int) -> tuple[int, int]:
        """An offer from the aim toward a lone limit need not repeat what lies past the aim."""
        own = self.playbooks[party].positions[clause]
        if low < high == own.aim == own.low:
            return low, own.high
        if own.high == own.aim == low < high:
            return own.low, high
        return low, high

    def _require_wider(self, party: int, widened: dict[int, tuple[int, int]]) -> None:
        asked = {ask.clause for ask in self.round.asks[party]}
        for index, (low, high) in widened.items():
            clause, offers = self.deal.clauses[index], self.offers[index]
            if index not in asked:
                cause = f"was not asked about this clause in round {self.round.number}"
                raise BadInput.at(("offers", clause.id), f"{self._name(party)} {cause}")
            if low > offers.lows[party] or high < offers.highs[party]:
                ends = [quoted(clause.value(end[party])) for end in (offers.lows, offers.highs)]
                cause = f"narrows the offer; it must contain {' to '.join(ends)}"
                raise BadInput.at(("offers", clause.id), cause)

    def _index(self, party: str) -> int:
        return self.deal.parties.index(party, ("party",))

    def _name(self, party: int) -> str:
        return quoted(self.deal.parties.names[party])
