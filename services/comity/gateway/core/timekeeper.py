"""Keeping time for the parties that answer over HTTP, so that a gateway's outage costs them none.

The coordinator passes a deadline that is held only once a gateway has released it. An instance does
that when it has been in service for the time that was left when it first saw the wait. It cannot
know how long no gateway ran before it, so that is never less than ten minutes, or a whole timeout.
"""

import asyncio
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from comity.bus.commands import Ticket, command_record
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.topics import Topics
from comity.gateway.core.commands import log_failure, reminder_for
from comity.gateway.core.index import SeatRow
from comity.gateway.core.replica import Replica
from comity.gateway.core.seats import JoinedSeat
from comity.processor.absence import Absence

RECONNECT_MS = 10_000
"""What callers get on top of their timeout, to find an instance that has just started."""

LEAST_SERVED_MS = 600_000

_LOOK_EVERY_S = 0.2
_AT_ONCE = 500
_REMINDER_MS = 10_000


class _Wait(NamedTuple):
    round: int
    drafts: int
    deadline: int
    due: int
    """Less the time that this instance was out of service."""


class Timekeeper:
    def __init__(
        self,
        topics: Topics,
        replica: Replica,
        producer: RetryingProducer,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._topics, self._replica, self._producer, self._clock = topics, replica, producer, clock
        self._run = replica.index.db.execute
        self._changed: set[str] = set()
        """The openings that have yet to be looked at."""
        self._reconnect_by = 0
        self._absence: Absence | None = None

    async def run(self) -> None:
        while True:
            has_more = self._replica.is_in_touch and self.look()
            await asyncio.sleep(0 if has_more else _LOOK_EVERY_S)

    def look(self) -> bool:
        """Whether it has left work for the next look. A wait that is not due takes none."""
        replica, now = self._replica, int(self._clock() * 1000)
        self._changed |= replica.changed_waits or set()
        replica.changed_waits = set()
        if self._absence is None:
            self._absence, self._changed = Absence(now), replica.index.unclosed()
            self._reconnect_by = now + RECONNECT_MS
        self._absence.seen(now, counts=bool(self._run("SELECT 1 FROM waits LIMIT 1").fetchone()))
        start = max(now - self._absence.until(now), self._reconnect_by)
        with_token = replica.agents_with_token() if self._changed else set()
        for _ in range(min(len(self._changed), _AT_ONCE)):
            self._follow(self._changed.pop(), with_token, start)
        return bool(self._changed) or self._release_due(now - self._absence.total_ms)

    def _release_due(self, in_service: int) -> bool:
        replica, query = self._replica, f"SELECT opening FROM waits WHERE due < ? LIMIT {_AT_ONCE}"
        due = self._run(query, (in_service,)).fetchall()
        for (opening,) in due:
            wait = self._pop(opening)
            assert wait is not None
            for row in replica.index.owing(opening):
                if ticket := replica.ticket(row):
                    self._post(row, ticket, "time_up", round=wait.round, draft=wait.drafts)
                elif row.is_guest:
                    reminder = reminder_for(self._topics, replica.partitions, row)
                    self._producer.post(reminder, log_failure)
                    self._put(opening, wait._replace(due=in_service + _REMINDER_MS))
        return len(due) == _AT_ONCE

    def _follow(self, opening: str, with_token: set[str], start: int) -> None:
        replica, earlier = self._replica, self._pop(opening)
        for row in replica.index.owing(opening):
            # The coordinator holds a guest's deadlines without being asked.
            if not row.is_guest:
                if not (ticket := replica.ticket(row)):
                    continue
                self._hold(row, ticket, row.reader in with_token, is_new=not earlier)
            assert row.deadline is not None
            if earlier and (earlier.round, earlier.drafts) == (row.round, row.all_drafts):
                due = earlier.due + row.deadline - earlier.deadline  # it may have been extended
            else:
                left_ms = max(row.deadline - replica.clock.now(), LEAST_SERVED_MS)
                due = start + min(left_ms, row.deadline - row.wait_began_at)
            self._put(opening, _Wait(row.round, row.all_drafts, row.deadline, due))

    def _hold(self, row: SeatRow, ticket: Ticket, has_token: bool, *, is_new: bool) -> None:
        seats = self._replica.seats
        if row.owes == "join" and has_token and not seats.ticket(row):
            # The seat keeps the ticket for the release, even if the token is revoked.
            self._post(row, ticket, "keep_time", phase="joining")
            invited = JoinedSeat(row.id, row.opening, row.reader, "", ticket=ticket)
            self._producer.post(invited.record(self._topics), log_failure)
        elif (seat := seats.of(row)) and not seat.ticket and is_new:  # joined in state of version 1
            self._post(row, ticket, "keep_time", phase="rounds")

    def _put(self, opening: str, wait: _Wait) -> None:
        self._run("REPLACE INTO waits VALUES (?, ?, ?, ?, ?)", (opening, *wait))

    def _pop(self, opening: str) -> _Wait | None:
        query = "DELETE FROM waits WHERE opening = ? RETURNING round, drafts, deadline, due"
        found = self._run(query, (opening,)).fetchall()
        return _Wait(*found[0]) if found else None

    def _post(self, row: SeatRow, ticket: Ticket, type: str, **content: Any) -> None:
        record = command_record(self._topics, row.player, ticket, type, content)
        self._producer.post(record, log_failure)
