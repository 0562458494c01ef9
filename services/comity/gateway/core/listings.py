"""The lists of one caller's negotiations: counted, searched, and held in place."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from msgspec.json import decode, encode

from comity.gateway.core.index import WITHIN_MANDATE, Index, ListedStatus, SeatRow

Group = Literal["all", "waiting"] | ListedStatus

PAGE_ROWS = 50
_ROWS_AT_ONCE = 1000

_Place = tuple[int, str]


@dataclass(slots=True)
class Listing:
    rows: list[SeatRow]
    has_older: bool
    counts: Counter[Group]
    """Of all that match the search."""


def cursor(row: SeatRow) -> str:
    """Names the row on any gateway."""
    return f"{row.opened_at}-{row.opening}"


def owed_by_caller(row: SeatRow, answers_drafts: bool) -> SeatRow:
    """A draft is not the turn of a mandate's holder that may not answer it."""
    return row if answers_drafts or row.owes != "approval" else row._replace(owes=None)


def _place(cursor: str) -> _Place:
    opened_at, _, opening = cursor.partition("-")
    return int(opened_at), opening


class Listings:
    def __init__(
        self,
        index: Index,
        reader: str,
        *,
        no_campaigns: bool = False,
        answers_drafts: bool = True,
        mandate: str | None = None,
    ) -> None:
        """With `no_campaigns`, only a search finds the rows of a campaign, which may be many.

        `mandate` is the id of a token that has one. Nothing outside that is listed or counted.
        """
        self._index, self._reader, self._no_campaigns = index, reader, no_campaigns
        self._mandate, self._whose = mandate, (reader, mandate) if mandate else (reader,)
        self._is_listed = f"s.reader = ? AND {WITHIN_MANDATE}" if mandate else "s.reader = ?"
        self._newest = partial(
            index.newest,
            reader,
            no_campaigns=no_campaigns,
            answers_drafts=answers_drafts,
            mandate=mandate,
        )
        self._own = partial(owed_by_caller, answers_drafts=answers_drafts)
        self._owes = "owes IS NOT NULL" + ("" if answers_drafts else " AND owes != 'approval'")

    async def page(self, group: Group, search: str, after: str | None) -> Listing:
        status = None if group == "all" or group == "waiting" else group
        return await self.find(status, group == "waiting", None, search, after, PAGE_ROWS)

    async def find(
        self,
        status: ListedStatus | None,
        waiting: bool,
        note: tuple[str, str] | None,
        search: str,
        after: str | None,
        limit: int,
    ) -> Listing:
        """Each word of `search` must occur in the id, title, parties, players or metadata."""
        before = _place(after) if after else None
        if not (words := search.casefold().split()):
            rows = self._newest(limit + 1, before=before, status=status, waiting=waiting, note=note)
            return Listing([*map(self._own, rows[:limit])], len(rows) > limit, self._counts())
        counts = Counter[Group]()
        places: list[_Place] = []
        async for matches in self._matching(words):
            for place, its_status, owes in matches:
                counts[its_status] += 1
                counts["waiting"] += owes
                if len(places) > limit or (before and place >= before):
                    continue
                if status in (None, its_status) and owes >= waiting and self._has(place, note):
                    places.append(place)
        counts["all"] = counts.total() - counts["waiting"]
        return Listing(self._at(places[:limit]), len(places) > limit, counts)

    def newest(self, group: Group, limit: int, before: _Place | None = None) -> list[SeatRow]:
        status = None if group == "all" or group == "waiting" else group
        rows = self._newest(
            limit, before=before, status=status, waiting=group == "waiting", note=None
        )
        return [*map(self._own, rows)]

    def again(self, cursors: Sequence[str]) -> list[SeatRow]:
        """Rows that were shown before, as they stand now."""
        return self._at(list(map(_place, cursors)))

    def deal(self, row: SeatRow, most_bytes: int) -> bytes | None:
        """`None` if the row's opening is larger than that, or has been erased."""
        query = "SELECT line FROM entries WHERE serial = ? AND number = 0 AND length(line) <= ?"
        found = self._index.db.execute(query, (row.serial, most_bytes)).fetchone()
        return encode(decode(found[0])["command"]["deal"]) if found else None

    def _at(self, places: Sequence[_Place]) -> list[SeatRow]:
        query = f"""SELECT serial FROM seats s
            WHERE {self._is_listed} AND opened_at = ? AND opening = ?"""
        found = [self._index.db.execute(query, (*self._whose, *each)).fetchone() for each in places]
        rows = (self._index.row(self._reader, serial) for (serial,) in filter(None, found))
        return [*map(self._own, rows)]

    def _has(self, place: _Place, note: tuple[str, str] | None) -> bool:
        query = """SELECT 1 FROM notes
            WHERE (reader, key, value, opened_at, opening) = (?, ?, ?, ?, ?)"""
        run = self._index.db.execute
        return note is None or bool(run(query, (self._reader, *note, *place)).fetchone())

    def _counts(self) -> Counter[Group]:
        run, whose = self._index.db.execute, self._whose
        if self._mandate:
            query = f"SELECT status, count(*) FROM seats s WHERE {self._is_listed} GROUP BY status"
            counts = Counter[Group](dict(run(query, whose)))
        else:
            query = """SELECT status, sum(count) FROM totals
                WHERE reader = ? AND NOT (in_campaign AND ?) GROUP BY status"""
            counts = Counter[Group](dict(run(query, (*whose, self._no_campaigns))))
        counts["all"] = counts.total()
        owing = f"seats s INDEXED BY seats_that_owe WHERE {self._is_listed} AND {self._owes}"
        [counts["waiting"]] = run(f"SELECT count(*) FROM {owing}", whose).fetchone()
        return counts

    async def _matching(
        self, words: Sequence[str]
    ) -> AsyncIterator[list[tuple[_Place, ListedStatus, bool]]]:
        """Newest first. It reads all of the caller's history, so it lets other work in between."""
        query = f"""SELECT s.opened_at, s.opening, s.status, {self._owes},
            coalesce(s.words, n.words)
            FROM seats s INDEXED BY seats_by_age CROSS JOIN negotiations n USING (serial)
            WHERE {self._is_listed} AND (s.opened_at, s.opening) < (?, ?)
            ORDER BY s.opened_at DESC, s.opening DESC LIMIT {_ROWS_AT_ONCE}"""
        place = 2**62, ""
        while rows := self._index.db.execute(query, (*self._whose, *place)).fetchall():
            place = rows[-1][:2]
            for word in words:
                rows = [row for row in rows if word in row[-1]]
            yield [((at, opening), status, bool(owes)) for at, opening, status, owes, _ in rows]
            await asyncio.sleep(0)
