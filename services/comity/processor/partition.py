"""One partition of one service, from taking it over to letting it go."""

import asyncio
import time
from collections import deque
from collections.abc import Collection
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError
from msgspec.json import encode

from comity.bus.connection import PASSING_FAULTS, Bus
from comity.bus.reading import seek_all
from comity.bus.records import Incoming, Outgoing
from comity.errors import BusError
from comity.processor.directory import Directory
from comity.processor.metrics import Metrics
from comity.processor.outbox import Outbox
from comity.processor.restore import CHECKPOINT_KEY, CLAIM_KEY, Checkpoint, Restored, restore
from comity.processor.stage import Context, Interrupted, Service
from comity.processor.transaction import TRANSACTION_TIMEOUT_MS, Transactions
from comity.runtime.logs import get_logger
from comity_contracts.events import Layout
from comity_contracts.model import VERSION

log = get_logger(__name__)

_SLICE_S = 0.05
"""How long one transaction's work may keep the other partitions waiting."""
_SLICE_BYTES = 8 * 2**20
_IDLE_POLL_MS = 250
_GROUP_OFFSETS_EVERY_S = 1
_RETRY_S = 1.5
"""Longer than a heartbeat, so that a fenced owner hears of it before it fences back."""


class Partition:
    def __init__(
        self,
        bus: Bus,
        service: Service,
        layout: Layout,
        number: int,
        directory: Directory,
        metrics: Metrics,
    ) -> None:
        self.bus, self.service, self.layout, self.number = bus, service, layout, number
        self.directory, self.metrics = directory, metrics
        self.state_topic = bus.topics.state(service.name)
        self.stopping = asyncio.Event()
        self.ready = False

    async def run(self, settled: asyncio.Event) -> None:
        """Owns the partition until `stopping`. It is taken only while the group is `settled`."""
        while not self.stopping.is_set():
            await settled.wait()
            try:
                await self._own()
            except OffsetOutOfRangeError as error:
                raise BusError(
                    f"records that the {self.service.name} has not read are gone ({error}); "
                    "it stops rather than pass over them"
                ) from None
            except (Interrupted, *PASSING_FAULTS) as error:
                if self.stopping.is_set():
                    return  # as a rule, the next owner was quicker, and does the last work again
                log.warning("starting again", partition=self.number, cause=repr(error))
                self.metrics.recoveries.inc()
                self.ready = False
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.stopping.wait(), _RETRY_S)
            finally:
                self.metrics.forget(self.number)

    def inputs(self) -> list[TopicPartition]:
        """Includes a share of any partitions added later, whose senders must hear of it."""
        return [
            TopicPartition(topic, number)
            for topic in self.service.inputs
            for number in range(
                self.number, self.directory.partitions.get(topic, 0), self.layout.partitions
            )
        ]

    async def _own(self) -> None:
        bus, name, started = self.bus, self.service.name, time.monotonic()
        own_topics = {*self.service.inputs, *self.service.outputs, self.state_topic}
        await self.directory.refresh(own_topics.union(self.directory.partitions))
        if gone := own_topics.difference(self.directory.partitions):
            raise Interrupted(f"the topic {min(gone)} does not exist")
        async with (
            bus.producer(
                transactional_id=bus.topics.transactional_id(name, self.number),
                transaction_timeout_ms=TRANSACTION_TIMEOUT_MS,
            ) as producer,
            bus.consumer(max_partition_fetch_bytes=self.layout.max_record_bytes) as consumer,
        ):
            transactions = Transactions(producer, self.directory, bus.topics.service_group(name))
            # A record of our own marks the true end of the state, and tells the broker's time.
            claim = Outgoing(self.state_topic, self.number, CLAIM_KEY, b"")
            state_end = await transactions.commit([], [claim])
            restored = await restore(bus, self.service, self.number, state_end)
            tenure = OwnedPartition(self, consumer, transactions, restored, state_end)
            await tenure.seek()
            await tenure.commit(group_offsets=True)  # a checkpoint comes before any output
            self.ready = True
            log.info(
                "partition ready",
                partition=self.number,
                open=tenure.stage.open_count,
                seconds=round(time.monotonic() - started, 2),
            )
            while not self.stopping.is_set():
                await tenure.turn()
            await tenure.commit(group_offsets=True)


