"""The share of an instance's time that large records may take, as all other work waits for them."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SHARE = 0.1
_BURST_S = 3


class Allowance:
    def __init__(self) -> None:
        self._earned_back_at = 0.0
        self.turn = asyncio.Lock()
        """One is read at a time, as it takes up to a hundred times its size until it is done."""

    @property
    def is_spent(self) -> bool:
        return (self._earned_back_at - time.monotonic()) * _SHARE > _BURST_S

    def spend(self, cpu_seconds: float) -> None:
        self._earned_back_at = max(self._earned_back_at, time.monotonic()) + cpu_seconds / _SHARE

    @contextmanager
    def spending(self) -> Iterator[None]:
        started = time.thread_time()
        try:
            yield
        finally:
            self.spend(time.thread_time() - started)
