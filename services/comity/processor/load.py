"""What all the partitions of one instance hold together, as they share its memory and its core."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from comity.processor.allowance import Allowance
from comity.processor.stage import Stage

_SENDING_BYTES = 32 * 2**20


class Load:
    def __init__(self) -> None:
        self.stages: dict[int, Stage] = {}
        """By partition."""
        self.allowance = Allowance()
        self._sending_bytes = 0
        self._sent = asyncio.Event()

    def held_bytes(self) -> int:
        return sum(stage.held_bytes for stage in self.stages.values())

    @contextmanager
    def sending(self, size: int) -> Iterator[None]:
        self._sending_bytes += size
        try:
            yield
        finally:
            self._sending_bytes -= size
            self._sent.set()

    async def room_to_send(self) -> None:
        while self._sending_bytes > _SENDING_BYTES:
            self._sent.clear()
            await self._sent.wait()
