"""Looking things up in the gateway's copy of the journal. `indexer` fills it."""

import sqlite3
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from msgspec.json import decode

from comity.errors import Refused
from comity.gateway.core.readers import OPERATOR, player_of
from comity_contracts.names import is_guest
from comity_contracts.outcome import Phase, Reason
from comity_engine import Outline, Reader

ListedStatus = Literal["open", "agreed", "no_deal"]

UNAWARDED = "(tender)"
"""In `agents`, as in an invitation, for a party that has candidates and no winner."""

WITHIN_MANDATE = "(SELECT objection ISNULL FROM scopes WHERE serial = s.serial AND token = ?)"
"""A condition on the seat `s`, which takes the id of a token that has one."""


class SeatRow(NamedTuple):
    """One negotiation as it stands for one reader."""

    serial: int
    id: str
    opening: str
    title: str | None
    agents: bytes
    metadata: bytes
    phase: Phase
    reason: Reason | None
    round: int
    decided: int
    deadline: int | None
    size: int
    reader: str
    opened_at: int
    party: str | None
    status: ListedStatus
    owes: str | None
    joined: int | None
    playbook: str | None
    left_by: str | None
    strategy: str | None
    approval: bool | None
    answered: int
    draft: int
    """The latest that the reader may know of, or 0."""
    opener: str | None
    is_cancelled: bool
    wait_began_at: int
    candidate: str | None
    tender: bool
    candidates: bytes | None
    winner: str | None
    bids: int | None
    terms: bytes | None
    secret_digest: str | None
    is_joining: bool
    all_drafts: int
    """These two are never shown, as they would tell a candidate of its rivals."""
    traceparent: str | None

    @property
    def player(self) -> str:
        """The agent's or the guest's name."""
        return player_of(self.reader)

    @property
    def is_guest(self) -> bool:
        return is_guest(self.reader)

    @property
    def sees(self) -> Reader:
        return sight_of(self.reader, self.party, self.candidate)

    def players(self) -> list[str]:
        """All that the reader may know of."""
        candidates = decode(self.candidates or b"{}")
        named = [agent for party, agent in decode(self.agents).items() if party not in candidates]
        return named + [agent for agents in candidates.values() for agent in agents]

    def guests(self) -> list[str]:
        return list(filter(is_guest, self.players()))


def sight_of(reader: str, party: str | None, candidate: str | None) -> Reader:
    """An opener that plays no party sees as a party would that has nothing of its own."""
    return Reader() if reader == OPERATOR else Reader(party or "", candidate)


class EventRow(NamedTuple):
    serial: int
    reader: str
    number: int
    part: int
    position: int
    place: int
    type: str
    entry: int
    at: int
    round: int
    draft: int
    deadline: int | None


class Erased(NamedTuple):
    """The latest of a reader's events on a partition that has been erased."""

    position: int = 0
    place: int = -1


# A party that is bound by joining is told of no draft. It sees `resolving` all that while, with a
# deadline only if it is the opener, who may extend that. So does a candidate whenever it owes no
# join and has no open draft, whatever its rivals are doing.
_UNTOLD = """(n.phase = 'approving' AND s.approval = 0 OR s.candidate NOTNULL
    AND n.phase != 'closed' AND s.owes IS NOT 'join' AND n.winner IS NOT s.candidate)"""
_ROWS = f"""
    SELECT n.serial, n.id, n.opening, n.title, coalesce(s.agents, n.agents), n.metadata,
    iif({_UNTOLD}, 'resolving', n.phase), s.reason, n.round, n.decided,
    iif({_UNTOLD} AND n.opener IS NOT s.reader, NULL, n.deadline), n.size, s.reader, s.opened_at,
    s.party, s.status, s.owes, s.joined, s.playbook, s.left_by, s.strategy, s.approval, s.answered,
    s.draft, n.opener, n.is_cancelled, n.wait_began_at, s.candidate, n.candidates NOTNULL,
    iif(s.candidate ISNULL, n.candidates, NULL), iif(s.status = 'agreed', n.winner, NULL),
    iif(s.candidate ISNULL, n.bids, NULL), iif(s.status = 'agreed', n.terms, NULL),
    s.secret_digest, n.phase = 'joining', n.drafts, n.traceparent
"""
_BATCH = 100
_LARGEST = 2**62
_CACHE = "PRAGMA cache_size = -32768"