class OwnedPartition:
    """The time between one restore and the next fault. Nothing in it outlives a failed commit."""

    def __init__(
        self,
        partition: Partition,
        consumer: AIOKafkaConsumer,
        transactions: Transactions,
        restored: Restored,
        state_end: int,
    ) -> None:
        self._partition, self._consumer, self._transactions = partition, consumer, transactions
        self._store, self._next, self._state_end = restored.store, restored.next_offsets, state_end
        self._inputs = partition.inputs()
        self._shown_to_group: dict[TopicPartition, int] = {}
        self._shown_at = self._fetched_at = 0.0
        self._wake_at: int | None = 0
        topics, directory = partition.bus.topics, partition.directory
        self._outbox = Outbox(
            f"/{topics.namespace}/{partition.service.name}",
            topics,
            partition.number,
            partition.layout.partitions,
            directory.partitions,
            directory.limits,
        )
        self.stage = partition.service.stage(
            Context(
                topics,
                partition.layout,
                partition.number,
                restored.store,
                restored.archive,
                self._outbox,
                transactions.now,
                self._look_up,
            )
        )
        restored.archive.clear()

    async def seek(self) -> None:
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
        if self._wake_at is not None:
            wait_ms = max(1, min(wait_ms, self._wake_at - self._transactions.now()))
        fetched = await self._consumer.getmany(timeout_ms=wait_ms)
        self._fetched_at = time.monotonic()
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
        self._wake_at = await self.stage.wake()
        if self._outbox.records:
            await self.commit()
        lag = sum((self._consumer.highwater(each) or 0) - self._next[each] for each in self._inputs)
        self._partition.metrics.progress(self._partition.number, self.stage.open_count, max(0, lag))

    async def _work(self, records: deque[Incoming]) -> None:
        until = time.monotonic() + _SLICE_S
        while records and self._outbox.size < _SLICE_BYTES and time.monotonic() < until:
            record = records[0]
            if await self.stage.handle(record):
                self._next[TopicPartition(record.topic, record.partition)] = record.offset + 1
                records.popleft()

    async def commit(self, *, group_offsets: bool = False) -> None:
        """Outputs, changed state and the next input offsets, in one transaction."""
        due = group_offsets or time.monotonic() > self._shown_at + _GROUP_OFFSETS_EVERY_S
        show = dict(self._next) if due and self._next != self._shown_to_group else None
        outputs, notes = self._outbox.take()
        if outputs or show or self._store.has_changes:
            started = time.monotonic()
            self._state_end = await self._transactions.commit(outputs, self._state_records(), show)
            self._partition.metrics.commit_seconds.observe(time.monotonic() - started)
            self.stage.committed()
        if show:
            self._shown_to_group, self._shown_at = show, time.monotonic()
        self._partition.metrics.publish(notes)

    def _state_records(self) -> list[Outgoing]:
        changes = self._store.take_changes(self._state_end)
        offsets = [(each.topic, each.partition, offset) for each, offset in self._next.items()]
        checkpoint = Checkpoint(VERSION, self._store.floor(self._state_end), offsets)
        changes.append((CHECKPOINT_KEY, encode(checkpoint)))
        topic, number = self._partition.state_topic, self._partition.number
        return [Outgoing(topic, number, key, value) for key, value in changes]

    async def _look_up(self, topics: Collection[str]) -> None:
        try:
            await self._partition.directory.find(topics, self._fetched_at)
        except PASSING_FAULTS as error:
            raise Interrupted(f"cannot look up a topic: {error!r}") from None
