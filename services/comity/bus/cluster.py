"""Asking the cluster about topics, without ever making one by asking."""

import random
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaClient
from aiokafka.admin.config_resource import ConfigResourceType
from aiokafka.errors import (
    KafkaError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
    for_code,
)
from aiokafka.protocol.admin import DescribeConfigsRequest
from aiokafka.protocol.metadata import MetadataRequest

_CONFIGS = ["max.message.bytes", "message.timestamp.type", "cleanup.policy", "retention.ms"]


async def partition_counts(
    client: AIOKafkaClient, topics: Collection[str], broker: int | None = None
) -> dict[str, int]:
    """For those of the topics that exist. Raises if one may not be looked at."""
    request = MetadataRequest(list(topics), allow_auto_topic_creation=False)
    response = await (_ask_any(client, request) if broker is None else client.send(broker, request))
    counts = {}
    for code, name, _, partitions, *_ in response.topics:
        if code == TopicAuthorizationFailedError.errno:
            raise TopicAuthorizationFailedError(name)
        if partitions:
            counts[name] = len(partitions)
    return counts


async def topic_configs(
    client: AIOKafkaClient, topics: Collection[str]
) -> dict[str, dict[str, str]]:
    """The settings that comity depends on, for those of the topics that exist."""
    resources = [(ConfigResourceType.TOPIC, topic, _CONFIGS) for topic in topics]
    response = await _ask_any(client, DescribeConfigsRequest(resources))
    configs = {}
    for code, _, _, name, entries in response.resources:
        if code == 0:
            configs[name] = {entry[0]: entry[1] for entry in entries}
        elif code != UnknownTopicOrPartitionError.errno:
            raise for_code(code)(name)
    return configs


async def _ask_any(client: AIOKafkaClient, request: object) -> Any:
    """A broker that has just died is still listed for a while."""
    brokers = [broker.nodeId for broker in client.cluster.brokers()]
    random.shuffle(brokers)
    for broker in brokers[1:]:
        with suppress(KafkaError):
            return await client.send(broker, request)
    return await client.send(brokers[0], request)
