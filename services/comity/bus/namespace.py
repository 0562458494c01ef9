"""Making a namespace's topics and inboxes, and checking that they are set up as they must be."""

import asyncio
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from aiokafka import AIOKafkaClient
from aiokafka.admin import NewTopic
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from comity.bus.cluster import partition_counts, topic_configs
from comity.bus.connection import NOT_ALLOWED, Bus
from comity.bus.reading import records_of
from comity.bus.records import Outgoing, event_headers, read_event
from comity.bus.sending import send_all
from comity.bus.settings import NamespaceSettings
from comity.bus.topics import COMPACTED, DEFAULT_LAYOUT, INBOX_CONFIG, KEPT_FOREVER
from comity.errors import BusError
from comity_contracts.events import Layout
from comity_contracts.model import validate

Configs = Mapping[str, dict[str, str]]
"""By topic."""

_PATIENCE_S = 10


async def read_layout(bus: Bus, client: AIOKafkaClient) -> Layout | None:
    topic = bus.topics.layout
    records = await records_of(bus, topic) if await partition_counts(client, [topic]) else []
    return validate(Layout, read_event(records[0]).data) if records else None


async def wait_for_layout(bus: Bus, client: AIOKafkaClient) -> Layout:
    """Allows for services that were started a moment ago."""
    give_up = time.monotonic() + _PATIENCE_S
    while (layout := await read_layout(bus, client)) is None:
        if time.monotonic() > give_up:
            raise BusError(
                f"Kafka at {bus.settings.kafka} has no namespace '{bus.settings.namespace}'; "
                "start `comity up`, or make it with `comity topics`"
            )
        await asyncio.sleep(0.2)
    return layout


async def ensure_namespace(bus: Bus, client: AIOKafkaClient, settings: NamespaceSettings) -> Layout:
    """Makes what is missing, and refuses topics that would lose or double agreements."""
    partitions, max_record_bytes = settings.partitions, settings.max_record_bytes
    remember_ms = settings.remember_ms
    configs = bus.topics.configs(remember_ms)
    stored = await read_layout(bus, client)
    counts = await partition_counts(client, configs)
    layout = stored or Layout(
        partitions=partitions or min(counts.values(), default=DEFAULT_LAYOUT.partitions),
        max_record_bytes=max_record_bytes or DEFAULT_LAYOUT.max_record_bytes,
    )
    if missing := {name: config for name, config in configs.items() if name not in counts}:
        if stored:
            _require_no_memory_among(bus, missing)
        await _create_topics(bus, client, missing, layout, layout.partitions)
        counts = await partition_counts(client, configs)
    faults = [
        f"{name} has {count} partitions, and needs {layout.partitions}"
        for name, count in counts.items()
        if count < layout.partitions
    ]
    faults += _config_faults(bus, await topic_configs(client, configs), configs, remember_ms)
    if faults:
        raise BusError("; ".join(faults))
    layout = stored or await _write_layout(bus, client, layout)
    for name, wanted in ("partitions", partitions), ("max_record_bytes", max_record_bytes):
        if wanted not in (None, fixed := getattr(layout, name)):
            raise BusError(
                f"the namespace '{bus.settings.namespace}' was made with {name} = {fixed}, "
                f"which cannot become {wanted}; use a new namespace"
            )
    return layout


def _require_no_memory_among(bus: Bus, missing: Collection[str]) -> None:
    """The layout is written last, so a topic that is missing beside it was deleted."""
    topics = bus.topics
    memory = topics.state("coordinator"), topics.state("resolver"), topics.closed_ids
    if lost := [topic for topic in memory if topic in missing]:
        raise BusError(
            f"{', '.join(lost)}: deleted, and without it agreements could be lost or made twice; "
            "restore it, or use a new namespace"
        )


