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
from comity.gateway.core.commands import log_failure
from comity.gateway.core.index import SeatRow
from comity.gateway.core.replica import Replica
from comity.gateway.core.seats import JoinedSeat
from comity.processor.absence import Absence

RECONNECT_MS = 10_000
"""What callers get on top of their timeout, to find an instance that has just started."""

LEAST_SERVED_MS = 600_000

_LOOK_EVERY_S = 0.2


class _Wait(NamedTuple):
    round: int
    draft: int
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
        self._waits: dict[str, _Wait] = {}
        """By opening."""
        self._absence: Absence | None = None

    async def run(self) -> None:
        while True:
            if self._replica.is_in_touch:
                self.look()
            await asyncio.sleep(_LOOK_EVERY_S)

    def look(self) -> None:
        replica, now = self._replica, int(self._clock() * 1000)
        changed, replica.changed_waits = replica.changed_waits or set(), set()
        grace_ms = 0
        if self._absence is None:
            self._absence, changed, grace_ms = Absence(now), replica.index.unclosed(), RECONNECT_MS
        self._absence.seen(now, counts=bool(self._waits))
        with_token = replica.agents_with_token() if changed else set()
        for opening in changed:
            self._follow(opening, with_token, now - self._absence.until(now) + grace_ms)
        in_service = now - self._absence.total_ms
        for opening in [each for each, wait in self._waits.items() if wait.due < in_service]:
            round, draft, *_ = self._waits.pop(opening)
            for row in replica.index.owing(opening):
                if (row.round, row.draft) == (round, draft) and (ticket := replica.ticket(row)):
                    self._post(row, ticket, "time_up", round=round, draft=draft)

    def _follow(self, opening: str, with_token: set[str], start: int) -> None:
        replica = self._replica
        earlier = self._waits.pop(opening, None)
        for row in replica.index.owing(opening):
            seat, ticket = replica.seats.of(row), replica.ticket(row)
            if not ticket:
                continue
            if row.owes == "join" and row.reader in with_token and not replica.seats.ticket(row):
                # The seat keeps the ticket for the release, even if the token is revoked.
                self._post(row, ticket, "keep_time", phase="joining")
                invited = JoinedSeat(row.id, opening, row.reader, "", ticket=ticket)
                self._producer.post(invited.record(self._topics), log_failure)
            elif seat and not seat.ticket and not earlier:  # it was joined in state of version 1
                self._post(row, ticket, "keep_time", phase="rounds")
            assert row.deadline is not None
            if earlier and (earlier.round, earlier.draft) == (row.round, row.draft):
                due = earlier.due + row.deadline - earlier.deadline  # it may have been extended
            else:
                left_ms = max(row.deadline - replica.clock.now(), LEAST_SERVED_MS)
                due = start + min(left_ms, row.deadline - row.wait_began_at)
            self._waits[opening] = _Wait(row.round, row.draft, row.deadline, due)

    def _post(self, row: SeatRow, ticket: Ticket, type: str, **content: Any) -> None:
        record = command_record(self._topics, row.reader, ticket, type, content)
        self._producer.post(record, log_failure)
