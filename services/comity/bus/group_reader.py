"""Reading a topic at least once as a consumer group, while its records are handled side by side.

The group's offset is the oldest record that any lane is owed. Its metadata holds each lane's
position, so that a record which is stuck does not make all later ones come again.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError
from aiokafka.structs import OffsetAndMetadata

from comity.bus.connection import Bus
from comity.bus.group_offsets import commit_for_good, committed_offsets, offset_for, positions_in
from comity.bus.lanes import InHand, Lane
from comity.bus.reading import polls
from comity.bus.records import Incoming
from comity.runtime.logs import get_logger

log = get_logger(__name__)

Offsets = dict[int, OffsetAndMetadata]
"""By partition."""

_SESSION_TIMEOUT_MS = 6000
_METADATA_EVERY_MS = 2000
"""Queries go to a partition soon after it is added, or to an inbox soon after it is made again."""
_COMMIT_EVERY_S = 0.5
_POLLS_PER_TURN = 5
"""Lanes that are at different offsets take turns."""


async def _none_kept() -> Offsets:
    return {}


@dataclass(slots=True)
class _Turn:
    """Where the consumer is on one partition, and how it has fared since it last jumped."""

    offset: int
    polls: int = 0
    has_read: bool = False


@dataclass(eq=False)
class GroupReader(ConsumerRebalanceListener):  # type: ignore[misc]
    topic: str
    group: str
    lanes: Sequence[Lane]
    handle: Callable[[InHand], None]
    """Must not block."""
    assigned: Callable[[list[int]], object]
    revoked: Callable[[], object]
    """Must drop the work in hand, as whoever reads those partitions next gets it again."""
    fallback: Callable[[], Awaitable[Offsets]] = _none_kept
    """Where to begin if the group has no offset, in place of the topic's beginning."""
    committed: Callable[[Offsets], object] = lambda _: None
    missed: Callable[[], object] = lambda: None
    """Called where records may have expired that the group never handled."""

    async def run(self, bus: Bus) -> None:
        self._forget()
        async with bus.consumer(
            group_id=self.group,
            auto_offset_reset="earliest",
            session_timeout_ms=_SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=_METADATA_EVERY_MS,
            fetch_max_bytes=min(lane.max_bytes for lane in self.lanes),
        ) as consumer:
            self._consumer: AIOKafkaConsumer = consumer
            consumer.subscribe([self.topic], listener=self)
            try:
                await self._read()
            finally:
                await self._commit(self._offsets())

    def _forget(self) -> None:
        self._newly_assigned: list[TopicPartition] = []
        self._turns: dict[int, _Turn] = {}
        self._committed: Offsets = {}
        for lane in self.lanes:
            lane.clear()
            lane.missed = self.missed

    async def _read(self) -> None:
        commit_at = 0.0
        async for batches in polls(self._consumer):
            for records in batches:
                self._take(records)
            if self._newly_assigned:
                await self._begin(self._newly_assigned)
            for number in self._turns:
                self._steer(TopicPartition(self.topic, number))
            if time.monotonic() > commit_at:
                await self._commit(self._offsets())
                commit_at = time.monotonic() + _COMMIT_EVERY_S

    async def _begin(self, partitions: list[TopicPartition]) -> None:
        offsets = await committed_offsets(self._consumer, partitions)
        if len(offsets) < len(partitions):
            offsets = await self.fallback() | offsets
        firsts = await self._consumer.beginning_offsets(partitions)
        if partitions is not self._newly_assigned:  # revoked meanwhile
            return
        self._newly_assigned = []
        for partition, first in firsts.items():
            number = partition.partition
            kept = offsets.get(number, OffsetAndMetadata(first, ""))
            if first > kept.offset + 1:  # a transaction's marker follows the last record
                place = f"{self.topic}:{number}:{kept.offset}-{first - 1}"
                log.error("records expired before they were handled", place=place)
            if first > (kept.offset if number in offsets else 0):
                self.missed()
            positions = [
                [*(each for each in owed if each >= first), max(following, first)]
                for *owed, following in positions_in(kept, len(self.lanes))
            ]
            for lane, position in zip(self.lanes, positions, strict=True):
                lane.start(number, position)
            self._jump(partition, min(position[0] for position in positions))

    def _take(self, records: list[Incoming]) -> None:
        number = records[0].partition
        if (turn := self._turns.get(number)) is None:  # it will be read again once it has begun
            return
        if records[0].offset < turn.offset:  # the topic was made again
            turn.offset = 0
            for lane in self.lanes:
                lane.start(number, [0])
        for lane in self.lanes:
            for each in lane.take(records, turn.offset):
                self.handle(each)
        turn.offset, turn.has_read = records[-1].offset + 1, True

    def _steer(self, partition: TopicPartition) -> None:
        turn = self._turns[number := partition.partition]
        wanted = {at for lane in self.lanes if lane.has_room for at in lane.wanted(number)}
        # It pauses, and goes on polling, since a member that does not poll leaves its group.
        (self._consumer.resume if wanted else self._consumer.pause)(partition)
        if not wanted:
            return
        turn.polls += 1
        later = {offset for offset in wanted if offset > turn.offset}
        if turn.offset not in wanted:
            # By lot, as in any fixed order the first could use up the room each time.
            self._jump(partition, random.choice(list(wanted)))
        elif len(wanted) > 1 and turn.polls >= _POLLS_PER_TURN and (turn.has_read or not later):
            self._jump(partition, min(later or wanted))

    def _jump(self, partition: TopicPartition, offset: int) -> None:
        self._consumer.seek(partition, offset)
        self._turns[partition.partition] = _Turn(offset)

    def _offsets(self) -> Offsets:
        return {
            number: offset_for([lane.position(number) for lane in self.lanes])
            for number in self._turns
        }

    async def _commit(self, offsets: Offsets) -> None:
        """A failure only means that some records come again."""
        if offsets and offsets != self._committed:
            with suppress(KafkaError, TimeoutError):
                async with asyncio.timeout(2):
                    await commit_for_good(self._consumer, self.topic, offsets)
                self._committed = offsets
                self.committed(offsets)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self.revoked()
        offsets = self._offsets()
        self._forget()
        await self._commit(offsets)

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._newly_assigned = list(assigned)
        self.assigned(sorted(each.partition for each in assigned))