def _config_faults(bus: Bus, actual: Configs, wanted: Configs, remember_ms: int) -> list[str]:
    faults = [
        f"{name} has {key}={config[key]}, and needs {wanted[name][key]}"
        for name, config in actual.items()
        for key in ("cleanup.policy", "message.timestamp.type")
        if config[key] != wanted[name].get(key, config[key])
    ]
    closed_ids = bus.topics.closed_ids
    if 0 <= (kept := int(actual[closed_ids]["retention.ms"])) < remember_ms:
        faults.append(f"{closed_ids} has retention.ms={kept}, and needs at least {remember_ms}")
    return faults


async def _write_layout(bus: Bus, client: AIOKafkaClient, layout: Layout) -> Layout:
    """If several write at once, the first record stands for them all."""
    topic = bus.topics.layout
    await ensure_topics(bus, client, {topic: KEPT_FOREVER}, layout, single=True)
    headers = event_headers(f"/{bus.settings.namespace}", "layout", "layout")
    async with bus.producer() as producer:
        await send_all(
            producer, [Outgoing(topic, 0, None, layout.model_dump_json().encode(), headers)]
        )
    return await wait_for_layout(bus, client)


async def ensure_gateway_topics(bus: Bus, client: AIOKafkaClient) -> Layout:
    layout, names = await wait_for_layout(bus, client), (bus.topics.tokens, bus.topics.seats)
    await ensure_topics(bus, client, dict.fromkeys(names, COMPACTED), layout, single=True)
    for name, config in (await topic_configs(client, names)).items():
        if (policy := config["cleanup.policy"]) != "compact":
            raise BusError(f"{name} has cleanup.policy={policy}, and needs compact")
    return layout


async def ensure_inboxes(
    bus: Bus, client: AIOKafkaClient, agents: Iterable[str], layout: Layout | None
) -> None:
    """Raises one of `NOT_ALLOWED` where this user may not look for them or make them."""
    configs = {bus.topics.inbox(agent): INBOX_CONFIG for agent in agents}
    await ensure_topics(bus, client, configs, layout or DEFAULT_LAYOUT)


async def remove_inboxes(bus: Bus, agents: Iterable[str]) -> None:
    async with bus.admin() as admin:
        await admin.delete_topics([bus.topics.inbox(agent) for agent in agents])


async def ensure_topics(
    bus: Bus, client: AIOKafkaClient, configs: Configs, layout: Layout, *, single: bool = False
) -> None:
    counts = await partition_counts(client, configs)
    if missing := {name: config for name, config in configs.items() if name not in counts}:
        await _create_topics(bus, client, missing, layout, 1 if single else layout.partitions)


async def _create_topics(
    bus: Bus, client: AIOKafkaClient, missing: Configs, layout: Layout, partitions: int
) -> None:
    """Three copies where there are three brokers. Returns once every broker knows the topics."""
    copies = min(3, len(client.cluster.brokers()))
    common = {
        "max.message.bytes": str(layout.max_record_bytes),
        "min.insync.replicas": str(max(1, copies - 1)),
    }
    topics = [NewTopic(t, partitions, copies, topic_configs=common | missing[t]) for t in missing]
    async with bus.admin() as admin:
        response = await admin.create_topics(topics)
    for name, code, message, *_ in response.topic_errors:
        if issubclass(for_code(code), NOT_ALLOWED):
            raise for_code(code)(f"{name} is missing, and may not be created")
        if code not in (0, TopicAlreadyExistsError.errno):
            raise BusError(f"Kafka does not create the topic {name}: {message}")
    await asyncio.gather(
        *[_until_known(client, missing, b.nodeId) for b in client.cluster.brokers()]
    )


async def _until_known(client: AIOKafkaClient, topics: Collection[str], broker: int) -> None:
    with suppress(KafkaError, TimeoutError):  # a broker that is down learns of them as it starts
        async with asyncio.timeout(_PATIENCE_S):
            while len(await partition_counts(client, topics, broker)) < len(topics):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
