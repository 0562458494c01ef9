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
from comity.bus.reading import read_all, seek_all
from comity.bus.records import Incoming, Outgoing
from comity.bus.topics import Topics
from comity.processor.absence import HEARTBEAT_MS, SILENCE_MS, Absence
from comity.processor.directory import Directory
from comity.processor.gaps import LostRecord, find_gaps, input_is_gone
from comity.processor.load import Load
from comity.processor.metrics import Metrics
from comity.processor.outbox import Outbox, step_limit
from comity.processor.progress import Progress
from comity.processor.restore import CHECKPOINT_KEY, CLAIM_KEY, Checkpoint, restore
from comity.processor.spans import StepSpans
from comity.processor.stage import Context, Interrupted, Service
from comity.processor.transaction import Transactions
from comity.runtime.logs import get_logger
from comity_contracts.events import Layout
from comity_contracts.versions import STATE_VERSION

log = get_logger(__name__)

_SLICE_S = 0.05
"""How long one transaction's work may keep the other partitions waiting."""
_IDLE_POLL_MS = 250
_GROUP_OFFSETS_EVERY_S = 1
_IDLE_COMMIT_S = 3600
"""Kafka closes a segment only as it is written to, and erases no playbook from an open one."""


@dataclass(eq=False)
class Partition:
    """One partition of one service, as assigned to this instance."""

    topics: Topics
    service: Service
    layout: Layout
    number: int
    directory: Directory
    metrics: Metrics
    load: Load
    progress: Progress = field(default_factory=Progress)
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    ready: bool = False
    """Whether it is restored."""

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
        self._committed_at = clock()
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
        self.absence = restored.absence or Absence(self._transactions.now())
        source, directory = f"/{topics.namespace}/{service.name}", partition.directory
        known = directory.partitions, directory.limits
        most = step_limit(partition.layout.max_record_bytes)
        self._outbox = Outbox(source, topics, number, partition.layout.partitions, *known, most)
        self._spans = StepSpans(service.name, self._outbox)
        self.stage = partition.load.stages[number] = service.stage(
            Context(
                *(topics, partition.layout, number, self._store, self._outbox),
                now=self._transactions.now,
                look_up=self._look_up,
                absence=self.absence,
                held_bytes=partition.load.held_bytes,
                allowance=partition.load.allowance,
                begin_trace=self._spans.begin_trace,
            )
        )
        if service.archive:
            async for records in read_all(state_reader, TopicPartition(service.archive, number)):
                self.stage.recall([record.value for record in records if record.value])
        self._seen(restarted=True)
        # 3. Go on from the checkpoint's offsets. A checkpoint comes before any output.
        await self._seek()
        await self.commit(group_offsets=True)

    def release(self) -> None:
        """Frees the stage's memory at once, as a new one may be about to take as much."""
        stages, number = self._partition.load.stages, self._partition.number
        if (stage := vars(self).pop("stage", None)) and stages.get(number) is stage:
            del stages[number]

    async def _seek(self) -> None:
        if read := {each: self._next[each] for each in self._inputs if each in self._next}:
            await self._pass_gaps(read)
        if unread := [each for each in self._inputs if each not in self._next]:
            self._next.update(await self._consumer.beginning_offsets(unread))
        if added := [each for each in self._inputs if each.partition != self._partition.number]:
            log.error(
                "partitions were added to a live topic; commands sent to them are refused",
                partitions=[f"{each.topic}:{each.partition}" for each in added],
            )
        seek_all(self._consumer, {each: self._next[each] for each in self._inputs})

    async def _pass_gaps(self, next_offsets: dict[TopicPartition, int]) -> None:
        service, gaps = self._partition.service, await find_gaps(self._consumer, next_offsets)
        if gaps and not service.skips_lost_input:
            raise input_is_gone(service.name, "; ".join(map(str, gaps)))
        for gap in gaps:
            lost = LostRecord(gap.input.topic, gap.input.partition, gap.next_offset)
            self._outbox.dead_letter(lost, f"deleted before it was read: {gap}")
            self._outbox.note("input lost", None, records=str(gap))
            self.stage.lost(gap.input.topic)
            self._next[gap.input] = gap.first_kept

    async def turn(self) -> None:
        """Fetches once, and works through what came in as many transactions as it takes."""
        if self._partition.inputs() != self._inputs:
            raise Interrupted("the partitions of an input topic have changed")
        wait_ms = _IDLE_POLL_MS
        if self.wake_at is not None:
            wait_ms = max(1, min(wait_ms, self.wake_at - self._transactions.now()))
        fetched = await self._consumer.getmany(timeout_ms=wait_ms)
        self._fetched_at = self._clock()
        last = {each: records[-1] for each, records in fetched.items() if records}
        self._partition.progress.fetched({each: last[each].offset + 1 for each in last})
        await self._show_presence(max((record.timestamp for record in last.values()), default=0))
        records = deque(record for each in self._inputs for record in fetched.get(each, ()))
        await self._work(records)
        while records and not self._partition.stopping.is_set():
            await self.commit()
            self._report_progress()
            await self._work(records)
        if not records:
            # Past transaction markers too, or retention could leave our offset out of range.
            for each in self._inputs:
                self._next[each] = await self._consumer.position(each)
        await self.commit()
        self.wake_at = await self._spans.traced(self.stage.wake())
        if self._outbox.records:
            await self.commit()
        self._report_progress()

    async def _show_presence(self, newest_stamp: int) -> None:
        """A stamp from far ahead shows a silence that our own clock slept through."""
        since = self.absence.last_seen_at
        if not self.stage.open_count:
            self._seen()
        elif self._transactions.now() > since + HEARTBEAT_MS or newest_stamp > since + SILENCE_MS:
            await self.commit(always=True)

    def _seen(self, *, restarted: bool = False) -> None:
        counts = self.stage.open_count > 0
        self.absence.seen(self._transactions.now(), counts=counts, restarted=restarted)

    def _report_progress(self) -> None:
        partition = self._partition
        ends = {each: self._consumer.highwater(each) or 0 for each in self._inputs}
        lag = sum(max(0, end - self._next[each]) for each, end in ends.items())
        partition.progress.committed(self._next, ends, self._clock())
        partition.metrics.progress(partition.number, self.stage.open_count, lag)

    async def _work(self, records: deque[Incoming]) -> None:
        until = self._clock() + _SLICE_S
        while records and not self._outbox.is_full and self._clock() < until:
            record = records[0]
            if await self._spans.traced(self.stage.handle(record), record):
                self._next[TopicPartition(record.topic, record.partition)] = record.offset + 1
                records.popleft()

    async def commit(self, *, group_offsets: bool = False, always: bool = False) -> None:
        """Outputs, changed state and the next input offsets, in one transaction."""
        due = group_offsets or self._clock() > self._shown_at + _GROUP_OFFSETS_EVERY_S
        show = dict(self._next) if due and self._next != self._shown_to_group else None
        size, (outputs, notes) = self._outbox.size, self._outbox.take()
        always |= self._clock() > self._committed_at + _IDLE_COMMIT_S
        if always or outputs or show or self._store.has_changes:
            self._seen()
            started, state = self._clock(), self._state_records()
            with self._partition.load.sending(size):
                self._state_end = await self._transactions.commit(outputs, state, show)
            self._seen()
            self._partition.metrics.commit_seconds.observe(self._clock() - started)
            self._committed_at = self._clock()
            self.stage.committed()
            self._spans.committed()
        if show:
            self._shown_to_group, self._shown_at = show, self._clock()
        self._partition.metrics.publish(notes)

    def _state_records(self) -> list[Outgoing]:
        changes = self._store.take_changes(self._state_end)
        offsets = [(each.topic, each.partition, offset) for each, offset in self._next.items()]
        first_needed = self._store.first_needed(self._state_end)
        checkpoint = Checkpoint(STATE_VERSION, first_needed, offsets, self.absence)
        changes.append((CHECKPOINT_KEY, encode(checkpoint)))
        topic, number = self._state_topic, self._partition.number
        return [Outgoing(topic, number, key, value) for key, value in changes]

    async def _look_up(self, topics: Collection[str]) -> None:
        try:
            await self._partition.directory.find(topics, self._fetched_at)
        except PASSING_FAULTS as error:
            raise Interrupted(f"cannot look up a topic: {error!r}") from None
        await self._partition.load.room_to_send()
