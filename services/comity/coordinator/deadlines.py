"""The open cases in the order of their deadlines."""

from collections.abc import Mapping
from heapq import heapify, heappop, heappush

from comity.coordinator.stored import Case

_NOT_YET = 2**62


class Deadlines:
    def __init__(self, cases: Mapping[bytes, Case]) -> None:
        self._cases = cases
        self._heap: list[tuple[int, bytes]] = []
        self._unsent_waits_ms: dict[bytes, int] = {}
        self._rebuild()

    def begin_wait(self, case: Case) -> None:
        """The case has no deadline while its invitations or queries are only in the outbox."""
        case.deadline = _NOT_YET
        self._unsent_waits_ms[case.key] = case.last.deadline - case.last.at

    def start_waits(self, now: int) -> None:
        """A party's time starts when its query is on the bus, however long the commit took."""
        for key, wait_ms in self._unsent_waits_ms.items():
            if case := self._cases.get(key):
                case.deadline = max(case.last.deadline, now + wait_ms)
                heappush(self._heap, (case.deadline, key))
        self._unsent_waits_ms.clear()
        # Most deadlines are met, and their entries would otherwise stay until they were due.
        if len(self._heap) > 4 * len(self._cases) + 1000:
            self._rebuild()

    def earliest(self) -> Case | None:
        while self._heap:
            deadline, key = self._heap[0]
            if (case := self._cases.get(key)) and case.deadline == deadline:
                return case
            heappop(self._heap)
        return None

    def _rebuild(self) -> None:
        self._heap = [(case.deadline, key) for key, case in self._cases.items()]
        heapify(self._heap)
