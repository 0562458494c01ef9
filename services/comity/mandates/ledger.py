"""A named mandate's claims and endings, in a topic that has one partition and is kept for good.

Every process that shares the mandate reads the same entries in the same order. So once it has read
its own claim, it knows whether that was granted, and no process needs a lock.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager

import msgspec
from aiokafka import TopicPartition

from comity.bus.connection import Bus
from comity.bus.reading import bounds, polls, read_between, seek_all
from comity.bus.records import Incoming, event_headers
from comity.errors import BusError
from comity.mandates.count import Claim, Count, Ending
from comity_contracts.problems import quoted

_decode = msgspec.json.Decoder(Claim | Ending).decode


class Ledger:
    """Mandates may share a topic, as each entry has its mandate's id as the key."""

    def __init__(self, bus: Bus, topic: str, id: str) -> None:
        self.count = Count()
        self._bus, self._partition, self._key = bus, TopicPartition(topic, 0), id.encode()
        self._next, self._has_read = 0, asyncio.Event()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """Brings the count up to date. Inside the block, `follow` must run for `append` to end."""
        partition = self._partition
        async with self._bus.consumer() as self._consumer, self._bus.producer() as self._producer:
            first, end = await bounds(self._consumer, partition)
            if not first <= self._next <= end:
                raise self._count_lost("has lost records")
            async for records in read_between(self._consumer, partition, self._next, end):
                self._read(records)
            seek_all(self._consumer, {partition: self._next})
            yield

    async def follow(self, changed: Callable[[], object]) -> None:
        async for batches in polls(self._consumer):
            for records in batches:
                self._read(records)
                changed()

    async def append(self, entries: Sequence[Claim | Ending]) -> None:
        """Returns once the count has them all."""
        source, sent = f"/{self._bus.topics.namespace}/mandate", []
        for entry in entries:
            headers = event_headers(source, type(entry).__name__.lower(), secrets.token_hex(12))
            value, (topic, number) = msgspec.json.encode(entry), self._partition
            sent.append(
                await self._producer.send(topic, value, self._key, number, headers=[*headers])
            )
        last = max(each.offset for each in await asyncio.gather(*sent))
        while self._next <= last:
            self._has_read.clear()
            await self._has_read.wait()

    def _read(self, records: Iterable[Incoming]) -> None:
        for record in records:
            if record.key == self._key:
                try:
                    self.count.add(_decode(record.value or b""))
                except (msgspec.DecodeError, UnicodeDecodeError):
                    fault = f"has a record that this release cannot read, at offset {record.offset}"
                    raise self._count_lost(fault) from None
            self._next = record.offset + 1
        self._has_read.set()

    def _count_lost(self, fault: str) -> BusError:
        return BusError(
            f"{self._partition.topic} {fault}, so the count of the mandate "
            f"{quoted(self._key.decode())} is not known; give what is left of it a new name"
        )
