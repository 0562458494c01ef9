"""The one rule for who sees what. Whatever shows a negotiation draws on a `Reader`'s results.

Public are the deal, who plays whom, each round's beginning, the offers on a clause that had rounds
once their round is over, extensions, the result and its certificate. A party also sees what is its
own: its playbook, commands, asks and figures, and the drafts that it was sent. What follows from
several playbooks, such as a clause's rule, a wish, a share or a kept term, is the operator's.

A tender's candidate sees its own negotiation with the awarding party, and nothing of a rival. The
awarding party also sees how many bid. The bids, and the floor that they raise, are the operator's.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal, Self, TypeVar

from msgspec.structs import replace

from comity_contracts.deal import Clause, Settings
from comity_contracts.ids import Ids
from comity_contracts.outcome import Result
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, Path, nearest_name, quoted
from comity_contracts.query import AskReason
from comity_engine.consent.documents import Preamble
from comity_engine.journal.reading import CommandOutline, DecisionOutline, Outline
from comity_engine.journal.story import Story
from comity_engine.negotiation.drafts import PointDraft
from comity_engine.negotiation.phases import StateMachine
from comity_engine.negotiation.resolution import Resolution
from comity_engine.negotiation.rounds import Round
from comity_engine.negotiation.tender import result_for
from comity_engine.points.clause import PointClause
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook, point_playbook
from comity_engine.views.approval import (
    DraftSight,
    Extension,
    PartyConsent,
    consents_of,
    drafts_seen,
    drafts_with,
    extensions_seen,
    follows_counters,
)
from comity_engine.views.conflict import owned_requirements
from comity_engine.views.own_satisfaction import own_figures, own_stake

T = TypeVar("T")

Answer = Literal["widened", "held", "silent", "open"]

_UNSEEN = CommandOutline("unseen")


@dataclass(slots=True)
class Move:
    """An ask, and what became of the offer."""

    round: int
    party: int
    offer: tuple[int, int]
    answer: Answer
    reason: AskReason | None


@dataclass(slots=True, repr=False)
class ClauseSight:
    """Each mapping is by party, and lacks the parties whose entry is sealed from the reader."""

    index: int
    clause: Clause
    line: PointClause
    blocked: bool
    had_rounds: bool
    preferences: dict[int, tuple[int, int]]
    """Each is the party's first offer, from the playbook that it joined with."""
    term: int | None = None
    moves: list[Move] = field(default_factory=list)
    stakes: dict[int, float] = field(default_factory=dict)
    satisfaction: dict[int, float] = field(default_factory=dict)

    def offers(self, after_round: float = inf) -> dict[int, tuple[int, int]]:
        later = {move.party: move.offer for move in self.moves if move.round <= after_round}
        return self.preferences | later


@dataclass(slots=True, repr=False)
class RequirementSight:
    party: int | None
    """Whose it is. Unset for a public one."""
    text: str
    binding_on: list[int]
    """The clauses on which the agreed term could not move by a step without breaking it."""


@dataclass(slots=True, repr=False)
class TenderSight:
    party: int
    """The one that has candidates."""
    candidate: str | None
    """The reader, if it is one."""
    bids: int | None
    """How many there were for the last award. Unset for a candidate, and until the end."""


@dataclass(slots=True, repr=False)
class Sight:
    """What one reader may see of a story."""

    reader: str | None
    id: str
    title: str | None
    description: str | None
    settings: Settings
    rules: int
    """Their version."""
    opened_at: int
    names: list[str]
    listed: list[int]
    all_joined: bool
    had_all_rounds: bool
    rounds: int
    result: Result | None
    playbooks: dict[int, PointPlaybook]
    """The latest: those that the last draft was resolved from, if there is one."""
    joined_with: dict[int, PointPlaybook]
    satisfaction: dict[int, float]
    clauses: list[ClauseSight]
    requirements: list[RequirementSight]
    drafts: list[DraftSight]
    """Those that the reader was sent."""
    agreed_draft: int | None
    """Its number, which the certificate makes public."""
    after_counters: bool
    """Whether the agreed terms follow a counter, or may do so for all that the reader knows."""
    extensions: list[Extension]
    consents: dict[str, PartyConsent]
    tender: TenderSight | None
    story: Story | None
    """All of it, for the operator alone."""


