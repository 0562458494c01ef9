"""A state machine together with its journal: taking a step writes an entry, and the reverse.

`apply` takes a recorded step again, and writes its entry again from what the rules decide. The two
must have the same hash, which checks the entry's number, link, time and decision at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Raw
from msgspec.json import encode

from comity_contracts.commands import AcceptDraft, Join
from comity_contracts.journal import Command, Deadline, Proposed
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, ComityError
from comity_engine.journal.reading import RawEntry, read_command, read_result
from comity_engine.journal.writing import Chain, command_data
from comity_engine.negotiation.commands import (
    PointCommand,
    PointDrafted,
    PointResolve,
    point_command,
)
from comity_engine.negotiation.outcome import failed
from comity_engine.negotiation.phases import Decision, StateMachine


@dataclass(slots=True)
class Step:
    at: int
    command: PointCommand
    decision: Decision | None


class Written(NamedTuple):
    line: bytes
    command: Raw
    decided: bool


class Diverged(ComityError):
    """An entry is not the `line` that the rules give."""

    def __init__(self, line: bytes) -> None:
        super().__init__("is not what the rules decide from the entries before it")
        self.line = line


@dataclass(slots=True)
class Journal:
    machine: StateMachine
    chain: Chain
    trusts_resolver: bool = False
    """Whether a draft's terms are taken as recorded, since a search for them may be long."""

    def write(self, command: Command, at: int) -> Written:
        """Raises `BadInput`, and changes nothing, if the command is refused."""
        playbook = command.playbook if isinstance(command, Join) else None
        return self._write(point_command(self.machine.deal, command), at, playbook)

    def write_delegated_answer(self, at: int) -> Written:
        return self._write(self.machine.built_in_answer(self.machine.delegated[0]), at)

    def _write(self, command: PointCommand, at: int, playbook: Playbook | None = None) -> Written:
        data = command_data(self.machine.deal, command, playbook)
        decision, written = self.machine.step(command, at), Raw(encode(data))
        self.chain.make_room_for(data["type"], data)
        line = self.chain.step(at, written, self.machine.deal, decision)
        return Written(line, written, decision is not None)

    def apply(
        self, entry: RawEntry, check_signature: Callable[[AcceptDraft], None] | None = None
    ) -> Step:
        """For any entry but the first. Raises `BadInput` or `Diverged`."""
        machine, recorded = self.machine, read_command(entry)
        command, written = point_command(machine.deal, recorded), entry.command
        # No party is the source of these three, so they are worked out again too.
        if isinstance(command, PointResolve):
            command.recorded = read_result(entry.decision)
            written = Raw(encode(command_data(machine.deal, command)))
        elif isinstance(command, PointDrafted) and not self.trusts_resolver:
            if command.failure is None:
                command = machine.next_terms(read_result(entry.command))
            else:
                command.outcome = failed(machine.id, machine.round.number)
            written = Raw(encode(command_data(machine.deal, command)))
        elif isinstance(recorded, Proposed) and recorded.strategy == "built_in":
            if (party := machine.deal.parties.index(recorded.party, ())) not in machine.delegated:
                raise BadInput.at(("strategy",), "the coordinator owes no answer for this party")
            command = machine.built_in_answer(party)
            written = Raw(encode(command_data(machine.deal, command)))
        elif isinstance(command, Deadline) and entry.at < machine.deadline:
            raise BadInput.at(("at",), f"the deadline is not due until {machine.deadline}")
        elif check_signature and recorded.type == "accept":
            check_signature(recorded)
        decision = machine.step(command, entry.at)
        self.chain.make_room_for(recorded.type, recorded.model_fields_set)
        line = self.chain.step(entry.at, written, machine.deal, decision)
        if self.chain.head != entry.hash:
            raise Diverged(line)
        return Step(entry.at, command, decision)
