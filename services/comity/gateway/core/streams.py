"""Server-sent events. An id counts the reader's own events, and means the same on any instance."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

from comity.errors import BadInput, Refused
from comity.gateway.core.index import EventRow, SeatRow
from comity.gateway.core.replica import Replica
from comity.gateway.core.responses import Responses
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.tokens import Grant


class Streams:
    def __init__(self, settings: GatewaySettings, replica: Replica, responses: Responses) -> None:
        self._settings, self._replica, self._responses = settings, replica, responses
        self._open: Counter[str] = Counter()

    @property
    def open_count(self) -> int:
        return self._open.total()

    @contextmanager
    def slot(self, grant: Grant) -> Iterator[None]:
        if self._open[grant.digest] >= (most := self._settings.gateway_max_streams_per_token):
            raise Refused("too_many", f"this token has {most:,} open streams, which is the limit")
        if self.open_count >= self._settings.gateway_max_streams:
            raise Refused("busy", "this gateway holds as many streams as it may")
        self._open[grant.digest] += 1
        try:
            yield
        finally:
            self._open -= Counter([grant.digest])

    def of_one(
        self, grant: Grant, row: SeatRow, last_id: str | None
    ) -> AsyncIterator[bytes] | None:
        """From the negotiation's first event to its last. None if the caller has had them all."""
        after = int(last_id) if last_id else -1
        if row.phase == "closed" and not self._replica.index.events_of(row, after):
            return None
        return self._of_one(grant, row, after)

    async def _of_one(self, grant: Grant, row: SeatRow, after: int) -> AsyncIterator[bytes]:
        index = self._replica.index
        while self._may_read(grant):
            if events := index.events_of(row, after):
                for event in events:
                    after = event.number
                    frame = await self._frame(event, str(after))
                    if not self._may_read(grant):
                        return
                    yield frame
            elif index.row(row.reader, row.serial).phase == "closed":
                return
            else:
                await self._replica.notifier.next_change(row.opening).wait()

    def of_all(self, grant: Grant, reader: str, last_id: str | None) -> AsyncIterator[bytes]:
        """An id holds a count for each partition. `0` is the very start, and none is now."""
        partitions = range(self._replica.partitions)
        if not last_id:
            counts = [self._replica.index.event_count(reader, each) for each in partitions]
        else:
            counts = [0 for _ in partitions] if last_id == "0" else [*map(int, last_id.split("."))]
        if len(counts) != len(partitions):
            raise BadInput.at(("Last-Event-ID",), "is not an id of this stream")
        return self._of_all(grant, reader, counts)

    async def _of_all(self, grant: Grant, reader: str, counts: list[int]) -> AsyncIterator[bytes]:
        index = self._replica.index
        # So that a caller who is cut off before its first event has an id to resume from.
        yield _frame("ready", _vector(counts), b"{}")
        while self._may_read(grant):
            events = [e for each in enumerate(counts) for e in index.events_on(reader, *each)]
            for event in events:
                counts[event.part] = event.position
                frame = await self._frame(event, _vector(counts))
                if not self._may_read(grant):
                    return
                yield frame
            if not events:
                await self._replica.notifier.next_change(("reader", reader)).wait()

    def _may_read(self, grant: Grant) -> bool:
        return self._replica.is_ready and grant.digest in self._replica.tokens.grants

    async def _frame(self, event: EventRow, id: str) -> bytes:
        await asyncio.sleep(0)  # a reader that keeps up would otherwise have the gateway to itself
        return _frame(event.type, id, await self._responses.event(event))


def _frame(type: str, id: str, data: bytes) -> bytes:
    return b"event: %b\nid: %b\ndata: %b\n\n" % (type.encode(), id.encode(), data)


def _vector(counts: list[int]) -> str:
    return ".".join(map(str, counts))
