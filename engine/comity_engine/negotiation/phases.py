"""A negotiation's state machine. Every transition is in this file.

    joining ──all joined──▶ rounds ──nobody left to ask──▶ resolving ──resolve──▶ closed
                              ↺ all answered, or deadline    │    ▲
                                                       draft │    │ all accepted, or any countered
                                                             ▼    │
                                                            approving ↺ any held

There are drafts only if a party joined subject to approval. Any phase also leads to `resolving`
with a reason for no deal: a decline, a withdrawal, a rejection, a cancellation, a failure, limits
that are apart, or a missed deadline for joining or for a draft.

A tender has no rounds, and goes from `joining` to `resolving`, which awards it. A candidate that
leaves ends nothing. If it had the award, that leads back to `resolving`, for another.

`step` takes a command and gives the decision that it leads to, if any. Time is an input, and a
deadline is a command like any other. A refused command raises `BadInput` and changes nothing.
"""

from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

from comity_contracts.commands import (
    AcceptDraft,
    Cancel,
    Decline,
    Extend,
    HoldDraft,
    RejectDraft,
    SetStrategy,
    Withdrawal,
)
from comity_contracts.deal import deadline_for
from comity_contracts.journal import Deadline, Fail, RoundsEnded
from comity_contracts.limits import MAX_STRATEGY_CHANGES
from comity_contracts.outcome import Outcome, Phase, Reason, ResolverFailure
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, quoted
from comity_engine.negotiation.award import AfterCounters, Award
from comity_engine.negotiation.commands import (
    Late,
    PointCommand,
    PointCounter,
    PointDraftAnswer,
    PointDrafted,
    PointJoin,
    PointProposal,
    PointResolve,
)
from comity_engine.negotiation.drafts import PointDraft, counters_to, resolve_without_rounds
from comity_engine.negotiation.extensions import Extensions
from comity_engine.negotiation.outcome import failed, no_deal, resolved
from comity_engine.negotiation.queries import queries_in
from comity_engine.negotiation.resolution import RecordedResult, Resolution, resolve
from comity_engine.negotiation.rounds import Round
from comity_engine.negotiation.tender import JoinedCandidate, Tender
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.sets import shared
from comity_engine.rules.concession import PointAsk, asks_on, built_in_offer
from comity_engine.rules.offers import Offers
from comity_engine.rules.versions import rules_of

_limits = attrgetter("acceptable")
_NO_EXTENSIONS = Extensions()

Decision = Round | RoundsEnded | PointDraft | Outcome


