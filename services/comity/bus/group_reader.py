"""Reading a topic at least once as a consumer group, while its records are handled side by side."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from comity.bus.connection import Bus
from comity.bus.reading import polls
from comity.bus.records import Incoming

Done = Callable[[], object]

_SESSION_TIMEOUT_MS = 6000
_METADATA_EVERY_MS = 2000
"""Queries go to a partition soon after it is added, or to an inbox soon after it is made again."""
_COMMIT_EVERY_S = 0.5


@dataclass(eq=False)
class GroupReader(ConsumerRebalanceListener):  # type: ignore[misc]
    topic: str
    group: str
    handle: Callable[[Incoming, Done], None]
    """Must not block. It calls `Done`, then or later, once the record need never be seen again."""
    assigned: Callable[[list[int]], object]
    max_in_hand: int
    max_bytes_in_hand: float = float("inf")
    revoked: Callable[[], object] = lambda: None
    start: Mapping[int, int] = field(default_factory=dict)
    """By partition, the offset below which records are passed over."""

    async def run(self, bus: Bus) -> None:
        self._in_hand: dict[TopicPartition, dict[int, int]] = {}
        """The size of each record that is not done, by offset."""
        self._next: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}
        async with bus.consumer(
            group_id=self.group,
            auto_offset_reset="earliest",
            session_timeout_ms=_SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=_METADATA_EVERY_MS,
        ) as consumer:
            self._consumer: AIOKafkaConsumer = consumer
            consumer.subscribe([self.topic], listener=self)
            try:
                await self._read()
            finally:
                await self._commit()

    async def _read(self) -> None:
        consumer, commit_at = self._consumer, 0.0
        async for batches in polls(consumer):
            for records in batches:
                self._take(TopicPartition(self.topic, records[0].partition), records)
            # It pauses, and goes on polling, since a member that does not poll leaves its group.
            if (is_full := self._is_full()) != bool(consumer.paused()):
                (consumer.pause if is_full else consumer.resume)(*consumer.assignment())
            if time.monotonic() > commit_at:
                await self._commit()
                commit_at = time.monotonic() + _COMMIT_EVERY_S

    def _take(self, partition: TopicPartition, records: list[Incoming]) -> None:
        in_hand = self._in_hand.setdefault(partition, {})
        start = self.start.get(partition.partition, 0)
        self._next[partition] = records[-1].offset + 1
        if self._next[partition] < start:
            self._consumer.seek(partition, start)
        wanted = [record for record in records if record.offset >= start]
        in_hand.update({record.offset: len(record.value or b"") for record in wanted})
        for record in wanted:
            self.handle(record, partial(in_hand.pop, record.offset, None))

    def _is_full(self) -> bool:
        sizes = [size for in_hand in self._in_hand.values() for size in in_hand.values()]
        return len(sizes) >= self.max_in_hand or sum(sizes) >= self.max_bytes_in_hand

    async def _commit(self) -> None:
        """Up to the oldest record still in hand. A failure only means that some come again."""
        offsets = {
            partition: min(self._in_hand[partition], default=following)
            for partition, following in self._next.items()
        }
        if offsets and offsets != self._committed:
            with suppress(KafkaError, TimeoutError):
                async with asyncio.timeout(2):
                    await self._consumer.commit(offsets)
                self._committed = offsets

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self.revoked()
        await self._commit()
        self._in_hand, self._next = {}, {}

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.assigned(sorted(each.partition for each in assigned))
