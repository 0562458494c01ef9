"""The open cases in the order of their deadlines."""

from collections.abc import Mapping
from heapq import heapify, heappop, heappush

from comity.coordinator.case import Case


class Deadlines:
    def __init__(self, cases: Mapping[bytes, Case]) -> None:
        self._cases = cases
        self._heap: list[tuple[int, bytes]] = []
        self._rebuild()

    def set(self, case: Case, deadline: int) -> None:
        case.deadline = deadline
        heappush(self._heap, (deadline, case.key))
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
