"""Where on its topic each feed began.

That is kept in a topic, and the first record for a name stands, whichever gateway wrote it.
"""

from collections.abc import Sequence

import msgspec

from comity.bus.connection import Bus
from comity.bus.namespace import ensure_topics
from comity.bus.reading import partitions_of, records_of
from comity.bus.records import Outgoing
from comity.bus.sending import send_all
from comity.bus.topics import COMPACTED, KEPT_FOREVER
from comity.gateway.webhooks.feeds import Feed
from comity_contracts.events import Layout

Start = dict[int, int]
"""By partition, the offset of the first record to deliver."""


async def fix_starts(bus: Bus, layout: Layout, feeds: Sequence[Feed]) -> dict[str, Start]:
    """A name that has no start yet gets the present end, or the beginning if it wants history."""
    topic = bus.topics.webhook_starts
    configs = {topic: KEPT_FOREVER, bus.topics.webhook_positions: COMPACTED}
    async with bus.client() as client:
        await ensure_topics(bus, client, configs, layout, single=True)
    starts = await _read_starts(bus)
    if new := [each for each in feeds if each.name not in starts]:
        async with bus.consumer() as consumer, bus.producer() as producer:
            now = {}
            for each in {feed.topic for feed in new}:
                ends = await consumer.end_offsets(partitions_of(each, layout.partitions))
                now[each] = msgspec.json.encode({at.partition: end for at, end in ends.items()})
            values = {feed.name: b"{}" if feed.has_history else now[feed.topic] for feed in new}
            await send_all(producer, [Outgoing(topic, 0, k.encode(), v) for k, v in values.items()])
        starts = await _read_starts(bus)
    return starts


async def _read_starts(bus: Bus) -> dict[str, Start]:
    return {
        record.key.decode(): msgspec.json.decode(record.value, type=Start)
        for record in reversed(await records_of(bus, bus.topics.webhook_starts))
        if record.key and record.value
    }