class StateMachine:
    def __init__(
        self,
        id: str,
        deal: PointDeal,
        opened_at: int,
        rules: int | None = None,
        tender: Tender | None = None,
    ) -> None:
        """A new negotiation names no `rules`, and gets the newest."""
        self.id, self.deal, self.rules = id, deal, rules_of(rules)
        self.tender = tender
        """Once it is awarded, the winner stands for its party in all that follows."""
        self.phase: Phase = "joining"
        self.at = self._begun_at = opened_at
        self.joined: dict[int, PointPlaybook] = {}
        self.playbooks: list[PointPlaybook] = []
        """By party, once all have joined. A counter replaces one."""
        self.countered: Mapping[int, Playbook] = {}
        """Those replacements, as they were written."""
        self.approvals: dict[int, bool | None] = {}
        """By party that has joined, whether it did so subject to approval, if it said."""
        self.consented_at: dict[int, int] = {}
        """By party, when it joined, or last accepted."""
        self.offers: list[Offers] = []
        """By clause, once all have joined."""
        self.round = Round(0, {})
        self.delegated: list[int] = []
        """The parties for which the coordinator has yet to answer in this round."""
        self.end: RoundsEnded | None = None
        """Unset while parties are waited for."""
        self.had_all_rounds = False
        self.drafts: list[PointDraft] = []
        self.settled: Outcome | None = None
        """What there is to publish, once drafts have decided it."""
        self.resolution: Resolution | None = None
        self.failure: ResolverFailure | None = None
        self.outcome: Outcome | None = None
        self._delegators: set[int] = set()
        self._strategy_changes: dict[int, int] = {}
        self._moving: list[int] = []
        self._extensions = _NO_EXTENSIONS

    @property
    def deadline(self) -> int:
        """For joining, or for answering in this round or this draft."""
        return deadline_for(self.phase, self._begun_at, self.deal.settings) + self._extensions.ms

    @property
    def wants_draft(self) -> bool:
        """Whether the resolver's next terms come back here, for a draft or an award."""
        is_undecided = self.end is not None and not (self.end.reason or self.settled)
        return is_undecided and (self.tender is not None or any(self.approvals.values()))

    def draft_number(self, party: int | None = None) -> int:
        """That of the latest, as a party knows it. Without a party, how many there have been."""
        tender = self.tender
        return len(self.drafts) + (tender.earlier_drafts if tender and party != tender.party else 0)

    def waiting_for(self) -> list[int]:
        """The parties that owe a join or an answer."""
        if self.phase == "joining":
            owing = [p for p in range(len(self.deal.parties.names)) if p not in self.joined]
            if self.tender and not self.tender.yet_to_join():
                owing.remove(self.tender.party)
            return owing
        if self.phase == "approving":
            return [p for p in self.drafts[-1].asked if p not in self.drafts[-1].answers]
        return [] if self.end else sorted(self.round.asks.keys() - self.round.answers.keys())

    def candidate_for(self, party: int) -> str | None:
        """The winner that now stands for a party, if any does."""
        return self.tender.winner if self.tender and party == self.tender.party else None

    def waiting_seats(self) -> list[tuple[int, str | None]]:
        """The same as `waiting_for`, with each candidate that is waited for beside its party."""
        seats = [(party, self.candidate_for(party)) for party in self.waiting_for()]
        if (tender := self.tender) and (tender.party, None) in seats:
            seats.remove((tender.party, None))
            seats += [(tender.party, name) for name in tender.yet_to_join()]
        return seats

    def queries(self, parties: Iterable[int] | None = None) -> dict[str, dict[str, Any]]:
        """By name, a `Query` ready for JSON: by default, for each party that answers for itself.

        Its sender adds the deadline, the agents and the metadata, on which no rule depends.
        """
        asked = sorted(self.round.asks.keys() - self._delegators) if parties is None else parties
        return queries_in(self.id, self.deal, self.round, self.offers, self.playbooks, asked)

    def built_in_answer(self, party: int) -> PointProposal:
        positions = self.playbooks[party].positions
        offers = {
            ask.clause: built_in_offer(ask, self.offers[ask.clause], positions[ask.clause])
            for ask in self.round.asks[party]
        }
        return PointProposal(party, self.round.number, offers, party in self.delegated)

    def next_terms(self, recorded: RecordedResult | None = None) -> PointDrafted:
        """What the resolver hands back where a draft is wanted."""
        self._require_wants_draft()
        deal, after = self.deal, None
        if self.drafts:
            after = AfterCounters(self.playbooks, counters_to(deal, self.drafts))
        if tender := self.tender:
            own = self.joined[tender.awarding]
            award = Award(self.id, deal, self.rules, tender.awarding, own, tender.bidders())
            outcome, resolution = award.decide(after, recorded=recorded)
            return PointDrafted(outcome, None, resolution)
        if after:
            resolution = resolve_without_rounds(deal, self.rules, *after, recorded=recorded)
        else:
            resolution = self._resolve(recorded)
        return PointDrafted(
            resolved(self.id, deal, self.round.number, resolution), None, resolution
        )

    def step(self, command: PointCommand, at: int = 0) -> Decision | None:
        """Times never run backward, even if the clock does."""
        at = at if at > self.at else self.at
        decision = self._decide(command, at)
        self.at = at
        if decision is not None:
            self._begun_at = at
            if self._extensions.ms:
                self._extensions = self._extensions._replace(ms=0)
        return decision

    def _decide(self, command: PointCommand, at: int) -> Decision | None:
        if type(command) is PointResolve and self.phase != "closed":
            return self._close(command)
        if self.tender and (candidate := self.tender.sender_of(self.deal, command)) is not None:
            return self._from_candidate(self.tender, candidate, command, at)
        if self.end:
            return self._while_resolving(command)
        match command:
            case PointProposal():
                return self._propose(command)
            case PointJoin():
                return self._join(command, at)
            case SetStrategy():
                self._set_strategy(self._index(command.party), command.strategy == "built_in")
            case Decline():
                self._require_not_joined(party := self._index(command.party))
                return self._end("declined", by=[party], decline_reason=command.reason)
            case Withdrawal():
                return self._withdraw(self._index(command.party))
            case Deadline():
                return self._expire(command)
            case AcceptDraft() | RejectDraft() | HoldDraft() | PointCounter():
                return self._answer_draft(command, at)
            case Extend():
                wait_ms = self.deadline - self._begun_at
                self._extensions = self._extensions.with_one_more(command, wait_ms)
            case Cancel() | Fail():
                return self._end("cancelled" if command.type == "cancel" else "failed")
            case PointDrafted():
                self._require_wants_draft()
        return None

    def _while_resolving(self, command: PointCommand) -> Decision:
        if not self.wants_draft:
            raise Late.at(("negotiation",), "has ended")
        if isinstance(command, Cancel | Fail):
            return self._end("cancelled" if command.type == "cancel" else "failed")
        if not isinstance(command, PointDrafted):
            raise Late.at(("negotiation",), "waits for its next draft, and for no party")
        outcome, number = command.outcome, len(self.drafts) + 1
        points = self.deal.points(outcome.terms) if outcome.terms else None
        if self.tender and not self.drafts:
            self._award(self.tender, outcome)
        asked = sorted(party for party, approves in self.approvals.items() if approves)
        if points and asked:
            return self._send(
                PointDraft(
                    number,
                    outcome,
                    points,
                    self.playbooks,
                    self.countered,
                    command.resolution,
                    asked,
                )
            )
        if self.drafts:  # the counters are discarded
            return self._send(self.drafts[-1].again(number))
        self.settled, self.resolution, self.failure = outcome, command.resolution, command.failure
        return self._end(None if points else outcome.reason or "failed")

    def _award(self, tender: Tender, outcome: Outcome) -> None:
        if outcome.terms:
            if outcome.winner not in tender.joined.keys() - tender.out:
                raise BadInput.at(("winner",), "is not a candidate that is still in")
            party, tender.winner = tender.party, outcome.winner
            playbook, approval, at = tender.joined[str(outcome.winner)]
            self.joined[party], self.approvals[party], self.consented_at[party] = (
                playbook,
                approval,
                at,
            )
            self.playbooks = [self.joined[0], self.joined[1]]
        tender.bids = outcome.bids

    def _from_candidate(
        self, tender: Tender, name: str, command: PointCommand, at: int
    ) -> Decision | None:
        """One that has no draft gets one refusal, so it cannot learn how the tender stands."""
        if self.phase == "approving" and tender.is_asked(name):
            if isinstance(command, PointDraftAnswer):
                return self._answer_draft(command, at)
            if isinstance(command, Withdrawal):
                return self._withdraw(tender.party)
        if self.phase != "joining" or not tender.takes_while_joining(name, command):
            raise Late.at(("party",), "is not waited for, or has answered already")
        if isinstance(command, PointJoin):
            approval = self.deal.settings.signatures or command.approval
            tender.joined[name] = JoinedCandidate(command.playbook, approval, at)
        else:
            tender.out.add(name)
        return None if self.waiting_for() else self._end(None)

    def _leave(self, reason: Reason, parties: list[int]) -> RoundsEnded:
        """Some parties have rejected, withdrawn or been silent."""
        if not (tender := self.tender):
            return self._end(reason, by=parties)
        if tender.awarding in parties:
            return self._end(reason, by=[tender.awarding])
        if tender.winner:
            tender.out.add(tender.winner)
            tender.earlier_awards[tender.winner], tender.winner = self.drafts, None
            self.drafts, self.playbooks, self.countered = [], [], {}
            del self.joined[tender.party], self.approvals[tender.party]
        return self._end(None)

    def _join(self, join: PointJoin, at: int) -> Decision | None:
        self._require_not_joined(join.party)
        self.joined[join.party] = self._reading(join.party, join.playbook)
        self.approvals[join.party] = self.deal.settings.signatures or join.approval
        self.consented_at[join.party] = at
        if join.delegates:
            self._delegators.add(join.party)
        if self.tender:
            return None if self.waiting_for() else self._end(None)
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
        return self._end("limits", blocked=blocked) if blocked else self._next_round()

    def _set_strategy(self, party: int, delegates: bool) -> None:
        """Taking the rounds back holds from the next one, as this one sent the party no query."""
        if party not in self.joined:
            raise BadInput.at(("party",), f"{self._name(party)} has not joined")
        if self.had_all_rounds:
            raise Late.at(("strategy",), "the rounds are over")
        if delegates == (party in self._delegators):
            raise Late.at(("strategy",), f"{self._name(party)} has that one already")
        if (changes := self._strategy_changes.get(party, 0)) == MAX_STRATEGY_CHANGES:
            raise BadInput.at(("strategy",), f"has changed {changes} times, which is the limit")
        self._strategy_changes[party] = changes + 1
        self._delegators ^= {party}
        if delegates and party in self.waiting_for() and party not in self.delegated:
            self.delegated.append(party)

    def _propose(self, proposal: PointProposal) -> Decision | None:
        self.round.require_number(proposal.round)
        party, round, offers = proposal.party, self.round, proposal.offers
        is_owed = party in round.asks and party not in round.answers and not self.had_all_rounds
        if not is_owed or proposal.delegated != (party in self.delegated):
            cause = f"{self._name(party)} owes no answer in round {round.number}"
            raise Late.at(("party",), f"{cause}: it was not asked, or has answered")
        if proposal.delegated:
            self.delegated.remove(party)
        else:
            offers = round.widened_by(proposal, self.deal, self.offers, self.playbooks[party])
        round.answers[party] = offers
        return self._next_round() if len(round.answers) == len(round.asks) else None

    def _withdraw(self, party: int) -> Decision:
        if self.phase == "approving" and party not in self.waiting_for():
            raise Late.at(("party",), f"{self._name(party)} is bound, or has answered the draft")
        return self._leave("withdrawn", [party])

    def _expire(self, deadline: Deadline) -> Decision:
        self.round.require_number(deadline.round)
        if self.delegated:
            raise BadInput.at(("round",), "cannot run out before the coordinator has answered")
        if self.phase != "rounds":
            return self._leave("timeout", self.waiting_for())
        return self._next_round()

    def _next_round(self) -> Decision:
        for party, asked in self.round.asks.items():
            widened = self.round.answers.get(party, {})
            for ask in asked:
                self.offers[ask.clause].answer(party, widened.get(ask.clause))
        if self.round.number == self.deal.settings.max_rounds:
            return self._end(None)
        asks: dict[int, list[PointAsk]] = {}
        moving = []
        for clause in self._moving:
            if asked := asks_on(clause, self.offers[clause]):
                moving.append(clause)
                for ask in asked:
                    asks.setdefault(ask.party, []).append(ask)
        if not asks:
            return self._end(None)
        self.phase, self.round, self._moving = "rounds", Round(self.round.number + 1, asks), moving
        self.delegated = sorted(self._delegators.intersection(asks))
        return self.round

    def _answer_draft(self, answer: PointDraftAnswer, at: int) -> Decision | None:
        party = self._index(answer.party)
        draft = self._draft_owed_by(party, answer.draft)
        if isinstance(answer, PointCounter):
            self._require_may_counter(party, answer)
        elif answer.type == "hold" and not draft.may_hold:
            cause = "is the first" if draft.number == 1 else "was sent again"
            raise BadInput.at(("draft",), f"{cause}, so it cannot be answered by holding")
        elif answer.type == "accept":
            self.consented_at[party] = at
        draft.answers[party] = answer
        if answer.type == "reject":
            return self._leave("rejected", [party])
        if len(draft.answers) < len(draft.asked):
            return None
        if any(each.type == "hold" for each in draft.answers.values()):
            return self._send(self.drafts[-2].again(draft.number + 1))
        if not draft.counters:
            self.settled = draft.outcome
        self.playbooks = draft.playbooks.copy()
        for counter in draft.counters:
            party = self._index(counter.party)
            self.playbooks[party] = self._reading(party, counter.playbook)
            self.countered = {**self.countered, party: counter.written}
        return self._end(None)

    def _send(self, draft: PointDraft) -> PointDraft:
        self.drafts.append(draft)
        draft.total = self.draft_number() if self.tender else None
        self.phase, self.end = "approving", None
        self.playbooks, self.countered = draft.playbooks, draft.countered
        return draft

    def _end(
        self,
        reason: Reason | None,
        by: list[int] | None = None,
        blocked: list[str] | None = None,
        decline_reason: str | None = None,
    ) -> RoundsEnded:
        self.phase, self.delegated = "resolving", []
        self.had_all_rounds |= reason is None
        self.end = RoundsEnded(
            rounds=self.round.number,
            reason=reason,
            blocked=blocked or [],
            by=[self.deal.parties.names[party] for party in by or ()],
            decline_reason=decline_reason,
        )
        if (tender := self.tender) and reason not in (None, "failed") and not self.settled:
            told = {"bids": tender.bids, "last_award": tender.winner}
            self.settled = no_deal(self.id, self.end).model_copy(update=told)
        return self.end

    def _close(self, command: PointResolve) -> Outcome:
        if (end := self.end) is None or self.wants_draft:
            raise BadInput.at(
                ("type",), "cannot be resolve before the rounds and drafts have ended"
            )
        if command.failure:
            outcome = failed(self.id, end.rounds)
        elif self.settled:
            outcome = self.settled
            if self.drafts and outcome.terms:
                self.resolution = self.drafts[-1].resolution
        elif end.reason:
            outcome = no_deal(self.id, end)
        else:
            self.resolution = self._resolve(command.recorded)
            outcome = resolved(self.id, self.deal, end.rounds, self.resolution)
        self.phase, self.outcome = "closed", outcome
        self.failure = command.failure or self.failure
        return outcome

    def _resolve(self, recorded: RecordedResult | None) -> Resolution:
        common = [offers.common for offers in self.offers]
        return resolve(self.deal, self.rules, self.playbooks, common, recorded=recorded)

    def _reading(self, party: int, playbook: PointPlaybook) -> PointPlaybook:
        if self.tender and party == self.tender.awarding:
            return playbook.as_awarding()
        return self.rules.reading(playbook)

    def _require_wants_draft(self) -> None:
        if not self.wants_draft:
            raise BadInput.at(("type",), "cannot be draft, as none is wanted")

    def _draft_owed_by(self, party: int, number: int) -> PointDraft:
        name, sent = self._name(party), self.draft_number(party)
        if not self.approvals.get(party):
            raise BadInput.at(("party",), f"{name} did not join subject to approval")
        if number > sent:
            raise BadInput.at(("draft",), f"draft {number} has not been sent")
        if number < sent or not self.drafts:
            raise Late.at(("draft",), f"draft {number} is over; it is draft {sent} now")
        if party in self.drafts[-1].answers:
            raise Late.at(("party",), f"{name} has answered draft {number} already")
        return self.drafts[-1]

    def _require_may_counter(self, party: int, counter: PointCounter) -> None:
        if (sent := len(self.drafts)) >= self.deal.settings.max_drafts:
            cause = f"is draft {sent}, and `max_drafts` allows no counter to it"
            raise BadInput.at(("draft",), cause)
        if self._reading(party, counter.playbook).says_the_same_as(self.playbooks[party]):
            raise BadInput.at(("playbook",), "is the same as before; a counter must change it")

    def _require_not_joined(self, party: int) -> None:
        if party in self.joined:
            raise Late.at(("party",), f"{self._name(party)} has joined already")

    def _index(self, party: str) -> int:
        return self.deal.parties.index(party, ("party",))

    def _name(self, party: int) -> str:
        return quoted(self.deal.parties.names[party])
