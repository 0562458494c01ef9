"""The console's lists of one caller's negotiations: counted, searched, and held in place."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from msgspec.json import decode

from comity.gateway.core.index import OPERATOR, Index, ListedStatus, SeatRow
from comity.gateway.core.shapes import Caller

Group = Literal["all", "waiting"] | ListedStatus

PAGE_ROWS = 50
MOST_COUNTED = 10_000
"""A list is counted at each change, so that must take no longer as history grows."""
_ROWS_AT_ONCE = 500

_Place = tuple[int, str]


@dataclass(slots=True)
class Listing:
    rows: list[SeatRow]
    has_older: bool
    counts: Counter[Group]
    """Of all that match the search. A count above `MOST_COUNTED` may be too low."""


def cursor(row: SeatRow) -> str:
    """Names the row on any gateway."""
    return f"{row.opened_at}-{row.opening}"


def _place(cursor: str) -> _Place:
    opened_at, _, opening = cursor.partition("-")
    return int(opened_at), opening


class Listings:
    def __init__(self, index: Index, caller: Caller) -> None:
        self._index, self._reader = index, OPERATOR if caller.agent is None else caller.agent

    async def page(self, group: Group, search: str, after: str | None) -> Listing:
        """Each word of `search` must occur in the id, title, parties, agents or metadata."""
        before = _place(after) if after else None
        if not (words := search.casefold().split()):
            rows = self.newest(group, PAGE_ROWS + 1, before)
            return Listing(rows[:PAGE_ROWS], len(rows) > PAGE_ROWS, self._counts())
        counts = Counter[Group]()
        places: list[_Place] = []
        async for place, groups in self._matching(words):
            counts.update(groups)
            if group in groups and len(places) <= PAGE_ROWS and (not before or place < before):
                places.append(place)
        return Listing(self._at(places[:PAGE_ROWS]), len(places) > PAGE_ROWS, counts)

    def newest(self, group: Group, limit: int, before: _Place | None = None) -> list[SeatRow]:
        status = None if group == "all" or group == "waiting" else group
        return self._index.newest(
            self._reader, limit, before=before, status=status, waiting=group == "waiting", note=None
        )

    def again(self, cursors: Sequence[str]) -> list[SeatRow]:
        """Rows that were shown before, as they stand now."""
        return self._at(list(map(_place, cursors)))

    def _at(self, places: Sequence[_Place]) -> list[SeatRow]:
        query = "SELECT serial FROM seats WHERE reader = ? AND opened_at = ? AND opening = ?"
        found = [self._index.db.execute(query, (self._reader, *each)).fetchone() for each in places]
        return [self._index.row(self._reader, serial) for (serial,) in filter(None, found)]

    def _counts(self) -> Counter[Group]:
        def count(index: str, condition: str, *values: str) -> int:
            rows = f"SELECT 1 FROM seats INDEXED BY {index} WHERE reader = ? AND {condition}"
            query = f"SELECT count(*) FROM ({rows} LIMIT {MOST_COUNTED + 1})"
            return int(self._index.db.execute(query, (self._reader, *values)).fetchone()[0])

        counts = Counter[Group](
            {each: count("seats_by_status", "status = ?", each) for each in get_args(ListedStatus)}
        )
        counts["all"] = counts.total()
        counts["waiting"] = count("seats_that_owe", "owes IS NOT NULL")
        return counts

    async def _matching(self, words: Sequence[str]) -> AsyncIterator[tuple[_Place, list[Group]]]:
        """Newest first. It reads all of the caller's history, so it lets other work in between."""
        query = f"""SELECT s.opened_at, s.opening, s.status, s.owes, n.id, n.title, n.agents,
            n.metadata FROM seats s INDEXED BY seats_by_age CROSS JOIN negotiations n USING (serial)
            WHERE s.reader = ? AND (s.opened_at, s.opening) < (?, ?)
            ORDER BY s.opened_at DESC, s.opening DESC LIMIT {_ROWS_AT_ONCE}"""
        place = 2**62, ""
        while rows := self._index.db.execute(query, (self._reader, *place)).fetchall():
            for opened_at, opening, status, owes, id, title, *mappings in rows:
                place = opened_at, opening
                names = [" ".join(pair) for each in mappings for pair in decode(each).items()]
                text = " ".join([id, title or "", *names]).casefold()
                if all(word in text for word in words):
                    yield place, ["all", status, "waiting"] if owes else ["all", status]
            await asyncio.sleep(0)
