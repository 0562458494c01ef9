"""A whole negotiation, remembered step by step: played in this process, or read from a journal."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Self

from comity_contracts.certificate import Certificate
from comity_contracts.commands import AcceptDraft
from comity_contracts.deal import Deal
from comity_contracts.journal import Command, Opened
from comity_contracts.model import validate
from comity_contracts.names import require_negotiation_id
from comity_contracts.outcome import Outcome
from comity_contracts.playbook import Playbook
from comity_contracts.problems import inside
from comity_engine.consent.documents import Preamble, certificate_of, check_signature
from comity_engine.journal.history import history_of
from comity_engine.journal.journal import Diverged, Journal, Step
from comity_engine.journal.reading import RawEntry, json_value, read_opening
from comity_engine.journal.writing import Chain, command_data, entry_hash, opening_id
from comity_engine.negotiation.commands import PointCommand, PointJoin, point_command
from comity_engine.negotiation.phases import Decision, StateMachine
from comity_engine.negotiation.resolution import Resolution
from comity_engine.negotiation.tender import Tender
from comity_engine.points.deal import PointDeal, point_deal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.rules.versions import require_known_rules

DealReader = Callable[[bytes], tuple[Deal, PointDeal]]


def read_deal(text: bytes) -> tuple[Deal, PointDeal]:
    """Raises `BadInput`. Most journals repeat a few deals, so it pays to put a cache before it."""
    with inside("deal"):
        deal = validate(Deal, json_value(text))
        return deal, point_deal(deal)


class Story:
    def __init__(self, deal: Deal, machine: StateMachine) -> None:
        self.id, self.deal, self.machine, self.opened_at = machine.id, deal, machine, machine.at
        self.agents: Mapping[str, str] = {}
        """Who played each party. Empty in process."""
        self.metadata: Mapping[str, str] = {}
        self.candidates: Mapping[str, Mapping[str, str]] = {}
        """In a tender, by party and name, who played each. In process each plays itself."""
        self.opener: str | None = None
        self.opening = ""
        """What tells it from any other of its id. In process, it is set by `fix_opening`."""
        self.steps: list[Step] = []
        self.chain = Chain(self.id)
        """It moves only if the story is read from a journal."""
        self.recorded_lines: list[bytes] | None = None
        """That journal, if its reader keeps it."""
        self._journal = Journal(machine, self.chain)
        self._playbooks: dict[tuple[int, str | None], Playbook] = {}
        self._salt = ""

    def __repr__(self) -> str:
        return f"Story(id={self.id!r}, phase={self.machine.phase!r}, steps={len(self.steps)})"

    @property
    def outcome(self) -> Outcome | None:
        return self.machine.outcome

    @property
    def resolution(self) -> Resolution | None:
        return self.machine.resolution

    @cached_property
    def preamble(self) -> Preamble:
        assert self.opening
        return Preamble(
            self.id, self.opening, self.metadata, self.deal.as_data(), self.agents, self.candidates
        )

    def certificate(self) -> Certificate | None:
        """`None` unless it has ended in a deal."""
        terms = self.outcome and self.outcome.terms
        return certificate_of(self.preamble, self.machine, terms) if terms else None

    @classmethod
    def opened_by(cls, entry: RawEntry, deals: DealReader = read_deal) -> Self:
        """From a journal's first entry. Raises `BadInput`, `Diverged` or `NewerVersion`."""
        data, deal_text = read_opening(entry)
        require_known_rules(data.get("rules"))  # first, as later rules may have other deals
        deal, points = deals(deal_text)
        opened = validate(Opened, data | {"deal": deal})
        id = require_negotiation_id(entry.negotiation, "negotiation")
        tender = Tender.of(points, opened.candidates)
        story = cls(deal, StateMachine(id, points, entry.at, opened.rules, tender))
        story.candidates = opened.candidates
        story.agents, story.metadata = opened.agents, opened.metadata
        story.opener, story.opening = opened.opener, opening_id(entry.hash)
        story.chain.version = entry.version
        story.chain.make_room_for("open", data)
        line = story.chain.append(entry.at, entry.command)
        if story.chain.head != entry.hash:
            raise Diverged(line)
        return story

    def apply(self, entry: RawEntry) -> None:
        """Takes the step of the journal's next entry. Raises `BadInput` or `Diverged`."""
        self.steps.append(self._journal.apply(entry, self._check_signature))
        if self.machine.outcome:
            self._set_history(self.machine.outcome)

    def step(self, command: PointCommand, at: int = 0) -> Decision | None:
        decision = self.machine.step(command, at)
        self.steps.append(Step(self.machine.at, command, decision))
        if self.machine.outcome:
            self._set_history(self.machine.outcome)
        return decision

    def _check_signature(self, accept: AcceptDraft) -> None:
        check_signature(self.preamble, self.machine, accept)

    def _set_history(self, outcome: Outcome) -> None:
        """Without the last step, which holds the outcome: a cycle would be freed late."""
        machine = self.machine
        outcome.set_history(
            partial(history_of, machine.deal, machine.joined, self.steps[:-1], machine.tender)
        )

    def take(self, command: Command, at: int = 0) -> Decision | None:
        return self.step(point_command(self.machine.deal, command), at)

    def answer_delegated(self, at: int) -> None:
        """Until the rounds are over, or wait for a party with a strategy of its own."""
        while self.machine.delegated:
            self.step(self.machine.built_in_answer(self.machine.delegated[0]), at)

    def join(
        self,
        party: int,
        playbook: Playbook,
        points: PointPlaybook,
        delegates: bool,
        approval: bool | None = None,
        candidate: str | None = None,
    ) -> None:
        self._playbooks[party, candidate] = playbook
        self.step(PointJoin(party, points, delegates, approval, candidate))

    def fix_opening(self, salt: str) -> None:
        """For a story in process, whose documents must name the first entry of its journal."""
        if not self.opening:
            self._salt, self.opening = salt, opening_id(entry_hash(next(self.journal(salt))))

    def journal(self, salt: str) -> Iterator[bytes]:
        """Of a story that was played in process, the lines that the services would have written."""
        chain, machine, deal = Chain(self.id), self.machine, self.deal.as_data()
        rules, salt = machine.rules.version, self._salt or salt
        yield chain.open(
            self.opened_at,
            salt,
            rules,
            deal,
            self.agents,
            self.metadata,
            candidates=self.candidates,
        )
        for step in self.steps:
            command = step.command
            playbook = (
                self._playbooks[command.party, command.candidate]
                if isinstance(command, PointJoin)
                else None
            )
            data = command_data(machine.deal, command, playbook)
            yield chain.step(step.at, data, machine.deal, step.decision)
