"""The gateway's own topics. Both are compacted, and have one partition."""

from aiokafka import AIOKafkaClient

from comity.bus.cluster import partition_counts, topic_configs
from comity.bus.connection import Bus
from comity.bus.namespace import create_topics, wait_for_layout
from comity.bus.topics import Topics
from comity.errors import BusError
from comity_contracts.events import Layout

_COMPACTED = {"cleanup.policy": "compact", "segment.bytes": str(16 * 2**20)}


def tokens_topic(topics: Topics) -> str:
    return f"{topics.namespace}.gateway-tokens"


def seats_topic(topics: Topics) -> str:
    return f"{topics.namespace}.gateway-seats"


async def ensure_gateway_topics(bus: Bus, client: AIOKafkaClient) -> Layout:
    layout = await wait_for_layout(bus, client)
    names = {tokens_topic(bus.topics), seats_topic(bus.topics)}
    if missing := names.difference(await partition_counts(client, names)):
        single = layout.model_copy(update={"partitions": 1})
        await create_topics(bus, client, dict.fromkeys(missing, _COMPACTED), single)
    for name, config in (await topic_configs(client, names)).items():
        if (policy := config["cleanup.policy"]) != "compact":
            raise BusError(f"{name} has cleanup.policy={policy}, and needs compact")
    return layout