def place_of(offset: int, *, is_last: bool) -> int:
    """An entry gives a reader two events at most: one for its command, and one for its decision."""
    return 2 * offset + is_last


class Index:
    """It holds sealed playbooks, so it lives in a file without a name, which ends with the process
    however that ends."""

    def __init__(self) -> None:
        self.db = sqlite3.connect("")
        self.db.executescript(
            files("comity.gateway.core").joinpath("schema.sql").read_text("utf-8")
        )
        self.db.execute(_CACHE)
        self.is_shortened = False
        """Whether the journal has lost its beginning on any partition."""
        self.read: dict[int, int] = {}
        """By partition, the place up to which the journal has been read."""
        self.unread: dict[int, int] = {}
        """By partition, the place up to which events may have gone before they were read."""
        self.skips = 0
        """How often that has happened."""
        self._erased: dict[tuple[str, int], Erased] = {}

    def has_read(self, partition: int, offset: int) -> bool:
        return place_of(offset, is_last=True) <= self.read.get(partition, -1)

    def find(self, reader: str, id: str, opening: str | None = None) -> SeatRow | None:
        """An id may have been used again. Without `opening`, this is the latest."""
        row = self.db.execute(
            f"""{_ROWS} FROM negotiations n CROSS JOIN seats s USING (serial)
            WHERE id = ? AND reader = ? AND n.opening = coalesce(?, n.opening)
            ORDER BY serial DESC LIMIT 1""",
            (id, reader, opening),
        ).fetchone()
        return SeatRow(*row) if row else None

    def row(self, reader: str, serial: int) -> SeatRow:
        query = f"{_ROWS} FROM negotiations n JOIN seats s USING (serial)"
        rows = self.db.execute(f"{query} WHERE serial = ? AND reader = ?", (serial, reader))
        if found := rows.fetchone():
            return SeatRow(*found)
        raise _erased()

    def newest(
        self,
        reader: str,
        limit: int,
        *,
        before: tuple[int, str] | None,
        status: ListedStatus | None,
        waiting: bool,
        note: tuple[str, str] | None,
        no_campaigns: bool = False,
        answers_drafts: bool = True,
        mandate: str | None = None,
    ) -> list[SeatRow]:
        """Walks the narrowest index that fits, so a page takes no longer as history grows."""
        index = f"{'single_' * no_campaigns}seats_by_{'status' if status else 'age'}"
        index = "seats_that_owe" if waiting else index
        tables, first = f"seats s INDEXED BY {index}", "s"
        if note:
            tables, first = "notes m CROSS JOIN seats s USING (serial, reader)", "m"
        conditions: list[tuple[object, str, tuple[object, ...]]] = [
            (True, f"{first}.reader = ?", (reader,)),
            (note, "m.key = ? AND m.value = ?", note or ()),
            (status, "s.status = ?", (status,)),
            (waiting, "s.owes IS NOT NULL", ()),
            (no_campaigns, "NOT s.in_campaign", ()),
            (waiting and not answers_drafts, "s.owes != 'approval'", ()),
            (mandate, WITHIN_MANDATE, (mandate,)),
            (before, f"({first}.opened_at, {first}.opening) < (?, ?)", before or ()),
        ]
        used = [(text, values) for applies, text, values in conditions if applies]
        rows = self.db.execute(
            f"""{_ROWS} FROM {tables} CROSS JOIN negotiations n USING (serial)
            WHERE {" AND ".join(text for text, _ in used)}
            ORDER BY {first}.opened_at DESC, {first}.opening DESC LIMIT ?""",
            [*(value for _, values in used for value in values), limit],
        )
        return [SeatRow(*row) for row in rows]

    def waiting_for(self, serial: int) -> list[str]:
        query = """SELECT coalesce(candidate, party) FROM seats
            WHERE serial = ? AND owes IS NOT NULL ORDER BY 1"""
        return [party for (party,) in self.db.execute(query, (serial,))]

    def waits_of(self, reader: str) -> list[tuple[int, int]]:
        """Newest first, the serial and latest decision of each that waits for the reader."""
        query = """SELECT serial, decided FROM seats s INDEXED BY seats_that_owe
            CROSS JOIN negotiations USING (serial)
            WHERE reader = ? AND owes IS NOT NULL ORDER BY opened_at DESC, s.opening DESC"""
        return self.db.execute(query, (reader,)).fetchall()

    def unclosed(self) -> set[str]:
        query = "SELECT opening FROM negotiations WHERE phase != 'closed'"
        return {opening for (opening,) in self.db.execute(query)}

    def owing(self, opening: str) -> list[SeatRow]:
        query = f"""{_ROWS} FROM negotiations n CROSS JOIN seats s USING (serial)
            WHERE n.opening = ? AND owes IS NOT NULL"""
        return [SeatRow(*row) for row in self.db.execute(query, (opening,))]

    def closed_at(self, opening: str) -> int | None:
        """0 while it is open, and None if there is no such negotiation here."""
        query = "SELECT iif(phase = 'closed', wait_began_at, 0) FROM negotiations WHERE opening = ?"
        found = self.db.execute(query, (opening,)).fetchone()
        return found[0] if found else None

    def have_all_joined(self, row: SeatRow) -> bool:
        """Any candidate's join counts for its party, unless the reader is one itself."""
        query = """SELECT 1 FROM seats WHERE serial = ? AND party NOTNULL
            GROUP BY party HAVING count(joined) = 0"""
        has_own = row.candidate is None or bool(row.joined)
        return has_own and not self.db.execute(query, (row.serial,)).fetchone()

    def has_extension(self, serial: int, id: str) -> bool:
        query = "SELECT 1 FROM extensions WHERE serial = ? AND id = ?"
        return bool(self.db.execute(query, (serial, id)).fetchone())

    def lines(self, serial: int, first: int = 0, last: int = _LARGEST) -> list[bytes]:
        query = "SELECT line FROM entries WHERE serial = ? AND number BETWEEN ? AND ?"
        rows = self.db.execute(f"{query} ORDER BY number", (serial, first, last))
        return [line for (line,) in rows]

    def line(self, serial: int, number: int) -> bytes:
        if lines := self.lines(serial, number, number):
            return lines[0]
        raise _erased()

    def seen(self, row: SeatRow, number: int) -> Outline:
        """What the row's reader may see of an entry."""
        return row.sees.entry(Outline.read(self.line(row.serial, number)))

    def outcome(self, row: SeatRow) -> dict[str, Any]:
        """What the reader may see of a closed negotiation's, with the journal's last hash."""
        seen = self.seen(row, row.decided)
        assert seen.decision is not None
        return seen.decision.outcome | {"journal_hash": seen.hash}

    def offers(self, row: SeatRow, round: int) -> Any:
        """Those of the reader's answer in a round, if it gave one."""
        entry = self._own_entry(row, "type = 'proposed' AND round = ?", round)
        return entry and entry.command.offers

    def answer(self, row: SeatRow, draft: int) -> Outline | None:
        """The entry with the reader's answer to a draft, if it gave one."""
        return self._own_entry(row, "type = 'answered' AND draft = ?", min(draft, _LARGEST))

    def draft(self, row: SeatRow, number: int) -> Outline | None:
        """The entry that sent it to the reader, if any did."""
        return self._own_entry(row, "type = 'draft' AND draft = ?", min(number, _LARGEST))

    def _own_entry(self, row: SeatRow, condition: str, value: int) -> Outline | None:
        query = f"""SELECT entry FROM events WHERE serial = ? AND reader = ? AND {condition}
            ORDER BY number DESC LIMIT 1"""
        found = self.db.execute(query, (row.serial, row.reader, value)).fetchone()
        return self.seen(row, found[0]) if found else None

    def events_of(self, row: SeatRow, after: int) -> list[EventRow]:
        where = "serial = ? AND reader = ? AND number > ? ORDER BY number"
        return self._events(where, row.serial, row.reader, after)

    def events_on(self, reader: str, partition: int, after: int) -> list[EventRow]:
        where = "reader = ? AND part = ? AND position > ? ORDER BY position"
        return self._events(where, reader, partition, after)

    def _events(self, where: str, *values: object) -> list[EventRow]:
        rows = self.db.execute(f"SELECT * FROM events WHERE {where} LIMIT {_BATCH}", values)
        return [EventRow(*row) for row in rows]

    def event_count(self, reader: str, partition: int) -> int:
        query = "SELECT max(position) FROM events WHERE reader = ? AND part = ?"
        kept: int = self.db.execute(query, (reader, partition)).fetchone()[0] or 0
        return max(kept, self.last_erased(reader, partition).position)

    def count_at(self, reader: str, partition: int, place: int) -> int:
        query = """SELECT position FROM events WHERE reader = ? AND part = ? AND place <= ?
            ORDER BY position DESC LIMIT 1"""
        found = self.db.execute(query, (reader, partition, place)).fetchone()
        return found[0] if found else 0

    def counterparts(self, reader: str) -> set[str]:
        """The agents of the reader's latest negotiations."""
        rows = self.newest(reader, _BATCH, before=None, status=None, waiting=False, note=None)
        return {agent for row in rows for agent in row.players() if not is_guest(agent)}

    def last_erased(self, reader: str, partition: int) -> Erased:
        return self._erased.get((reader, partition), Erased())

    def cut_off(self, partition: int, start: int, closed_before: float) -> list[int]:
        """Some closed negotiations that began before `start`, and ended before it or long ago."""
        query = f"""SELECT serial FROM negotiations WHERE phase = 'closed' AND part = ?
            AND first < ? AND (last < ? OR decided_at < ?) LIMIT {_BATCH}"""
        rows = self.db.execute(query, (partition, start, start, closed_before))
        return [serial for (serial,) in rows]

    def erase(self, serials: list[int]) -> set[str]:
        """Gives their openings."""
        run, openings = self.db.execute, set()
        for serial in serials:
            row = self.row(OPERATOR, serial)
            openings.add(row.opening)
            query = """SELECT reader, part, max(position), max(place) FROM events WHERE serial = ?
                GROUP BY reader"""
            for reader, part, *last in run(query, (serial,)).fetchall():
                if not is_guest(reader):  # which has no other negotiation
                    self._erased[reader, part] = max(Erased(*last), self.last_erased(reader, part))
                for note in decode(row.metadata).items():
                    where = "(reader, key, value, opened_at, opening) = (?, ?, ?, ?, ?)"
                    values = reader, *note, row.opened_at, row.opening
                    run(f"DELETE FROM notes WHERE {where}", values)
            for table in "events", "seats", "scopes", "extensions", "entries", "negotiations":
                run(f"DELETE FROM {table} WHERE serial = ?", (serial,))
        self.commit_to_file()
        return openings

    def commit_to_file(self) -> None:
        """So that what was deleted is overwritten there. SQLite writes a temporary file at a
        commit only if much of its cache has changed."""
        self.db.execute("PRAGMA cache_size = 1")
        self.db.commit()
        self.db.execute(_CACHE)


def _erased() -> Refused:
    return Refused("unknown", "the negotiation has been erased from the journal")
