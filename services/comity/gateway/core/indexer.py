"""From journal entries to the index. Each reader's rows hold only what it may see of an entry.

It runs no rule, and its result follows from the journal alone, so every instance has the same.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256

from msgspec.json import encode

from comity.bus.records import Incoming, passed_over_if_unreadable
from comity.errors import BadInput
from comity.gateway.core.copies import Copy
from comity.gateway.core.index import OPERATOR, Index, place_of
from comity_contracts.deal import Timeouts, deadline_for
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
    timeouts: Timeouts
    needs_signatures: bool
    deadline: int | None
    round: int = 0
    draft: int = 0
    approvers: set[str] = field(default_factory=set)
    """The agents that joined subject to approval."""
    size: int = 0
    offset: int = 0
    """That of its latest entry."""
    told: Counter[str] = field(default_factory=Counter)
    """How many events each reader has had."""


class Indexer:
    """Its memory holds the unfinished negotiations only."""

    def __init__(self, index: Index) -> None:
        self._index, self._run = index, index.db.execute
        self._unfinished: dict[str, _Unfinished] = {}
        self._counts: dict[tuple[str, int], int] = {}
        self._events: list[tuple[object, ...]] = []
        self.in_doubt: dict[int, tuple[str, str]] = {}
        """By serial, the id and opening of those that may have had entries which are gone."""
        self.broken: set[int] = set()
        """The serials of those that did."""
        self.has_caught_up = False

    def take(self, records: Iterable[Incoming]) -> tuple[set[str], set[str]]:
        """Gives the openings and the readers for which something changed.

        Raises `NewerVersion`, since passing over a sound entry would shift the ids of events.
        """
        openings = set()
        with self._transaction():
            for record in records:
                with passed_over_if_unreadable(record):
                    openings.add(self._take(record.value or b"", record.partition, record.offset))
                self._index.read[record.partition] = place_of(record.offset, is_last=True)
        return openings - {""}, {reader for reader, _ in self._counts}

    def skip_to(self, partition: int, start: int, copies: Iterable[Copy]) -> None:
        """Past records that were gone before they were read. `copies` are some of them."""
        index, place = self._index, place_of(start - 1, is_last=True)
        index.is_shortened, index.unread[partition], index.read[partition] = True, place, place
        index.skips += 1
        with self._transaction():
            for copy in copies:
                with suppress(BadInput):
                    self._take(copy.value, partition, copy.offset)
        for id, held in self._unfinished.items():
            if held.partition == partition:
                self.in_doubt[held.serial] = id, held.opening

    def forget(self, serials: Iterable[int]) -> None:
        for serial in serials:
            self.broken.discard(serial)
            if doubted := self.in_doubt.pop(serial, None):
                del self._unfinished[doubted[0]]

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._counts, self._events = {}, []
        with self._index.db as db:
            yield
            db.executemany(f"INSERT INTO events VALUES ({', '.join('?' * 12)})", self._events)

    def _take(self, line: bytes, partition: int, offset: int) -> str:
        entry = Outline.read(line)
        held = self._unfinished.get(entry.negotiation)
        if held and self.in_doubt.pop(held.serial, None) and entry.number != held.told[OPERATOR]:
            self.broken.add(self._unfinished.pop(entry.negotiation).serial)
            held = None
        if entry.number == 0 and not (held and held.opening == entry.opening):
            held = self._begin(entry, partition, offset, len(line))
        if held is None and partition in self._index.unread:  # its beginning is gone
            if not self.has_caught_up:
                last = max(self._index.unread[partition], place_of(offset, is_last=True))
                self._index.unread[partition] = last
            return ""
        if held is None or entry.number != held.told[OPERATOR]:
            raise BadInput.at((), "continues no journal")
        held.offset, held.size = offset, held.size + len(line)
        values = held.serial, entry.number, offset, line
        self._run("INSERT INTO entries VALUES (?, ?, ?, ?)", values)
        if entry.decision:
            self._decided(held, entry)
        match entry.command.type:
            case "join" | "counter":
                self._update(held, "size = ?", held.size)
            case "cancel":
                self._update(held, "is_cancelled = 1")
            case "extend":
                self._extended(held, entry)
        self._tell(held, OPERATOR, "entry", entry)
        for agent, reader in held.readers.items():
            self._update_seat(held, agent, reader.entry(entry))
        if entry.decision and entry.decision.round:
            held.round = entry.decision.round
        if entry.decision and entry.decision.number:
            held.draft = entry.decision.number
        return held.opening

    def _begin(self, entry: Outline, partition: int, offset: int, size: int) -> _Unfinished | None:
        deal, agents, metadata = entry.command.deal, entry.command.agents, entry.command.metadata
        if deal is None:
            return None
        timeouts = deal.settings
        opening, deadline = entry.opening, deadline_for("joining", entry.at, timeouts)
        title = deal.title and deal.title[:_TITLE_CHARACTERS]
        serial = self._run(
            """INSERT INTO negotiations
            (id, opening, title, agents, metadata, deadline, size, part, first, opener,
            wait_began_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (
                *(entry.negotiation, opening, title, encode(agents), encode(metadata), deadline),
                *(size, partition, offset, entry.command.opener, entry.at),
            ),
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
        held = _Unfinished(
            serial, opening, partition, readers, timeouts, timeouts.signatures, deadline
        )
        self._unfinished[entry.negotiation] = held
        return held

    def _decided(self, held: _Unfinished, entry: Outline) -> None:
        """The public part of a decision."""
        assert entry.decision is not None
        decision, outcome, held.deadline = entry.decision, entry.decision.outcome, None
        self._run("UPDATE seats SET owes = NULL WHERE serial = ? AND owes NOTNULL", (held.serial,))
        if decision.type in ("round", "draft"):
            held.deadline = deadline_for(decision.phase, entry.at, held.timeouts)
        elif outcome:
            self._run(
                "UPDATE seats SET status = ? WHERE serial = ?", (outcome["status"], held.serial)
            )
            del self._unfinished[entry.negotiation]
        self._update(
            held,
            """phase = ?, reason = ?, round = ?, draft = ?, decided = ?, wait_began_at = ?,
            deadline = ?, size = ?, last = ?, decided_at = ?""",
            *(decision.phase, outcome.get("reason"), decision.round or held.round),
            *(decision.number or held.draft, entry.number, entry.at),
            *(held.deadline, held.size, held.offset, time.monotonic()),
        )

    def _extended(self, held: _Unfinished, entry: Outline) -> None:
        held.deadline = held.deadline and held.deadline + 1000 * entry.command.seconds
        self._update(held, "deadline = ?", held.deadline)
        self._run("INSERT OR IGNORE INTO extensions VALUES (?, ?)", (held.serial, entry.command.id))

    def _update(self, held: _Unfinished, assignments: str, *values: object) -> None:
        self._run(f"UPDATE negotiations SET {assignments} WHERE serial = ?", (*values, held.serial))

    def _update_seat(self, held: _Unfinished, agent: str, seen: Outline) -> None:
        command, decision = seen.command, seen.decision

        def update(assignments: str, *values: object) -> None:
            where = "WHERE serial = ? AND reader = ?"
            self._run(f"UPDATE seats SET {assignments} {where}", (*values, held.serial, agent))

        match command.type:
            case "open":
                self._tell(held, agent, "opened", seen, held.deadline)
            case "join":
                if approval := held.needs_signatures or bool(command.approval):
                    held.approvers.add(agent)
                joined = seen.number, playbook_digest(command.playbook), command.strategy, approval
                update("owes = NULL, joined = ?, playbook = ?, strategy = ?, approval = ?", *joined)
                self._tell(held, agent, "joined", seen)
            case "set_strategy":
                update("strategy = ?", command.strategy)
            case "propose":
                update("owes = NULL")
                self._tell(held, agent, "proposed", seen)
            case "decline" | "withdraw":
                update("left_by = ?", command.type)
            case "accept" | "reject" | "hold" | "counter":
                update("owes = NULL, answered = ?", seen.number)
                self._tell(held, agent, "answered", seen)
            case "extend" if agent in held.approvers:
                self._tell(held, agent, "extended", seen, held.deadline)
        if decision and decision.type == "round":
            self._tell(held, agent, "query" if decision.asks else "round", seen, held.deadline)
            if decision.asks:
                update("owes = CASE strategy WHEN 'built_in' THEN NULL ELSE 'proposal' END")
        elif decision and decision.asked:
            update("owes = 'approval'")
            self._tell(held, agent, "draft", seen, held.deadline)
        elif decision and decision.outcome:
            self._tell(held, agent, "closed", seen)

    def _tell(
        self, held: _Unfinished, reader: str, type: str, entry: Outline, deadline: int | None = None
    ) -> None:
        feed = reader, held.partition
        count = self._counts[feed] = 1 + (self._counts.get(feed) or self._index.event_count(*feed))
        place = place_of(held.offset, is_last=type in ("query", "round", "draft", "closed"))
        where = held.serial, reader, held.told[reader], held.partition, count, place
        round, draft = held.round, held.draft
        if entry.decision and deadline:
            round, draft = entry.decision.round or round, entry.decision.number
        self._events.append((*where, type, entry.number, entry.at, round, draft, deadline))
        held.told[reader] += 1
