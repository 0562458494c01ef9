"""One open negotiation as the coordinator stores it.

The store holds its opening and then each accepted command, with the hash of the entry that it led
to, so what a round writes is as small as the round. The state machine is worked out from those only
when it is next needed, which keeps a restart quick, and every hash is checked on the way.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from hmac import compare_digest
from typing import Literal

from msgspec import Raw, Struct
from msgspec.json import Decoder, decode, encode

from comity.coordinator.memory import deal_bytes, resting_bytes, step_bytes, trimmed
from comity.coordinator.worded_deals import stored_deal
from comity.errors import BadInput, ComityError
from comity.processor.store import Store
from comity_contracts.names import is_guest
from comity_engine import (
    Chain,
    Diverged,
    Journal,
    Preamble,
    RawEntry,
    StateMachine,
    Tender,
    read_deal,
    require_known_rules,
)

_HANDBACK_MS = 86_400_000
"""How long a negotiation keeps its place for a handback, so that a lost one blocks no other."""


WaitsFor = Literal["parties", "coordinator", "draft", "resolver"]


_CANDIDATE = "\0"


def seat_of(party: str, candidate: str | None) -> str:
    """A *seat* is whoever has a ticket: a party, or in a tender one of a party's candidates."""
    return party if candidate is None else _CANDIDATE + candidate


class OpeningRecord(Struct, omit_defaults=True):
    """What is fixed at the opening."""

    negotiation: str
    opening: str
    fingerprint: str
    opened_at: int
    deal: Raw
    """Without its wording, which the rules never read."""
    agents: dict[str, str]
    tickets: dict[str, str]
    """By seat."""
    metadata: dict[str, str]
    traceparent: str | None
    playbook_budget_bytes: int
    rules: int = 1
    worded_deal: str | None = None
    """Its digest. State of version 1 kept no wording, so those negotiations can have no drafts."""
    candidates: dict[str, dict[str, str]] = {}

    def players(self) -> dict[str, str]:
        """By seat, its agent."""
        if not self.candidates:
            return self.agents
        [(party, by_name)] = self.candidates.items()
        return self.agents | {seat_of(party, name): agent for name, agent in by_name.items()}

    def role_of(self, seat: str) -> tuple[str, str | None]:
        """Its party, and which candidate it is."""
        if seat in self.agents:
            return seat, None
        return next(iter(self.candidates)), seat.removeprefix(_CANDIDATE)


class StoredStep(Struct, omit_defaults=True):
    """Where things stood after a journal entry. The first holds the opening as its command.

    Each default is what holds for state of version 1, which lacks the field.
    """

    command: Raw
    head: str
    at: int
    round: int
    deadline: int
    journal_version: int = 1
    waits_for: WaitsFor = "parties"
    """The resolver gives a `draft` too, but then the negotiation goes on."""
    absent_ms: int = 0
    """How long the partition had been out of service when this wait began."""
    draft: int = 0
    """How many have been sent."""


class _Command(Struct):
    type: str
    party: str = ""
    candidate: str | None = None
    playbook: Raw = Raw()


@dataclass(slots=True)
class SentAgain:
    """How often a party has been sent what it now owes an answer to. It is not stored."""

    reminders: int = 0
    not_before: int = 0
    refusals: int = 0


_read_step = Decoder(StoredStep).decode
_read_opening = Decoder(OpeningRecord).decode
_read_command = Decoder(_Command).decode
_command_type = re.compile(rb'{"command":{"type":"(\w+)"').match
"""Of a stored step, without parsing it."""


class RestoreDiffers(ComityError):
    """This release does not decide a stored step as the journal has it."""


