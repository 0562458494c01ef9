"""One open negotiation as the coordinator keeps it.

The store holds its charter and then each accepted command, so what a round writes is as small as
the round. The engine's state is worked out from those only when it is next needed, which keeps a
restart quick.
"""

from collections.abc import Iterator
from hmac import compare_digest
from math import ceil

import msgspec
from msgspec import Raw
from pydantic import TypeAdapter

from comity.processor.store import Store
from comity_contracts.deal import Deal
from comity_contracts.journal import BargainingCommand
from comity_contracts.model import validate
from comity_engine.journal.chain import Chain
from comity_engine.negotiation.commands import point_command
from comity_engine.negotiation.phases import Negotiation
from comity_engine.points.deal import point_deal


class OpeningRecord(msgspec.Struct):
    """What is fixed at the opening."""

    negotiation: str
    opening: str
    fingerprint: str
    opened_at: int
    deal: Raw
    """Without its wording, which the rules never read."""
    agents: dict[str, str]
    tickets: dict[str, str]
    metadata: dict[str, str]
    traceparent: str | None
    playbook_budget_bytes: int


class Entry(msgspec.Struct):
    """Where things stood after a journal entry. The first holds the charter as its command."""

    command: Raw
    head: str
    at: int
    round: int
    deadline: int


class _Joined(msgspec.Struct):
    party: str
    playbook: Raw


_read_entry = msgspec.json.Decoder(Entry).decode
_read_charter = msgspec.json.Decoder(OpeningRecord).decode
_read_joined = msgspec.json.Decoder(_Joined).decode
_read_command: TypeAdapter[BargainingCommand] = TypeAdapter(BargainingCommand)


def timeout_ms(negotiation: Negotiation) -> int:
    """How long the wait that has just begun may last."""
    settings = negotiation.deal.settings
    return ceil(1000 * (settings.round_timeout if negotiation.round else settings.join_timeout))


class Case:
    __slots__ = ("_negotiation", "_store", "charter", "deadline", "key", "last", "length")

    def __init__(
        self, store: Store, charter: OpeningRecord, negotiation: Negotiation | None
    ) -> None:
        self._store, self.charter, self._negotiation = store, charter, negotiation
        self.key = charter.negotiation.encode()
        self.length = 0
        self.last: Entry
        self.deadline = 0

    @classmethod
    def all_in(cls, store: Store) -> Iterator["Case"]:
        for key, value in store.items():
            if key.startswith(b"0:"):
                case = cls(store, _read_charter(_read_entry(value).command), None)
                while later := store.get(case._key(case.length)):
                    value = later
                    case.length += 1
                case.last = _read_entry(value)
                case.deadline = case.last.deadline
                yield case

    @property
    def negotiation(self) -> Negotiation:
        if self._negotiation is None:
            deal = point_deal(validate(Deal, msgspec.json.decode(self.charter.deal)))
            negotiation = Negotiation(deal)
            for command in self._commands():
                negotiation.step(point_command(deal, _read_command.validate_json(bytes(command))))
            self._negotiation = negotiation
        return self._negotiation

    def holder_of(self, ticket: str) -> str | None:
        """The party that a ticket was issued to."""
        shown, tickets = ticket.encode(), self.charter.tickets
        return next((p for p in tickets if compare_digest(shown, tickets[p].encode())), None)

    def chain(self) -> Chain:
        """The journal's head, to be moved on without touching the case."""
        return Chain(self.charter.negotiation, self.length, self.last.head, self.last.at)

    def keep(self, entry: Entry) -> None:
        self._store.put(self._key(self.length), msgspec.json.encode(entry))
        self.last = entry
        self.length += 1

    def playbooks(self, latest: Raw) -> dict[str, Raw]:
        """As they were written at the joins, which are the first commands of all."""
        commands = self._commands()
        joins = [_read_joined(next(commands, latest)) for _ in self.charter.agents]
        return {join.party: join.playbook for join in joins}

    def drop(self) -> None:
        for number in range(self.length):
            self._store.put(self._key(number), None)

    def _commands(self) -> Iterator[Raw]:
        for number in range(1, self.length):
            yield _read_entry(self._store.get(self._key(number)) or b"").command

    def _key(self, number: int) -> bytes:
        return b"%d:%b" % (number, self.key)