@dataclass(frozen=True, slots=True)
class Reader:
    party: str | None = None
    """As the deal spells it. Unset for the operator."""
    candidate: str | None = None
    """Which of that party's, in a tender."""

    @classmethod
    def named(cls, machine: StateMachine, name: str) -> Self | None:
        """A party or a candidate, however it is spelled. A party with candidates reads nothing."""
        parties, tender = machine.deal.parties, machine.tender
        if (party := parties.find(name)) is not None and not (tender and party == tender.party):
            return cls(parties.names[party])
        if tender and (index := Ids("candidate", tender.names).find(name)) is not None:
            return cls(parties.names[tender.party], tender.names[index])
        return None

    @classmethod
    def required(cls, machine: StateMachine, name: str, path: Path) -> Self:
        """The same, but it raises `BadInput` for any other name."""
        if reader := cls.named(machine, name):
            return reader
        if machine.deal.parties.find(name) is not None:
            raise _has_candidates(name, path)
        kind = "party or candidate" if machine.tender else "party"
        hint = nearest_name(name, reader_names(machine))
        raise BadInput.at(path, f"{quoted(name)} is not a known {kind}; {hint}")

    def sight(self, story: Story) -> Sight:
        machine, deal, outcome = story.machine, story.deal, story.outcome
        names = machine.deal.parties.names
        own = self._own({name: party for party, name in enumerate(names)}).values()
        joined, sent = self._joined(machine, own), drafts_with(machine, self.candidate)
        # A counter counts only once a draft has come of it.
        playbooks = {party: sent[-1].playbooks[party] for party in own} if sent else joined
        lost = outcome and self.candidate and result_for(self.candidate, outcome.model_dump())
        result = Result(**(lost or outcome.public())) if outcome else None
        resolution = story.resolution if result and result.terms else None
        # Answers are blind until their round is over, even if somebody withdraws.
        blind = None if machine.had_all_rounds else machine.round.number
        clauses, blocked = [], set(result.blocked if result else ())
        for index, moves in enumerate(_moves(story, blind)):
            # Offers reach the parties in queries, so they are public only where there were rounds.
            offering = machine.joined if moves else joined
            first = {party: book.positions[index].preference for party, book in offering.items()}
            clause, line = deal.clauses[index], machine.deal.clauses[index]
            seen = ClauseSight(index, clause, line, clause.id in blocked, bool(moves), first)
            for move in moves:
                if move.party in playbooks:
                    seen.moves.append(move)
                elif move.answer == "widened" and move.round != blind:
                    seen.moves.append(Move(move.round, move.party, move.offer, "widened", None))
            if resolution:
                seen.term = resolution.combination.points[index]
                for party in own:
                    figures = _figures(resolution, index, party)
                    seen.stakes[party], seen.satisfaction[party] = figures
                    if self.party is None:
                        seen.stakes[party] = resolution.contests[index].stakes[party] / 10_000
            clauses.append(seen)
        overall = resolution.combination.overall if resolution else []
        drafts = drafts_seen(story, own, self.candidate, by_operator=self.party is None)
        agreed_draft = len(machine.drafts) if resolution else 0
        after_counters = agreed_draft > 1 and (not drafts or follows_counters(machine))
        if agreed_draft and drafts:
            agreed_draft = drafts[-1].number
        # How far a tender has come would tell a candidate of its rivals.
        knows_of_award = self.candidate is None or bool(drafts or (outcome and not lost))
        return Sight(
            reader=self.party,
            id=story.id,
            title=deal.title,
            description=deal.description,
            settings=deal.settings,
            rules=machine.rules.version,
            opened_at=story.opened_at,
            names=list(names),
            listed=machine.deal.listed_parties,
            all_joined=bool(machine.playbooks or drafts) and knows_of_award,
            had_all_rounds=machine.had_all_rounds and knows_of_award,
            rounds=machine.round.number,
            result=result,
            playbooks=playbooks,
            joined_with=joined,
            satisfaction={party: overall[party] / 100 for party in own if overall},
            clauses=clauses,
            requirements=_requirements(machine.deal, playbooks, resolution),
            drafts=drafts,
            agreed_draft=agreed_draft or None,
            after_counters=after_counters,
            extensions=extensions_seen(
                story, self.candidate, with_drafts=bool(drafts), knows_of_award=knows_of_award
            ),
            consents={} if lost else consents_of(story),
            tender=self._tender(machine),
            story=story if self.party is None else None,
        )

    def entry(self, entry: Outline) -> Outline:
        """What the reader may see of one entry, for those that cannot afford the whole story."""
        if self.party is None:
            return entry
        command, decision = entry.command, entry.decision
        is_own = (command.party, command.candidate) == (self.party, self.candidate)
        if command.type == "open" and self.candidate is not None:
            own = {self.party: command.candidates[self.party][self.candidate]}
            command = replace(command, agents=command.agents | own, candidates={})
        elif not is_own and command.type not in ("open", "cancel", "extend"):
            command = _UNSEEN
        if decision and self.party in decision.asked and self.candidate in (None, decision.winner):
            decision = self._own_draft(decision)
        elif decision:
            asks = [ask for ask in decision.asks if ask.party == self.party]
            outcome = decision.outcome and self._own_outcome(decision.outcome)
            decision = DecisionOutline(decision.type, decision.round, asks, outcome)
        return replace(entry, command=command, decision=decision)

    def query(self, story: Story) -> dict[str, Any]:
        """The party's own, in the story's latest round."""
        party = story.machine.deal.parties.index(self.party or "", ("party",))
        [query] = story.machine.queries([party]).values()
        return query

    def draft(self, machine: StateMachine, preamble: Preamble) -> dict[str, Any]:
        """The latest one, ready for JSON, for a party that was sent it. Add its deadline."""
        deal, (*earlier, draft) = machine.deal, machine.drafts
        party = deal.parties.index(self.party or "", ("party",))
        assert party in draft.asked
        tender, more = machine.tender, machine.draft_number(party) - draft.number
        award: dict[str, Any] = {}
        if tender:
            assert self.candidate in (None, tender.winner)
            award = {"tender": True, "awards": party == tender.awarding, "winner": tender.winner}

        def own_terms(each: PointDraft) -> dict[str, Any]:
            figures = own_figures(deal, machine.rules, draft.playbooks[party], party, each.points)
            del figures["stakes"]
            return {"number": each.number + more, "terms": each.outcome.terms, **figures}

        return (
            own_terms(draft)
            | {
                "negotiation": machine.id,
                "metadata": preamble.metadata,
                "party": self.party,
                "proven": draft.outcome.proven,
                "previous": own_terms(earlier[-1]) if earlier else None,
                "repeats": draft.repeats and draft.repeats + more,
                "may_hold": draft.may_hold,
                "may_counter": draft.number < deal.settings.max_drafts,
                "document": preamble.document(machine, draft.outcome.terms),
            }
            | award
        )

    def _joined(self, machine: StateMachine, own: Collection[int]) -> dict[int, PointPlaybook]:
        tender = machine.tender
        if tender is None or self.party != machine.deal.parties.names[tender.party]:
            return {party: machine.joined[party] for party in own if party in machine.joined}
        if self.candidate not in tender.names:
            raise _has_candidates(str(self.party), ("party",))
        joined = tender.joined.get(str(self.candidate))
        return {tender.party: joined.playbook} if joined else {}

    def _tender(self, machine: StateMachine) -> TenderSight | None:
        if machine.tender is None:
            return None
        bids = machine.outcome.bids if machine.outcome and self.candidate is None else None
        return TenderSight(
            machine.tender.party, self.candidate, None if bids is None else len(bids)
        )

    def _own_draft(self, sent: DecisionOutline) -> DecisionOutline:
        more = sent.total - sent.number if sent.total and self.candidate is None else 0
        numbers = {"number": sent.number + more, "repeats": sent.repeats and sent.repeats + more}
        return replace(sent, asked=[self.party], total=None, **numbers)

    def _own_outcome(self, outcome: Mapping[str, Any]) -> dict[str, Any]:
        if self.candidate is not None and (told := result_for(self.candidate, outcome)):
            return told | {"satisfaction": {}}
        public = {name: outcome[name] for name in Result.model_fields if name in outcome}
        if self.candidate is None and "bids" in outcome:
            public["bids"] = len(outcome["bids"])
        return public | {"satisfaction": self._own(outcome["satisfaction"])}

    def _own(self, by_party: Mapping[str, T]) -> Mapping[str, T]:
        if self.party is None:
            return by_party
        return {self.party: by_party[self.party]} if self.party in by_party else {}


