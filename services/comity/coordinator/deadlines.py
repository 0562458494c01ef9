"""The open negotiations in the order of their deadlines.

A deadline is held less the time that the partition has been out of service, and that time is added
again when it is read. An outage thus puts off every deadline at once.
"""

from collections.abc import Mapping
from heapq import heapify, heappop, heappush

from comity.coordinator.stored import OpenNegotiation
from comity.processor.absence import Absence


class Deadlines:
    def __init__(self, by_key: Mapping[bytes, OpenNegotiation], absence: Absence) -> None:
        self._by_key, self._absence = by_key, absence
        self._heap: list[tuple[int, bytes]] = []
        self._unsent_waits_ms: dict[bytes, int] = {}
        self._rebuild()

    def begin_wait(self, negotiation: OpenNegotiation) -> None:
        """It has no deadline while its invitations or queries are only in the outbox."""
        negotiation.deadline, last = None, negotiation.last
        self._unsent_waits_ms[negotiation.key] = last.deadline - last.at

    def start_waits(self, now: int) -> None:
        """A party's time starts when its query is on the bus, however long the commit took."""
        start = now - self._absence.until(now)
        for key, wait_ms in self._unsent_waits_ms.items():
            if each := self._by_key.get(key):
                each.deadline = max(each.last.deadline - each.last.absent_ms, start + wait_ms)
                heappush(self._heap, (each.deadline, key))
        self._unsent_waits_ms.clear()
        # Most deadlines are met, and their entries would otherwise stay until they were due.
        if len(self._heap) > 4 * len(self._by_key) + 1000:
            self._rebuild()

    def extend(self, negotiation: OpenNegotiation, ms: int) -> None:
        """One that has yet to start will be taken from the step that was just kept."""
        if negotiation.deadline is not None:
            self._move(negotiation, ms)

    def put_off(self, negotiation: OpenNegotiation, ms: int) -> None:
        negotiation.put_off_ms = ms
        self._move(negotiation, ms)

    def bring_back(self, negotiation: OpenNegotiation) -> int:
        """Gives the deadline as it was before it was put off."""
        ms, negotiation.put_off_ms = negotiation.put_off_ms, 0
        return self._move(negotiation, -ms) + self._absence.total_ms

    def _move(self, negotiation: OpenNegotiation, ms: int) -> int:
        assert negotiation.deadline is not None
        negotiation.deadline += ms
        heappush(self._heap, (negotiation.deadline, negotiation.key))
        return negotiation.deadline

    def earliest(self) -> tuple[int, OpenNegotiation] | None:
        while self._heap:
            deadline, key = self._heap[0]
            if (each := self._by_key.get(key)) and each.deadline == deadline:
                return deadline + self._absence.total_ms, each
            heappop(self._heap)
        return None

    def _rebuild(self) -> None:
        self._heap = [(each.deadline, key) for key, each in self._by_key.items() if each.deadline]
        heapify(self._heap)
