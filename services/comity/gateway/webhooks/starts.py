"""Where on `agreements` each endpoint began.

That is kept in a topic, and the first record for a name stands. A group's offsets would not do:
Kafka forgets them after a week without members, and the endpoint would pass for a new one.
"""

from collections.abc import Sequence

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition

from comity.bus.cluster import partition_counts
from comity.bus.connection import Bus
from comity.bus.namespace import create_topics
from comity.bus.reading import BRIEF_FETCH_MS, bounds, partitions_of, read_between
from comity.bus.records import Outgoing
from comity.bus.sending import send_all
from comity.gateway.webhooks.endpoints import Endpoint
from comity_contracts.events import Layout

Start = dict[int, int]
"""By partition, the offset of the first agreement to deliver."""


async def fix_starts(bus: Bus, layout: Layout, endpoints: Sequence[Endpoint]) -> dict[str, Start]:
    """A name that has no start yet gets the present end, or the beginning if it wants history."""
    topic = f"{bus.topics.namespace}.gateway-webhooks"
    async with bus.client() as client:
        if not await partition_counts(client, [topic]):
            single = layout.model_copy(update={"partitions": 1})
            await create_topics(bus, client, {topic: bus.topics.layout_config()}, single)
    async with bus.consumer(fetch_max_wait_ms=BRIEF_FETCH_MS) as consumer:
        starts = await _read_starts(consumer, topic)
        if new := [each for each in endpoints if each.name not in starts]:
            agreements = partitions_of(bus.topics.agreements, layout.partitions)
            ends = await consumer.end_offsets(agreements)
            now = msgspec.json.encode({each.partition: end for each, end in ends.items()})
            records = [
                Outgoing(topic, 0, each.name.encode(), b"{}" if each.settings.history else now)
                for each in new
            ]
            async with bus.producer() as producer:
                await send_all(producer, records)
            starts = await _read_starts(consumer, topic)
    return starts


async def _read_starts(consumer: AIOKafkaConsumer, topic: str) -> dict[str, Start]:
    starts: dict[str, Start] = {}
    partition = TopicPartition(topic, 0)
    async for records in read_between(consumer, partition, *await bounds(consumer, partition)):
        for record in records:
            if record.key and record.value:
                start = msgspec.json.decode(record.value, type=Start)
                starts.setdefault(record.key.decode(), start)
    return starts
