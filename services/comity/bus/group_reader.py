"""Reading an inbox at least once, while its messages are handled side by side."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from comity.bus.connection import Bus
from comity.bus.records import Incoming
from comity.runtime.logs import get_logger

log = get_logger("comity.agent")

Done = Callable[[], None]
Handler = Callable[[Incoming, Done], None]
"""Must not block. It calls `Done`, then or later, once the message need never be seen again."""

_SESSION_TIMEOUT_MS = 6000
_METADATA_EVERY_MS = 2000
"""Queries go to a partition soon after it is added, or to an inbox soon after it is made again."""
_COMMIT_EVERY_S = 0.5
_MAX_IN_HAND = 20_000


class Inbox(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, bus: Bus, agent: str, handler: Handler, ready: asyncio.Event) -> None:
        self._bus, self._agent, self._handler, self._ready = bus, agent, handler, ready
        self._topic, self._group = bus.topics.inbox(agent), bus.topics.agent_group(agent)
        self._consumer: AIOKafkaConsumer
        self._in_hand: dict[TopicPartition, set[int]] = {}
        self._next: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}

    async def run(self) -> None:
        async with self._bus.consumer(
            group_id=self._group,
            auto_offset_reset="earliest",
            session_timeout_ms=_SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=_METADATA_EVERY_MS,
        ) as self._consumer:
            self._consumer.subscribe([self._topic], listener=self)
            try:
                await self._read()
            finally:
                await self._commit()

    async def _read(self) -> None:
        commit_at = 0.0
        while True:
            if sum(map(len, self._in_hand.values())) >= _MAX_IN_HAND:
                await asyncio.sleep(0.05)
            else:
                fetched = await self._consumer.getmany(timeout_ms=250, max_records=500)
                for partition, records in fetched.items():
                    in_hand = self._in_hand.setdefault(partition, set())
                    self._next[partition] = records[-1].offset + 1
                    in_hand.update(record.offset for record in records)
                    for record in records:
                        self._handler(record, partial(in_hand.discard, record.offset))
                await asyncio.sleep(0)  # a full buffer would otherwise keep the answers from going
            if time.monotonic() > commit_at:
                await self._commit()
                commit_at = time.monotonic() + _COMMIT_EVERY_S

    async def _commit(self) -> None:
        """Up to the oldest message still in hand. A failure only means that some come again."""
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
        await self._commit()
        self._in_hand, self._next = {}, {}

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._ready.set()
        log.info("ready", agent=self._agent, partitions=sorted(each.partition for each in assigned))
