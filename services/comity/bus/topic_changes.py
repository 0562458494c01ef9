"""Making topics and changing them, in requests that a cluster's controller can take."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from aiokafka import AIOKafkaClient
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.errors import (
    InvalidConfigurationError,
    InvalidPartitionsError,
    InvalidReplicationFactorError,
    InvalidRequestError,
    KafkaError,
    PolicyViolationError,
    RequestTimedOutError,
    TopicAlreadyExistsError,
    for_code,
)

from comity.bus.alter_configs import SetConfigRequest
from comity.bus.cluster import ask_any, describe, partition_counts
from comity.bus.connection import NOT_ALLOWED, Bus
from comity.bus.reading import partitions_of
from comity.bus.topic_checks import Configs, Difference
from comity.bus.topics import ESSENTIAL
from comity.errors import BusError
from comity.runtime.logs import get_logger

log = get_logger(__name__)

T = TypeVar("T")

_RECORDS_AT_ONCE = 2000
"""The controller writes one for each topic, partition and setting, and takes 10,000 at most."""
_PATIENCE_S = 10
_MAKING_S = 300
"""A broker tells of no new partition until it has made the files of all that came with it."""
_MADE_OR_UNDER_WAY = 0, TopicAlreadyExistsError.errno, RequestTimedOutError.errno
_REFUSALS = InvalidConfigurationError.errno, InvalidRequestError.errno, PolicyViolationError.errno


class TooFewBrokers(BusError):
    """For the copies that were asked for."""


async def create_topics(
    bus: Bus, client: AIOKafkaClient, configs: Configs, partitions: int, copies: int
) -> None:
    """Returns once every broker knows the topics.

    A managed cluster keeps some settings to itself. Those that are not essential are left to it.
    """
    refused: set[tuple[str, str]] = set()

    def new(name: str) -> NewTopic:
        config = {key: value for key, value in configs[name].items() if (key, value) not in refused}
        return NewTopic(name, partitions, copies, topic_configs=config)

    records = 1 + partitions + max(map(len, configs.values()))
    async with bus.admin() as admin:
        for some in _in_requests(list(configs), records):
            names = some
            while failed := await _failures(admin, [new(name) for name in names]):
                names = list(failed)
                code, message = failed[first := names[0]]
                found = await _refused_settings(admin, new(first)) if code in _REFUSALS else []
                if operators := [key for key, _ in found if key in bus.settings.topic_config]:
                    raise BusError(
                        f"Kafka refuses {operators[0]} of COMITY_TOPIC_CONFIG: {message}"
                    )
                if not found:
                    raise BusError(f"Kafka does not create the topic {first}: {message}")
                log.info("left to the cluster", settings=[key for key, _ in found])
                refused.update(found)
            await _until_known(client, some, partitions=1)


async def _failures(
    admin: AIOKafkaAdminClient, topics: list[NewTopic], *, validate_only: bool = False
) -> dict[str, tuple[int, str]]:
    failed = {}
    response = await admin.create_topics(topics, validate_only=validate_only)
    for name, code, message, *_ in response.topic_errors:
        if issubclass(for_code(code), NOT_ALLOWED):
            raise for_code(code)(f"{name} is missing, and may not be created")
        if code == InvalidReplicationFactorError.errno:
            raise TooFewBrokers(f"Kafka does not create the topic {name}: {message}")
        if code not in _MADE_OR_UNDER_WAY:
            failed[name] = code, message
    return failed


async def _refused_settings(admin: AIOKafkaAdminClient, topic: NewTopic) -> list[tuple[str, str]]:
    """Each vendor words its refusal differently, so each setting is tried, with nothing made."""

    async def is_refused(config: dict[str, str]) -> bool:
        trial = NewTopic(topic.name, topic.num_partitions, topic.replication_factor, None, config)
        return bool(await _failures(admin, [trial], validate_only=True))

    wanted: dict[str, str] = topic.topic_configs
    essential = {key: value for key, value in wanted.items() if key in ESSENTIAL}
    if await is_refused(essential):
        return []
    others = [(key, value) for key, value in wanted.items() if key not in ESSENTIAL]
    return [(key, value) for key, value in others if await is_refused(essential | {key: value})]


async def add_partitions(
    bus: Bus, client: AIOKafkaClient, counts: Mapping[str, int], total: int
) -> None:
    """Only to topics that were never written to, as records would then lie in the wrong place."""
    if not counts:
        return
    async with bus.consumer(isolation_level="read_uncommitted") as consumer, bus.admin() as admin:
        for topic, count in counts.items():
            fault = f"{topic} has {count} partitions, and needs {total}"
            if any((await consumer.end_offsets(partitions_of(topic, count))).values()):
                raise BusError(f"{fault}, but holds records; delete it, or use a new namespace")
            try:
                with suppress(InvalidPartitionsError):  # another process has just added them
                    await admin.create_partitions({topic: NewPartitions(total)})
            except (*NOT_ALLOWED, PolicyViolationError):
                raise BusError(f"{fault}, which Kafka refuses; add them, or delete it") from None
    await _until_known(client, counts, total)


async def set_configs(
    client: AIOKafkaClient, differences: Sequence[Difference]
) -> dict[Difference, str]:
    """Gives those that Kafka refuses, with its reasons. One refusal holds up no other setting."""
    refused = {}
    for key in dict.fromkeys(each.key for each in differences):
        for some in _in_requests([each for each in differences if each.key == key], 1):
            by_topic = {each.topic: each for each in some}
            request = SetConfigRequest(key, {each.topic: each.wanted for each in some})
            for code, message, _, topic in (await ask_any(client, request)).resources:
                if code:
                    refused[by_topic[topic]] = message or for_code(code).__name__
    changed = [each for each in differences if each not in refused and each.actual is not None]

    async def is_shown() -> bool:
        found = await describe(client, {each.topic for each in changed})
        shown = [(each, found[each.topic]) for each in changed if each.topic in found]
        return all(topic.config.get(each.key) != each.actual for each, topic in shown)

    if changed:
        await _until(is_shown)
    return refused


def _in_requests(items: list[T], records_each: int) -> Iterator[list[T]]:
    size = max(1, _RECORDS_AT_ONCE // records_each)
    return (items[start : start + size] for start in range(0, len(items), size))


async def _until_known(client: AIOKafkaClient, topics: Collection[str], partitions: int) -> None:
    async def knows(broker: int | None) -> bool:
        counts = await partition_counts(client, topics, broker)
        return all(counts.get(topic, 0) >= partitions for topic in topics)

    give_up = time.monotonic() + _MAKING_S
    while not await _until(partial(knows, None)):
        if time.monotonic() > give_up:
            raise BusError(f"Kafka has not finished making {min(topics)} in {_MAKING_S} s")
        await asyncio.sleep(0.5)
    await asyncio.gather(*[_until(partial(knows, b.nodeId)) for b in client.cluster.brokers()])


async def _until(condition: Callable[[], Awaitable[bool]]) -> bool:
    """Brokers hear of a change a moment after it is made, or as they start if they are down."""
    with suppress(KafkaError, TimeoutError):
        async with asyncio.timeout(_PATIENCE_S):
            while not await condition():  # noqa: ASYNC110
                await asyncio.sleep(0.02)
        return True
    return False
