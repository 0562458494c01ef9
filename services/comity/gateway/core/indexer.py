"""From journal entries to the index. Each reader's rows hold only what it may see of an entry.

It runs no rule, and its result follows from the journal alone, so every instance has the same.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any

from msgspec.json import encode

from comity.bus.records import Incoming, passed_over_if_unreadable, traceparent_of
from comity.errors import BadInput
from comity.gateway.core.copies import Copy
from comity.gateway.core.index import UNAWARDED, Index, place_of, sight_of
from comity.gateway.core.readers import OPERATOR, reader_of
from comity_contracts.deal import Timeouts, deadline_for
from comity_contracts.names import is_guest
from comity_engine import Outline, Reader

_TITLE_CHARACTERS = 200


def playbook_digest(data: object) -> str:
    """Equal for playbooks that say the same. `data` is from `Playbook.as_data`."""
    return sha256(encode(data, order="sorted")).hexdigest()[:32]


@dataclass(slots=True)
class _Seat:
    reader: str
    sees: Reader
    approves: bool = False
    told: int = 0
    """How many events it has had."""


@dataclass(slots=True)
class _Unfinished:
    serial: int
    opening: str
    partition: int
    operator: _Seat
    seats: list[_Seat]
    """Those of all other readers."""
    timeouts: Timeouts
    needs_signatures: bool
    deadline: int | None
    round: int = 0
    drafts: int = 0
    winner: str | None = None
    size: int = 0
    offset: int = 0
    """That of its latest entry."""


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
                    line, place = record.value or b"", (record.partition, record.offset)
                    openings.add(self._take(line, *place, traceparent_of(record)))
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

    def _take(self, line: bytes, partition: int, offset: int, trace: str | None = None) -> str:
        entry = Outline.read(line)
        held = self._unfinished.get(entry.negotiation)
        if held and self.in_doubt.pop(held.serial, None) and entry.number != held.operator.told:
            self.broken.add(self._unfinished.pop(entry.negotiation).serial)
            held = None
        if entry.number == 0 and not (held and held.opening == entry.opening):
            held = self._begin(entry, partition, offset, len(line))
            if held and trace:
                self._update(held, "traceparent = ?", trace)
        if held is None and partition in self._index.unread:  # its beginning is gone
            if not self.has_caught_up:
                last = max(self._index.unread[partition], place_of(offset, is_last=True))
                self._index.unread[partition] = last
            return ""
        if held is None or entry.number != held.operator.told:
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
        self._tell(held, held.operator, "entry", entry)
        for seat in held.seats:
            self._update_seat(held, seat, seat.sees.entry(entry))
        if entry.decision and entry.decision.round:
            held.round = entry.decision.round
        return held.opening

    def _begin(self, entry: Outline, partition: int, offset: int, size: int) -> _Unfinished | None:
        command, opening = entry.command, entry.opening
        if (deal := command.deal) is None:
            return None
        timeouts, deadline = deal.settings, deadline_for("joining", entry.at, deal.settings)
        agents = command.agents | dict.fromkeys(command.candidates, UNAWARDED)
        candidates = {party: list(each.values()) for party, each in command.candidates.items()}
        serial = self._run(
            """INSERT INTO negotiations
            (id, opening, title, agents, candidates, metadata, words, deadline, size, part, first,
            opener, wait_began_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (
                *(entry.negotiation, opening, _title(entry), encode(agents)),
                *(encode(candidates) if candidates else None, encode(command.metadata)),
                *(_words(entry), deadline, size, partition, offset, command.opener, entry.at),
            ),
        ).lastrowid
        assert serial is not None
        operator, *seats = [
            self._add_seat(serial, entry, reader_of(player, opening), *role)
            for player, role in _roles(entry).items()
        ]
        held = _Unfinished(
            serial, opening, partition, operator, seats, timeouts, timeouts.signatures, deadline
        )
        self._unfinished[entry.negotiation] = held
        return held

    def _add_seat(
        self, serial: int, entry: Outline, reader: str, party: str | None, candidate: str | None
    ) -> _Seat:
        sees, opening = sight_of(reader, party, candidate), entry.opening
        own = sees.entry(entry) if candidate is not None else None
        is_told_of_no_draft = party is None and reader != OPERATOR
        self._run(
            """INSERT INTO seats
            (serial, reader, opened_at, opening, party, candidate, agents, words, owes, approval,
            in_campaign) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (
                *(serial, reader, entry.at, opening, party, candidate),
                *((encode(own.command.agents), _words(own)) if own else (None, None)),
                *(party and "join", False if is_told_of_no_draft else None),
                party is None and _is_campaigns(entry),
            ),
        )
        for note in entry.command.metadata.items():
            values = reader, *note, entry.at, opening, serial
            self._run("INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?, ?)", values)
        return _Seat(reader, sees)

    def _decided(self, held: _Unfinished, entry: Outline) -> None:
        """The negotiation's own row, of which the index gives each reader its part."""
        assert entry.decision is not None
        decision, outcome, held.deadline = entry.decision, entry.decision.outcome, None
        held.winner = decision.winner or outcome.get("winner")
        self._run("UPDATE seats SET owes = NULL WHERE serial = ? AND owes NOTNULL", (held.serial,))
        if decision.type in ("round", "draft"):
            held.deadline = deadline_for(decision.phase, entry.at, held.timeouts)
        if decision.type == "draft":
            held.drafts = decision.total or decision.number
            self._set(held, held.operator, "draft = ?", held.drafts)
        if outcome:
            self._closed(held, outcome)
            del self._unfinished[entry.negotiation]
        self._update(
            held,
            """phase = ?, round = ?, drafts = ?, winner = ?, decided = ?, wait_began_at = ?,
            deadline = ?, size = ?, last = ?, decided_at = ?""",
            *(decision.phase, decision.round or held.round, held.drafts, held.winner),
            *(entry.number, entry.at, held.deadline, held.size, held.offset, time.monotonic()),
        )

    def _closed(self, held: _Unfinished, outcome: Mapping[str, Any]) -> None:
        self._set_result(held, held.operator, outcome)
        bids = outcome.get("bids")
        self._update(
            held,
            "terms = ?, bids = ?",
            encode(outcome["terms"]),
            None if bids is None else len(bids),
        )
        if held.winner is not None:
            winners = "SELECT agents FROM seats WHERE serial = ? AND candidate = ?"
            self._update(held, f"agents = ({winners})", held.serial, held.winner)

    def _extended(self, held: _Unfinished, entry: Outline) -> None:
        held.deadline = held.deadline and held.deadline + 1000 * entry.command.seconds
        self._update(held, "deadline = ?", held.deadline)
        self._run("INSERT OR IGNORE INTO extensions VALUES (?, ?)", (held.serial, entry.command.id))

    def _update(self, held: _Unfinished, assignments: str, *values: object) -> None:
        self._run(f"UPDATE negotiations SET {assignments} WHERE serial = ?", (*values, held.serial))

    def _set(self, held: _Unfinished, seat: _Seat, assignments: str, *values: object) -> None:
        where = "WHERE serial = ? AND reader = ?"
        self._run(f"UPDATE seats SET {assignments} {where}", (*values, held.serial, seat.reader))

    def _set_result(self, held: _Unfinished, seat: _Seat, outcome: Mapping[str, Any]) -> None:
        self._set(held, seat, "status = ?, reason = ?", outcome["status"], outcome.get("reason"))

    def _update_seat(self, held: _Unfinished, seat: _Seat, seen: Outline) -> None:
        command, decision, update = seen.command, seen.decision, partial(self._set, held, seat)
        match command.type:
            case "open":
                self._tell(held, seat, "opened", seen, held.deadline)
            case "join":
                seat.approves = held.needs_signatures or bool(command.approval)
                update(
                    """owes = NULL, joined = ?, playbook = ?, strategy = ?, approval = ?,
                    secret_digest = ?""",
                    *(seen.number, playbook_digest(command.playbook)),
                    *(command.strategy, seat.approves, command.secret_digest),
                )
                self._tell(held, seat, "joined", seen)
            case "set_strategy":
                update("strategy = ?", command.strategy)
            case "propose":
                update("owes = NULL")
                self._tell(held, seat, "proposed", seen)
            case "decline" | "withdraw":
                update("owes = NULL, left_by = ?", command.type)
            case "accept" | "reject" | "hold" | "counter":
                update("owes = NULL, answered = ?", seen.number)
                self._tell(held, seat, "answered", seen)
            case "extend" if seat.approves and seat.sees.candidate in (None, held.winner):
                self._tell(held, seat, "extended", seen, held.deadline)
        if decision and decision.type == "round":
            self._tell(held, seat, "query" if decision.asks else "round", seen, held.deadline)
            if decision.asks:
                update("owes = CASE strategy WHEN 'built_in' THEN NULL ELSE 'proposal' END")
        elif decision and decision.asked:
            update("owes = 'approval', draft = ?", decision.number)
            self._tell(held, seat, "draft", seen, held.deadline)
        elif decision and decision.outcome:
            self._set_result(held, seat, decision.outcome)
            self._tell(held, seat, "closed", seen)

    def _tell(
        self, held: _Unfinished, seat: _Seat, type: str, seen: Outline, deadline: int | None = None
    ) -> None:
        feed = seat.reader, held.partition
        count = self._counts[feed] = 1 + (self._counts.get(feed) or self._index.event_count(*feed))
        place = place_of(held.offset, is_last=type in ("query", "round", "draft", "closed"))
        where = held.serial, seat.reader, seat.told, held.partition, count, place
        round, draft = held.round, seen.command.draft or 0
        if seen.decision and deadline:
            round, draft = seen.decision.round or round, seen.decision.number
        self._events.append((*where, type, seen.number, seen.at, round, draft, deadline))
        seat.told += 1


def _roles(first: Outline) -> dict[str | None, tuple[str | None, str | None]]:
    """By player, its party and which candidate it is. The operator comes first."""
    roles: dict[str | None, tuple[str | None, str | None]] = {None: (None, None)}
    roles |= {agent: (party, None) for party, agent in first.command.agents.items()}
    for party, by_name in first.command.candidates.items():
        roles |= {agent: (party, name) for name, agent in by_name.items()}
    roles.setdefault(first.command.opener, (None, None))
    return roles


def _is_campaigns(first: Outline) -> bool:
    command = first.command
    return "campaign" in command.metadata and all(map(is_guest, command.agents.values()))


def _title(first: Outline) -> str | None:
    deal = first.command.deal
    return deal.title[:_TITLE_CHARACTERS] if deal and deal.title else None


def _words(first: Outline) -> str:
    command = first.command
    mappings = command.agents, command.metadata, *command.candidates.values()
    names = [name for each in mappings for pair in each.items() for name in pair]
    return " ".join([first.negotiation, _title(first) or "", *names]).casefold()
