"""From journal entries to the index. Which events each reader gets is decided here.

It runs no rule, and its result follows from the journal alone, so every instance has the same.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from hashlib import sha256
from math import ceil
from typing import Annotated, Any

from msgspec import DecodeError, Meta, Struct
from msgspec.json import Decoder, encode

from comity.bus.records import Incoming
from comity.gateway.core.index import OPERATOR, Index
from comity.runtime.logs import get_logger
from comity_contracts.model import VERSION
from comity_engine.journal.chain import entry_hash

log = get_logger("comity.gateway")

_TITLE_CHARACTERS = 200


class _Timeouts(Struct):
    join_timeout: Decimal
    round_timeout: Decimal


class _Deal(Struct):
    settings: _Timeouts
    title: str | None = None


class _Command(Struct):
    type: str
    party: str = ""
    playbook: Any = None
    deal: _Deal | None = None
    agents: dict[str, str] = {}
    metadata: dict[str, str] = {}


class _Ask(Struct):
    party: str


class _Outcome(Struct):
    status: str
    reason: str | None = None


class _Decision(Struct):
    type: str
    round: int = 0
    asks: list[_Ask] = []
    outcome: _Outcome | None = None


class _Entry(Struct):
    version: Annotated[int, Meta(le=VERSION)]
    negotiation: str
    number: int
    at: int
    command: _Command
    decision: _Decision | None


_read_entry = Decoder(_Entry).decode


def playbook_digest(data: object) -> str:
    """Equal for playbooks that say the same. `data` is from `Playbook.as_data`."""
    return sha256(encode(data, order="sorted")).hexdigest()[:32]


@dataclass(slots=True)
class _Open:
    serial: int
    opening: str
    partition: int
    agents: dict[str, str]
    round_timeout: Decimal
    round: int = 0
    told: Counter[str] = field(default_factory=Counter)
    """How many events each reader has had."""


class Indexer:
    """Its memory holds the open negotiations only."""

    def __init__(self, index: Index) -> None:
        self._index, self._run = index, index.db.execute
        self._open: dict[str, _Open] = {}
        self._counts: dict[tuple[str, int], int] = {}
        self._events: list[tuple[object, ...]] = []

    def take(self, records: Iterable[Incoming]) -> tuple[set[str], set[str]]:
        """Gives the openings and the readers for which something changed."""
        self._counts, self._events = {}, []
        with self._index.db as db:
            openings = {case.opening for case in map(self._take, records) if case}
            db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", self._events)
        return openings, {reader for reader, _ in self._counts}

    def _take(self, record: Incoming) -> _Open | None:
        line = record.value or b""
        try:
            entry = _read_entry(line)
            case = self._open.get(entry.negotiation)
            if entry.number == 0 and not (case and case.opening == _opening_of(line)):
                case = self._begin(entry, line, record.partition)
        except (DecodeError, UnicodeDecodeError):
            case = None
        if case is None or entry.number != case.told[OPERATOR]:
            place = f"{record.topic}:{record.partition}:{record.offset}"
            log.error("passed over a record that continues no journal", place=place)
            return None
        self._run("INSERT INTO entries VALUES (?, ?, ?)", (case.serial, entry.number, line))
        self._tell(case, OPERATOR, "entry", entry)
        if agent := case.agents.get(entry.command.party):
            self._command(case, agent, entry)
        if entry.decision:
            self._decision(case, entry.decision, entry)
        return case

    def _begin(self, entry: _Entry, line: bytes, partition: int) -> _Open | None:
        deal, agents, metadata = entry.command.deal, entry.command.agents, entry.command.metadata
        if deal is None:
            return None
        opening, deadline = _opening_of(line), _after(entry, deal.settings.join_timeout)
        title = deal.title and deal.title[:_TITLE_CHARACTERS]
        serial = self._run(
            """INSERT INTO negotiations (id, opening, title, agents, metadata, deadline)
            VALUES (?, ?, ?, ?, ?, ?)""",
            (entry.negotiation, opening, title, encode(agents), encode(metadata), deadline),
        ).lastrowid
        assert serial is not None
        case = _Open(serial, opening, partition, agents, deal.settings.round_timeout)
        self._open[entry.negotiation] = case
        for party, reader in (None, OPERATOR), *agents.items():
            self._run(
                """INSERT INTO seats (serial, reader, opened_at, opening, party, owes)
                VALUES (?, ?, ?, ?, ?, ?)""",
                (serial, reader, entry.at, opening, party, party and "join"),
            )
            for note in metadata.items():
                values = reader, *note, entry.at, opening, serial
                self._run("INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?, ?)", values)
            if party:
                self._tell(case, reader, "opened", entry, deadline)
        return case

    def _command(self, case: _Open, agent: str, entry: _Entry) -> None:
        """Only its sender hears of a command."""
        command, seat = entry.command, (case.serial, agent)
        update = "UPDATE seats SET owes = NULL{} WHERE serial = ? AND reader = ?".format
        if command.type == "join":
            digest = playbook_digest(command.playbook)
            self._run(update(", joined = ?, playbook = ?"), (entry.number, digest, *seat))
            self._tell(case, agent, "joined", entry)
        elif command.type == "propose":
            self._run(update(""), seat)
            self._tell(case, agent, "proposed", entry)
        else:
            self._run(update(", left_by = ?"), (command.type, *seat))

    def _decision(self, case: _Open, decision: _Decision, entry: _Entry) -> None:
        phase, reason, deadline = "resolving", None, None
        self._run("UPDATE seats SET owes = NULL WHERE serial = ? AND owes NOTNULL", (case.serial,))
        if decision.type == "round":
            phase, deadline = "rounds", _after(entry, case.round_timeout)
            case.round, asked = decision.round, {ask.party for ask in decision.asks}
            for party, agent in case.agents.items():
                self._tell(case, agent, "query" if party in asked else "round", entry, deadline)
                if party in asked:
                    query = "UPDATE seats SET owes = 'proposal' WHERE serial = ? AND reader = ?"
                    self._run(query, (case.serial, agent))
        elif outcome := decision.outcome:
            phase, reason = "closed", outcome.reason
            self._run("UPDATE seats SET status = ? WHERE serial = ?", (outcome.status, case.serial))
            for agent in case.agents.values():
                self._tell(case, agent, "closed", entry)
            del self._open[entry.negotiation]
        self._run(
            """UPDATE negotiations SET phase = ?, reason = ?, round = ?, decided = ?, deadline = ?
            WHERE serial = ?""",
            (phase, reason, case.round, entry.number, deadline, case.serial),
        )

    def _tell(
        self, case: _Open, reader: str, type: str, entry: _Entry, deadline: int | None = None
    ) -> None:
        feed = reader, case.partition
        place = self._counts[feed] = 1 + (self._counts.get(feed) or self._index.event_count(*feed))
        where = case.serial, reader, case.told[reader], case.partition, place
        self._events.append((*where, type, entry.number, entry.at, case.round, deadline))
        case.told[reader] += 1


def _opening_of(line: bytes) -> str:
    """As the coordinator names it in receipts, agreements and the ids of events."""
    return entry_hash(line)[:16]


def _after(entry: _Entry, seconds: Decimal) -> int:
    return entry.at + ceil(1000 * seconds)