class OpenNegotiation:
    __slots__ = (
        *("_journal", "_rests", "_store", "deadline", "held_bytes", "key", "last", "length"),
        *("put_off_ms", "record", "sent_again"),
    )

    def __init__(self, store: Store, record: OpeningRecord, journal: Journal | None) -> None:
        self._store, self.record, self._journal = store, record, journal
        self.key = record.negotiation.encode()
        self.length = 0
        candidates = sum(map(len, record.candidates.values()))
        self._rests = not candidates and any(map(is_guest, record.agents.values()))
        """People take days, so its state machine is worked out for each step, and not kept.
        In a tender that would read every earlier join again for each."""
        deal = record.deal
        self.held_bytes = resting_bytes(deal) if self._rests else deal_bytes(deal, candidates)
        self.last: StoredStep
        self.deadline: int | None = None
        """Less all the time that the partition was out of service. Unset until what it waits for
        is on the bus."""
        self.put_off_ms = 0
        """The part of the deadline that is a wait for a gateway."""
        self.sent_again: defaultdict[str, SentAgain] | None = None

    @classmethod
    def all_in(cls, store: Store) -> Iterator["OpenNegotiation"]:
        """Raises `NewerVersion` if one has rules that this release lacks."""
        for key, value in store.items():
            if key.startswith(b"0:"):
                each = cls(store, _read_opening(_read_step(value).command), None)
                require_known_rules(each.record.rules)
                while later := store.get(each._key(each.length)):
                    value = later
                    each._count(value)
                each.last = _read_step(value)
                each.deadline = each.last.deadline - each.last.absent_ms
                yield each

    @property
    def is_handed_over(self) -> bool:
        return self.last.waits_for == "resolver"

    @property
    def journal(self) -> Journal:
        self._journal = self._journal or self._restore()
        return self._journal

    @property
    def worded_deal(self) -> bytes:
        assert self.record.worded_deal
        return stored_deal(self._store, self.record.worded_deal)

    def preamble(self) -> Preamble:
        record, deal = self.record, decode(self.worded_deal)
        played = record.agents, record.candidates
        return Preamble(record.negotiation, record.opening, record.metadata, deal, *played)

    def waiting_seats(self) -> list[str]:
        machine = self.journal.machine
        names = machine.deal.parties.names
        return [seat_of(names[party], candidate) for party, candidate in machine.waiting_seats()]

    def rest(self) -> None:
        """After whatever used its `journal`."""
        if self._rests:
            self._journal = None

    def sent_again_to(self, seat: str) -> SentAgain:
        self.sent_again = self.sent_again or defaultdict(SentAgain)
        return self.sent_again[seat]

    def holder_of(self, ticket: str) -> str | None:
        """The seat that a ticket was issued to."""
        shown, tickets = ticket.encode(), self.record.tickets
        return next((p for p in tickets if compare_digest(shown, tickets[p].encode())), None)

    def stored_chain(self) -> Chain:
        """The journal's end as of the last step that was kept."""
        last = self.last
        return Chain(self.record.negotiation, last.journal_version, self.length, last.head, last.at)

    def keep(self, command: Raw, absent_ms: int) -> None:
        """Stores the step that the journal has just taken."""
        machine, chain = self.journal.machine, self.journal.chain
        deadline = chain.at + _HANDBACK_MS if machine.end else machine.deadline
        self.last = StoredStep(
            *(command, chain.head, chain.at, machine.round.number, deadline, chain.version),
            *(_waits_for(machine), absent_ms, machine.draft_number()),
        )
        self._store.put(self._key(self.length), stored := trimmed(encode(self.last)))
        self.last.command = Raw()  # the store has it
        self._count(stored)
        if self.is_handed_over:
            self._journal = None

    def joined_with(self, *unstored: Raw) -> dict[str, Raw]:
        """By seat, the playbook of its join, which may be `unstored` yet."""
        commands = map(_read_command, [*(step.command for step in self._steps(1)), *unstored])
        return {seat_of(c.party, c.candidate): c.playbook for c in commands if c.type == "join"}

    def drop(self) -> None:
        for number in range(self.length):
            self._store.put(self._key(number), None)

    def _count(self, stored: bytes) -> None:
        command = None if self._rests else _command_type(stored)
        self.held_bytes += step_bytes(len(stored), command[1].decode() if command else "")
        self.length += 1

    def _restore(self) -> Journal:
        record, steps = self.record, self._steps(0)
        id, first = record.negotiation, next(steps)
        chain = Chain(id, first.journal_version, 1, first.head, first.at)
        try:
            _, deal = read_deal(bytes(record.deal))
            machine = StateMachine(
                id, deal, first.at, record.rules, Tender.of(deal, record.candidates)
            )
            journal = Journal(machine, chain, trusts_resolver=True)
            for step in steps:
                journal.apply(
                    RawEntry(
                        version=step.journal_version,
                        negotiation=id,
                        number=chain.length,
                        previous=chain.head,
                        at=step.at,
                        hash=step.head,
                        command=step.command,
                    )
                )
        except (BadInput, Diverged):
            raise RestoreDiffers from None
        return journal

    def _steps(self, start: int) -> Iterator[StoredStep]:
        for number in range(start, self.length):
            yield _read_step(self._store.get(self._key(number)) or b"")

    def _key(self, number: int) -> bytes:
        return b"%d:%b" % (number, self.key)


def _waits_for(machine: StateMachine) -> WaitsFor:
    if machine.end:
        return "draft" if machine.wants_draft else "resolver"
    return "coordinator" if machine.delegated else "parties"
