"""Reading stretches of partitions, outside any consumer group."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Mapping

from aiokafka import AIOKafkaConsumer, TopicPartition

from comity.bus.connection import BRIEF_FETCH_MS, Bus, Unreachable
from comity.bus.records import Incoming

_POLL_MS = 200
_STALLED_S = 30


def partitions_of(topic: str, count: int) -> list[TopicPartition]:
    return [TopicPartition(topic, partition) for partition in range(count)]


def seek_all(consumer: AIOKafkaConsumer, offsets: Mapping[TopicPartition, int]) -> None:
    consumer.assign(list(offsets))
    for partition, offset in offsets.items():
        consumer.seek(partition, offset)


async def start_at_end(consumer: AIOKafkaConsumer, partitions: Iterable[TopicPartition]) -> None:
    """Whatever is committed after this returns will be read."""
    seek_all(consumer, await consumer.end_offsets(list(partitions)))


async def polls(consumer: AIOKafkaConsumer) -> AsyncIterator[list[list[Incoming]]]:
    """Without end, what each poll brings: a batch for each partition that had one, or none."""
    while True:
        if consumer.subscription():
            yield list((await consumer.getmany(timeout_ms=_POLL_MS, max_records=500)).values())
            await asyncio.sleep(0)  # a full buffer would otherwise keep all other work waiting
        else:  # aiokafka would wait for a topic, however long that takes
            yield await asyncio.sleep(_POLL_MS / 1000, [])


async def bounds(consumer: AIOKafkaConsumer, partition: TopicPartition) -> tuple[int, int]:
    """The first offset, and the one after the last that is settled."""
    first = await consumer.beginning_offsets([partition])
    end = await consumer.end_offsets([partition])
    return first[partition], end[partition]


async def read_between(
    consumer: AIOKafkaConsumer, partition: TopicPartition, start: int, end: int
) -> AsyncIterator[list[Incoming]]:
    """The committed records from `start` up to `end`, in batches."""
    if start >= end:
        return
    seek_all(consumer, {partition: start})
    reached, give_up = -1, 0.0
    while (position := await consumer.position(partition)) < end:
        if position > reached:
            reached, give_up = position, time.monotonic() + _STALLED_S
        elif time.monotonic() > give_up:
            raise Unreachable(f"Kafka stopped answering while {partition.topic} was read")
        records = (await consumer.getmany(timeout_ms=BRIEF_FETCH_MS)).get(partition)
        if records:
            yield records if records[-1].offset < end else [r for r in records if r.offset < end]


async def read_all(
    consumer: AIOKafkaConsumer, partition: TopicPartition
) -> AsyncIterator[list[Incoming]]:
    async for records in read_between(consumer, partition, *await bounds(consumer, partition)):
        yield records


async def read_backward(
    consumer: AIOKafkaConsumer, partition: TopicPartition, end: int | None = None
) -> AsyncIterator[list[Incoming]]:
    """The same records, newest first, so that finding a recent one does not read history."""
    start, settled = await bounds(consumer, partition)
    end, window = settled if end is None else end, 64
    while end > start:
        begin = max(start, end - window)
        batches = [batch async for batch in read_between(consumer, partition, begin, end)]
        yield [record for batch in reversed(batches) for record in reversed(batch)]
        end, window = begin, min(4 * window, 16_384)


async def records_of(bus: Bus, topic: str) -> list[Incoming]:
    """All of a small topic that has one partition."""
    async with bus.scanner() as consumer:
        return [
            each async for batch in read_all(consumer, TopicPartition(topic, 0)) for each in batch
        ]
