"""A topic as a stream of batches, for whoever watches agreements or the journal."""

from collections.abc import AsyncGenerator, Callable

from aiokafka import TopicPartition

from comity.bus.cluster import partition_counts
from comity.bus.connection import Bus
from comity.bus.namespace import wait_for_layout
from comity.bus.reading import partitions_of, polls, read_all, seek_all, start_at_end
from comity.bus.records import Incoming


async def layout_partitions(bus: Bus, topic: str) -> list[TopicPartition]:
    async with bus.client() as client:
        layout = await wait_for_layout(bus, client)
        await partition_counts(client, [topic])  # says at once if the topic may not be read
    return partitions_of(topic, layout.partitions)


async def follow(
    bus: Bus, topic: str, *, from_start: bool = False, listening: Callable[[], object]
) -> AsyncGenerator[list[Incoming], None]:
    """Without end. Nothing that is committed after the call to `listening` is missed."""
    partitions = await layout_partitions(bus, topic)
    async with bus.consumer() as consumer:
        if from_start:
            seek_all(consumer, await consumer.beginning_offsets(partitions))
        else:
            await start_at_end(consumer, partitions)
        listening()
        async for batches in polls(consumer):
            for records in batches:
                yield records


async def everything(bus: Bus, topic: str) -> AsyncGenerator[list[Incoming], None]:
    """All that is committed so far, one partition after another."""
    partitions = await layout_partitions(bus, topic)
    async with bus.scanner() as consumer:
        for partition in partitions:
            async for records in read_all(consumer, partition):
                yield records
