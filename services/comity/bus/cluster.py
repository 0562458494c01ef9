"""Asking the cluster about topics, without ever making one by asking."""

import random
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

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

_SET_ON_THE_TOPIC = 1
_TOPICS_AT_ONCE = 200


class Description(NamedTuple):
    """A topic as the cluster has it."""

    partitions: int
    copies: int
    config: dict[str, str]
    own: frozenset[str]
    """The settings that were given to this topic. The others are the cluster's defaults."""


async def partition_counts(
    client: AIOKafkaClient, topics: Collection[str], broker: int | None = None
) -> dict[str, int]:
    """For those of the topics that exist. Raises if one may not be looked at."""
    return {name: len(each) for name, each in (await _partitions(client, topics, broker)).items()}


async def visible_topics(client: AIOKafkaClient) -> list[str]:
    """Every topic that this user may look at."""
    return sorted(await _partitions(client, None))


async def topic_configs(
    client: AIOKafkaClient, topics: Collection[str]
) -> dict[str, dict[str, str]]:
    """The limit on a record's size, for those of the topics that exist."""
    entries = await _config_entries(client, topics, ["max.message.bytes"])
    return {name: {key: value for key, value, *_ in each} for name, each in entries.items()}


async def describe(client: AIOKafkaClient, topics: Collection[str]) -> dict[str, Description]:
    """For those of the topics that exist."""
    partitions = await _partitions(client, topics)
    return {
        name: Description(
            len(partitions[name]),
            min(len(replicas) for _, _, _, replicas, *_ in partitions[name]),
            {key: value for key, value, *_ in entries if value is not None},
            frozenset(key for key, _, _, source, *_ in entries if source == _SET_ON_THE_TOPIC),
        )
        for name, entries in (await _config_entries(client, partitions, None)).items()
    }


async def _partitions(
    client: AIOKafkaClient, topics: Collection[str] | None, broker: int | None = None
) -> dict[str, list[Any]]:
    names = None if topics is None else list(topics)
    request = MetadataRequest(names, allow_auto_topic_creation=False)
    response = await (ask_any(client, request) if broker is None else client.send(broker, request))
    found = {}
    for code, name, _, partitions, *_ in response.topics:
        if code == TopicAuthorizationFailedError.errno:
            raise TopicAuthorizationFailedError(name)
        if partitions:
            found[name] = partitions
    return found


async def _config_entries(
    client: AIOKafkaClient, topics: Collection[str], keys: list[str] | None
) -> dict[str, list[Any]]:
    resources = [(ConfigResourceType.TOPIC, topic, keys) for topic in topics]
    found = {}
    for start in range(0, len(resources), _TOPICS_AT_ONCE):
        request = DescribeConfigsRequest(resources[start : start + _TOPICS_AT_ONCE])
        for code, _, _, name, entries in (await ask_any(client, request)).resources:
            if code == 0:
                found[name] = entries
            elif code != UnknownTopicOrPartitionError.errno:
                raise for_code(code)(name)
    return found


async def ask_any(client: AIOKafkaClient, request: object) -> Any:
    """A broker that has just died is still listed for a while."""
    brokers = [broker.nodeId for broker in client.cluster.brokers()]
    random.shuffle(brokers)
    for broker in brokers[1:]:
        with suppress(KafkaError):
            return await client.send(broker, request)
    return await client.send(brokers[0], request)
