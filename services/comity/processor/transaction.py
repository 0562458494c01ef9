"""The one place where anything is committed."""

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence

from aiokafka import AIOKafkaProducer, TopicPartition

from comity.bus.records import Outgoing
from comity.bus.sending import send_all
from comity.processor.directory import Directory
from comity.processor.stage import Interrupted

TRANSACTION_TIMEOUT_MS = 10_000
"""Short, as an open transaction holds up every reader of its partitions."""

_GIVE_UP_S = 15
_CHECK_S = 0.25
_PROMPT_REPLY_MS = 250
_REQUEST_BYTES = 4 * 2**20
"""The producer puts all that waits for a broker in one request, and brokers limit its size."""


class Transactions:
    """Commits for one partition, whose last owner was fenced when `producer` started."""

    def __init__(self, producer: AIOKafkaProducer, directory: Directory, group: str) -> None:
        self._producer, self._directory, self._group = producer, directory, group
        self._topics: set[str] = set()
        self._clock_offset_ms: int | None = None

    def now(self) -> int:
        """The broker's clock, which is the one that stamps answers."""
        return _monotonic_ms() + (self._clock_offset_ms or 0)

    async def commit(
        self,
        outputs: Sequence[Outgoing],
        state: Sequence[Outgoing],
        group_offsets: Mapping[TopicPartition, int] | None = None,
    ) -> int:
        """All or nothing. Gives an offset of the state topic at or below its next record."""
        topics = {record.topic for record in outputs} | {state[0].topic}
        work = asyncio.ensure_future(self._commit(outputs, state, group_offsets, topics))
        give_up = time.monotonic() + _GIVE_UP_S
        try:
            # aiokafka would try a deleted topic forever.
            while not (await asyncio.wait([work], timeout=_CHECK_S))[0]:
                if gone := topics.difference(self._directory.partitions):
                    raise Interrupted(f"the topic {min(gone)} has gone")
                if time.monotonic() > give_up:
                    raise Interrupted(f"a transaction took more than {_GIVE_UP_S} s")
            return work.result()
        finally:
            work.cancel()

    async def _commit(
        self,
        outputs: Sequence[Outgoing],
        state: Sequence[Outgoing],
        group_offsets: Mapping[TopicPartition, int] | None,
        topics: set[str],
    ) -> int:
        producer = self._producer
        if not topics <= self._topics:
            # Dropping deleted inboxes keeps a lenient broker from making them again.
            self._topics = topics | self._topics.intersection(self._directory.partitions)
            await producer.client.set_topics(self._topics)
        # 1. Send, and await every result: aiokafka would commit past a rejected record.
        await producer.begin_transaction()
        for records in _in_requests([*outputs, *state]):
            sent_at = _monotonic_ms()
            written = await send_all(
                producer, records, transactional=True, limits=self._directory.limits
            )
        stamp = written[state[0].topic, state[0].partition]
        self._set_clock(stamp.timestamp, sent_at)
        # 2. Show tools that measure lag how far we are.
        if group_offsets:
            await producer.send_offsets_to_transaction(group_offsets, self._group)
        # 3. Commit.
        await producer.commit_transaction()
        return int(stamp.offset) + 1

    def _set_clock(self, stamp: int, sent_at: int) -> None:
        """A slow reply says little of the time, but it does show a clock that has jumped."""
        least, most = stamp - _monotonic_ms(), stamp - sent_at
        if self._clock_offset_ms is None or most - least < _PROMPT_REPLY_MS:
            self._clock_offset_ms = most
        else:
            self._clock_offset_ms = min(max(self._clock_offset_ms, least), most)


def _in_requests(records: Sequence[Outgoing]) -> Iterator[Sequence[Outgoing]]:
    start = size = 0
    for index, record in enumerate(records):
        if size and size + record.size > _REQUEST_BYTES:
            yield records[start:index]
            start, size = index, 0
        size += record.size
    yield records[start:]


def _monotonic_ms() -> int:
    return time.monotonic_ns() // 1_000_000
