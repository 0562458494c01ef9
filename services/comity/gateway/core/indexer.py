"""From journal entries to the index. Each reader's rows hold only what it may see of an entry.

It runs no rule, and its result follows from the journal alone, so every instance has the same.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from hashlib import sha256

from msgspec.json import encode

from comity.bus.records import Incoming, passed_over_if_unreadable
from comity.errors import BadInput
from comity.gateway.core.index import OPERATOR, Index
from comity_contracts.deal import deadline_for
from comity_engine import Outline, Reader

_TITLE_CHARACTERS = 200


def playbook_digest(data: object) -> str:
    """Equal for playbooks that say the same. `data` is from `Playbook.as_data`."""
    return sha256(encode(data, order="sorted")).hexdigest()[:32]


@dataclass(slots=True)
class _Unfinished:
    serial: int
    opening: str
    partition: int
    readers: dict[str, Reader]
    """By agent."""
    timeouts: tuple[Decimal, Decimal]
    round: int = 0
    deadline: int | None = None
    told: Counter[str] = field(default_factory=Counter)
    """How many events each reader has had."""


class Indexer:
    """Its memory holds the unfinished negotiations only."""

    def __init__(self, index: Index) -> None:
        self._index, self._run = index, index.db.execute
        self._unfinished: dict[str, _Unfinished] = {}
        self._counts: dict[tuple[str, int], int] = {}
        self._events: list[tuple[object, ...]] = []

    def take(self, records: Iterable[Incoming]) -> tuple[set[str], set[str]]:
        """Gives the openings and the readers for which something changed.

        Raises `NewerVersion`, since passing over a sound entry would shift the ids of events.
        """
        self._counts, self._events, openings = {}, [], set()
        with self._index.db as db:
            for record in records:
                with passed_over_if_unreadable(record):
                    openings.add(self._take(record.value or b"", record.partition))
            db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", self._events)
        return openings, {reader for reader, _ in self._counts}

    def _take(self, line: bytes, partition: int) -> str:
        entry = Outline.read(line)
        held = self._unfinished.get(entry.negotiation)
        if entry.number == 0 and not (held and held.opening == entry.opening):
            held = self._begin(entry, partition)
        if held is None or entry.number != held.told[OPERATOR]:
            raise BadInput.at((), "continues no journal")
        self._run("INSERT INTO entries VALUES (?, ?, ?)", (held.serial, entry.number, line))
        if entry.decision:
            self._decided(held, entry)
        self._tell(held, OPERATOR, "entry", entry)
        for agent, reader in held.readers.items():
            self._update_seat(held, agent, reader.entry(entry))
        if entry.decision and entry.decision.round:
            held.round = entry.decision.round
        return held.opening

    def _begin(self, entry: Outline, partition: int) -> _Unfinished | None:
        deal, agents, metadata = entry.command.deal, entry.command.agents, entry.command.metadata
        if deal is None:
            return None
        timeouts = deal.settings.join_timeout, deal.settings.round_timeout
        opening, deadline = entry.opening, deadline_for(0, entry.at, *timeouts)
        title = deal.title and deal.title[:_TITLE_CHARACTERS]
        serial = self._run(
            """INSERT INTO negotiations (id, opening, title, agents, metadata, deadline)
            VALUES (?, ?, ?, ?, ?, ?)""",
            (entry.negotiation, opening, title, encode(agents), encode(metadata), deadline),
        ).lastrowid
        assert serial is not None
        for party, reader in (None, OPERATOR), *agents.items():
            self._run(
                """INSERT INTO seats (serial, reader, opened_at, opening, party, owes)
                VALUES (?, ?, ?, ?, ?, ?)""",
                (serial, reader, entry.at, opening, party, party and "join"),
            )
            for note in metadata.items():
                values = reader, *note, entry.at, opening, serial
                self._run("INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?, ?)", values)
        readers = {agent: Reader(party) for party, agent in agents.items()}
        held = _Unfinished(serial, opening, partition, readers, timeouts, 0, deadline)
        self._unfinished[entry.negotiation] = held
        return held

    def _decided(self, held: _Unfinished, entry: Outline) -> None:
        """The public part of a decision."""
        assert entry.decision is not None
        decision, outcome, held.deadline = entry.decision, entry.decision.outcome, None
        self._run("UPDATE seats SET owes = NULL WHERE serial = ? AND owes NOTNULL", (held.serial,))
        if decision.type == "round":
            held.deadline = deadline_for(decision.round, entry.at, *held.timeouts)
        elif outcome:
            self._run(
                "UPDATE seats SET status = ? WHERE serial = ?", (outcome["status"], held.serial)
            )
            del self._unfinished[entry.negotiation]
        self._run(
            """UPDATE negotiations SET phase = ?, reason = ?, round = ?, decided = ?, deadline = ?
            WHERE serial = ?""",
            (
                *(decision.phase, outcome.get("reason"), decision.round or held.round),
                *(entry.number, held.deadline, held.serial),
            ),
        )

    def _update_seat(self, held: _Unfinished, agent: str, seen: Outline) -> None:
        command, decision = seen.command, seen.decision

        def update(assignments: str, *values: object) -> None:
            where = "WHERE serial = ? AND reader = ?"
            self._run(f"UPDATE seats SET {assignments} {where}", (*values, held.serial, agent))

        match command.type:
            case "open":
                self._tell(held, agent, "opened", seen, held.deadline)
            case "join":
                joined = seen.number, playbook_digest(command.playbook), command.strategy
                update("owes = NULL, joined = ?, playbook = ?, strategy = ?", *joined)
                self._tell(held, agent, "joined", seen)
            case "set_strategy":
                update("strategy = ?", command.strategy)
            case "propose":
                update("owes = NULL")
                self._tell(held, agent, "proposed", seen)
            case "decline" | "withdraw":
                update("left_by = ?", command.type)
        if decision and decision.type == "round":
            self._tell(held, agent, "query" if decision.asks else "round", seen, held.deadline)
            if decision.asks:
                update("owes = CASE strategy WHEN 'built_in' THEN NULL ELSE 'proposal' END")
        elif decision and decision.outcome:
            self._tell(held, agent, "closed", seen)

    def _tell(
        self, held: _Unfinished, reader: str, type: str, entry: Outline, deadline: int | None = None
    ) -> None:
        feed = reader, held.partition
        count = self._counts[feed] = 1 + (self._counts.get(feed) or self._index.event_count(*feed))
        where = held.serial, reader, held.told[reader], held.partition, count
        round = entry.decision.round if entry.decision and deadline else held.round
        self._events.append((*where, type, entry.number, entry.at, round, deadline))
        held.told[reader] += 1
