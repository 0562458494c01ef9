"""A partition from one restore to the next fault. Nothing in it outlives a failed commit.

It meets Kafka only through the consumer and the transactions that it is handed, and time only
through its clock, so the simulator runs this very code.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from aiokafka import AIOKafkaConsumer, TopicPartition
from msgspec.json import encode

from comity.bus.connection import PASSING_FAULTS
from comity.bus.reading import seek_all
from comity.bus.records import Incoming, Outgoing
from comity.bus.topics import Topics
from comity.processor.directory import Directory
from comity.processor.metrics import Metrics
from comity.processor.outbox import Outbox
from comity.processor.restore import CHECKPOINT_KEY, CLAIM_KEY, Checkpoint, restore
from comity.processor.stage import Context, Interrupted, Service
from comity.processor.transaction import Transactions
from comity.runtime.logs import get_logger
from comity_contracts.events import Layout
from comity_contracts.versions import STATE_VERSION

log = get_logger(__name__)

_SLICE_S = 0.05
"""How long one transaction's work may keep the other partitions waiting."""
_SLICE_BYTES = 8 * 2**20
_IDLE_POLL_MS = 250
_GROUP_OFFSETS_EVERY_S = 1


@dataclass(eq=False)
class Partition:
    """One partition of one service, as assigned to this instance."""

    topics: Topics
    service: Service
    layout: Layout
    number: int
    directory: Directory
    metrics: Metrics
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    ready: bool = False

    def inputs(self) -> list[TopicPartition]:
        """Includes a share of any partitions added later, whose senders must hear of it."""
        return [
            TopicPartition(topic, number)
            for topic in self.service.inputs
            for number in range(
                self.number, self.directory.partitions.get(topic, 0), self.layout.partitions
            )
        ]


class OwnedPartition:
    def __init__(
        self,
        partition: Partition,
        consumer: AIOKafkaConsumer,
        transactions: Transactions,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._partition, self._consumer, self._transactions = partition, consumer, transactions
        self._state_topic, self._clock = partition.topics.state(partition.service.name), clock
        self._inputs = partition.inputs()
        self._shown_to_group: dict[TopicPartition, int] = {}
        self._shown_at = self._fetched_at = 0.0
        self.wake_at: int | None = 0

    async def restore(self, state_reader: AIOKafkaConsumer) -> None:
        """Call it first, once the last owner is fenced."""
        partition = self._partition
        topics, service, number = partition.topics, partition.service, partition.number
        # 1. A record of our own marks the true end of the state, and tells the broker's time.
        claim = Outgoing(self._state_topic, number, CLAIM_KEY, b"")
        self._state_end = await self._transactions.commit([], [claim])
        # 2. Read the state back, and make the stage from it.
        restored = await restore(state_reader, topics, service, number, self._state_end)
        self._store, self._next = restored.store, restored.next_offsets
        source, directory = f"/{topics.namespace}/{service.name}", partition.directory
        known = directory.partitions, directory.limits
        self._outbox = Outbox(source, topics, number, partition.layout.partitions, *known)
        self.stage = service.stage(
            Context(
                *(topics, partition.layout, number, self._store, restored.archive, self._outbox),
                now=self._transactions.now,
                look_up=self._look_up,
            )
        )
        restored.archive.clear()
        # 3. Go on from the checkpoint's offsets. A checkpoint comes before any output.
        await self._seek()
        await self.commit(group_offsets=True)

    async def _seek(self) -> None:
        if unread := [each for each in self._inputs if each not in self._next]:
            self._next.update(await self._consumer.beginning_offsets(unread))
        if added := [each for each in self._inputs if each.partition != self._partition.number]:
            log.error(
                "partitions were added to a live topic; commands sent to them are refused",
                partitions=[f"{each.topic}:{each.partition}" for each in added],
            )
        seek_all(self._consumer, {each: self._next[each] for each in self._inputs})

    async def turn(self) -> None:
        """Fetches once, and works through what came in as many transactions as it takes."""
        if self._partition.inputs() != self._inputs:
            raise Interrupted("the partitions of an input topic have changed")
        wait_ms = _IDLE_POLL_MS
        if self.wake_at is not None:
            wait_ms = max(1, min(wait_ms, self.wake_at - self._transactions.now()))
        fetched = await self._consumer.getmany(timeout_ms=wait_ms)
        self._fetched_at = self._clock()
        records = deque(record for each in self._inputs for record in fetched.get(each, ()))
        await self._work(records)
        while records and not self._partition.stopping.is_set():
            await self.commit()
            await self._work(records)
        if not records:
            # Past transaction markers too, or retention could leave our offset out of range.
            for each in self._inputs:
                self._next[each] = await self._consumer.position(each)
        await self.commit()
        self.wake_at = await self.stage.wake()
        if self._outbox.records:
            await self.commit()
        lag = sum((self._consumer.highwater(each) or 0) - self._next[each] for each in self._inputs)
        self._partition.metrics.progress(self._partition.number, self.stage.open_count, max(0, lag))

    async def _work(self, records: deque[Incoming]) -> None:
        until = self._clock() + _SLICE_S
        while records and self._outbox.size < _SLICE_BYTES and self._clock() < until:
            record = records[0]
            if await self.stage.handle(record):
                self._next[TopicPartition(record.topic, record.partition)] = record.offset + 1
                records.popleft()

    async def commit(self, *, group_offsets: bool = False) -> None:
        """Outputs, changed state and the next input offsets, in one transaction."""
        due = group_offsets or self._clock() > self._shown_at + _GROUP_OFFSETS_EVERY_S
        show = dict(self._next) if due and self._next != self._shown_to_group else None
        outputs, notes = self._outbox.take()
        if outputs or show or self._store.has_changes:
            started = self._clock()
            self._state_end = await self._transactions.commit(outputs, self._state_records(), show)
            self._partition.metrics.commit_seconds.observe(self._clock() - started)
            self.stage.committed()
        if show:
            self._shown_to_group, self._shown_at = show, self._clock()
        self._partition.metrics.publish(notes)

    def _state_records(self) -> list[Outgoing]:
        changes = self._store.take_changes(self._state_end)
        offsets = [(each.topic, each.partition, offset) for each, offset in self._next.items()]
        checkpoint = Checkpoint(STATE_VERSION, self._store.first_needed(self._state_end), offsets)
        changes.append((CHECKPOINT_KEY, encode(checkpoint)))
        topic, number = self._state_topic, self._partition.number
        return [Outgoing(topic, number, key, value) for key, value in changes]

    async def _look_up(self, topics: Collection[str]) -> None:
        try:
            await self._partition.directory.find(topics, self._fetched_at)
        except PASSING_FAULTS as error:
            raise Interrupted(f"cannot look up a topic: {error!r}") from None
