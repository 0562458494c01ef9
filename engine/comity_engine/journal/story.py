"""A whole negotiation, remembered step by step, for explaining it and for writing its log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from comity_contracts.deal import Deal
from comity_contracts.outcome import Outcome
from comity_engine.journal.chain import Chain, decision_data
from comity_engine.negotiation.commands import command_data
from comity_engine.negotiation.outcome import no_deal, resolved
from comity_engine.negotiation.phases import (
    Decision,
    End,
    Negotiation,
    PointCommand,
    PointProposal,
    Round,
)
from comity_engine.negotiation.resolution import Resolution, resolve
from comity_engine.points.deal import PointDeal
from comity_engine.rules.concession import PointAsk


@dataclass(slots=True)
class Step:
    at: int
    command: PointCommand
    decision: Decision | None


@dataclass(slots=True)
class Concession:
    """An ask and what came of it."""

    round: int
    ask: PointAsk
    before: tuple[int, int]
    after: tuple[int, int]
    answered: bool


class Story:
    def __init__(self, id: str, deal: Deal, points: PointDeal, opened_at: int = 0) -> None:
        self.id, self.deal, self.opened_at = id, deal, opened_at
        self.agents: Mapping[str, str] = {}
        """Who played each party. Empty in process."""
        self.metadata: Mapping[str, str] = {}
        self.negotiation = Negotiation(points)
        self.steps: list[Step] = []
        self.resolution: Resolution | None = None
        self.outcome: Outcome | None = None
        self.failure: str | None = None
        """Why the resolver could not decide or publish, if so."""
        self.journal_hash: str | None = None
        """Of the last entry so far, if the story was read from a journal."""
        self.recorded_lines: list[bytes] | None = None
        """The journal that the story was read from, if its reader was asked to keep it."""
        self._waiting_since = opened_at

    @property
    def at(self) -> int:
        """When the latest step was taken."""
        return self.steps[-1].at if self.steps else self.opened_at

    @property
    def due(self) -> int:
        """When the time to join, or to answer in this round, runs out."""
        settings = self.deal.settings
        seconds = settings.round_timeout if self.negotiation.round else settings.join_timeout
        return self._waiting_since + int(seconds * 1000)

    def step(self, command: PointCommand, at: int = 0) -> Decision | None:
        """Times never run backward, even if the clock does."""
        decision = self.negotiation.step(command)
        at = max(at, self.at)
        self.steps.append(Step(at, command, decision))
        if decision:
            self._waiting_since = at
        return decision

    def close(self, failure: str | None = None) -> Outcome:
        """Does the resolver's part, once bargaining has ended, or records its `failure`."""
        negotiation, end = self.negotiation, self.negotiation.end
        assert end is not None
        if failure:
            self.failure, end = failure, End(end.rounds, "failed")
        if end.reason:
            self.outcome = no_deal(self.id, end)
        else:
            common = [offers.common for offers in negotiation.offers]
            self.resolution = resolve(negotiation.deal, negotiation.playbooks, common)
            self.outcome = resolved(self.id, negotiation.deal, end.rounds, self.resolution)
        return self.outcome

    def concessions(self) -> list[Concession]:
        """Every ask, by round, clause and party."""
        proposals = {
            (step.command.round, step.command.party): step.command.offers
            for step in self.steps
            if isinstance(step.command, PointProposal)
        }
        offers: dict[tuple[int, int], tuple[int, int]] = {}
        told = []
        for begun in (step.decision for step in self.steps if isinstance(step.decision, Round)):
            for ask in _by_clause(list(begun.asks.values())):
                prefer = self.negotiation.playbooks[ask.party].positions[ask.clause].prefer
                before = offers.get((ask.clause, ask.party), (prefer, prefer))
                answer = proposals.get((begun.number, ask.party))
                after = offers[ask.clause, ask.party] = (answer or {}).get(ask.clause, before)
                told.append(Concession(begun.number, ask, before, after, answer is not None))
        return told

    def journal(self, salt: str) -> Iterator[bytes]:
        """The lines that the services would have written."""
        chain, points = Chain(self.id), self.negotiation.deal
        yield chain.open(self.opened_at, salt, self.deal.as_data(), self.agents, self.metadata)
        for step in self.steps:
            command = command_data(points, step.command)
            yield chain.append(step.at, command, decision_data(points, step.decision))
        if self.outcome:
            yield chain.close(self.outcome, self.failure)


def _by_clause(asks_of_parties: Sequence[list[PointAsk]]) -> list[PointAsk]:
    asks = [ask for asks in asks_of_parties for ask in asks]
    return sorted(asks, key=lambda ask: (ask.clause, ask.party))