def reader_names(machine: StateMachine) -> list[str]:
    names, tender = machine.deal.parties.names, machine.tender
    return [names[tender.awarding], *tender.names] if tender else list(names)


def _has_candidates(party: str, path: Path) -> BadInput:
    return BadInput.at(path, f"{quoted(party)} has candidates; name one of them")


def own_stakes(deal: PointDeal, party: str, playbook: Playbook) -> dict[str, dict[str, float]]:
    """By clause and party, for a reader that has the party's join and cannot afford the story."""
    index, positions = deal.parties.index(party, ()), point_playbook(deal, playbook).positions
    by_clause = zip(deal.clauses, positions, strict=True)
    return {clause.id: {party: own_stake(clause, own, index)} for clause, own in by_clause}


def _figures(resolution: Resolution, clause: int, party: int) -> tuple[float, float]:
    """What a party is told: its stake in a clause, and its satisfaction with the term."""
    contest = resolution.contests[clause]
    satisfaction = resolution.combination.with_clause(clause, party) / 100
    return own_stake(contest.clause, contest.positions[party], party), satisfaction


def _requirements(
    deal: PointDeal, playbooks: Mapping[int, PointPlaybook], resolution: Resolution | None
) -> list[RequirementSight]:
    """What binds follows from the terms and the owner's own limits, so it tells of nobody else."""
    seen = []
    for party, requirement in owned_requirements(deal, playbooks):
        binding_on = [
            clause
            for clause in requirement.clauses
            if resolution
            and requirement.binds(
                resolution.combination.points,
                clause,
                deal.clauses[clause],
                None if party is None else playbooks[party].positions[clause].acceptable,
            )
        ]
        seen.append(RequirementSight(party, requirement.text, binding_on))
    return seen


def _moves(story: Story, blind: int | None) -> list[list[Move]]:
    """By clause, and then by round and party."""
    by_clause: list[list[Move]] = [[] for _ in story.deal.clauses]
    offers: dict[tuple[int, int], tuple[int, int]] = {}
    for round in (step.decision for step in story.steps if isinstance(step.decision, Round)):
        for party, asks in sorted(round.asks.items()):
            answered, positions = round.answers.get(party), story.machine.joined[party].positions
            for ask in asks:
                before = offers.get((ask.clause, party)) or positions[ask.clause].preference
                after = offers[ask.clause, party] = (answered or {}).get(ask.clause, before)
                answer: Answer = "held" if after == before else "widened"
                if answered is None:
                    answer = "open" if round.number == blind else "silent"
                by_clause[ask.clause].append(Move(round.number, party, after, answer, ask.reason))
    return by_clause
