"""Making a namespace's topics and inboxes, and checking that they are set up as they must be."""

import asyncio
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from aiokafka import AIOKafkaClient

from comity.bus.cluster import Description, describe, partition_counts, visible_topics
from comity.bus.connection import Bus
from comity.bus.reading import records_of
from comity.bus.records import Outgoing, event_headers, read_event
from comity.bus.sending import send_all
from comity.bus.settings import NamespaceSettings
from comity.bus.topic_changes import TooFewBrokers, add_partitions, create_topics, set_configs
from comity.bus.topic_checks import MOST_COPIES, Check, Configs, Difference, copies_on
from comity.bus.topics import COMPACTED, DEFAULT_LAYOUT, INBOX_CONFIG, KEPT_FOREVER
from comity.errors import BusError
from comity.runtime.logs import get_logger
from comity_contracts.events import Layout
from comity_contracts.model import validate

log = get_logger(__name__)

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
    """For a service: makes what is missing, and refuses what would lose or double agreements."""
    layout, notes = await _ensure(bus, client, settings)
    check = Check(bus.settings, layout)
    if notes:
        log.info("made the namespace", notes=notes)
    if keys := await _require_safe(client, check, bus.topics.configs()):
        log.warning("topics are not set up as they should be; run `comity topics`", settings=keys)
    return layout


async def mend_namespace(
    bus: Bus, client: AIOKafkaClient, settings: NamespaceSettings
) -> tuple[Layout, list[str]]:
    """For the operator: also corrects every topic's settings. Tells what it changed or left."""
    layout, notes = await _ensure(bus, client, settings)
    configs = await _every_config(bus, client, settings)
    notes += await _mend(client, Check(bus.settings, layout), configs)
    notes += _lacking_copies(client, await describe(client, configs))
    return layout, list(dict.fromkeys(notes))


async def _ensure(
    bus: Bus, client: AIOKafkaClient, settings: NamespaceSettings
) -> tuple[Layout, list[str]]:
    notes: list[str] = []
    if (layout := await read_layout(bus, client)) is None:
        notes = await _make_namespace(bus, client, settings)
        layout = await wait_for_layout(bus, client)
    for name in "partitions", "max_record_bytes":
        if (wanted := getattr(settings, name)) not in (None, fixed := getattr(layout, name)):
            raise BusError(
                f"the namespace '{bus.settings.namespace}' was made with {name} = {fixed}, "
                f"which cannot become {wanted}; use a new namespace"
            )
    configs = bus.topics.configs()
    counts = await partition_counts(client, configs)
    _require_no_memory_among(bus, configs.keys() - counts)
    if few := [f"{name} has {n}" for name, n in counts.items() if n < layout.partitions]:
        raise BusError(f"every topic needs {layout.partitions} partitions, but {', '.join(few)}")
    await ensure_topics(bus, client, configs, layout)
    return layout, notes


async def _make_namespace(
    bus: Bus, client: AIOKafkaClient, settings: NamespaceSettings
) -> list[str]:
    """Topics that are there already were made by hand, or by a client that only asked for them."""
    topic, configs = bus.topics.layout, bus.topics.configs()
    found = await describe(client, configs)
    counts = {name: each.partitions for name, each in found.items()}
    least = 1 if counts.keys() == configs.keys() else DEFAULT_LAYOUT.partitions
    layout = Layout(
        partitions=settings.partitions or max([least, *counts.values()]),
        max_record_bytes=settings.max_record_bytes or DEFAULT_LAYOUT.max_record_bytes,
    )
    if faults := _lacking_copies(client, found):
        raise BusError(f"{'; '.join(faults)}; add copies, or delete a topic that is empty")
    short = {name: count for name, count in counts.items() if count < layout.partitions}
    await add_partitions(bus, client, short, layout.partitions)
    notes = [f"{name} had {n} partitions, now {layout.partitions}" for name, n in short.items()]
    await _create_missing(bus, client, {topic: KEPT_FOREVER}, layout, 1)
    await _create_missing(bus, client, configs, layout, layout.partitions)
    check = Check(bus.settings, layout, is_new=True)
    notes += await _mend(client, check, {topic: KEPT_FOREVER, **configs})
    # The layout comes last. If several write one at once, the first record stands for them all.
    headers = event_headers(f"/{bus.settings.namespace}", "layout", "layout")
    async with bus.producer() as producer:
        await send_all(
            producer, [Outgoing(topic, 0, None, layout.model_dump_json().encode(), headers)]
        )
    return notes


def _lacking_copies(client: AIOKafkaClient, found: Mapping[str, Description]) -> list[str]:
    copies = copies_on(client)
    return [
        f"{name} has a replication factor of {each.copies}, and needs {copies}"
        for name, each in found.items()
        if each.copies < copies
    ]


def _require_no_memory_among(bus: Bus, missing: Collection[str]) -> None:
    """The layout is written last, so a topic that is missing beside it was deleted."""
    topics = bus.topics
    memory = topics.state("coordinator"), topics.state("resolver"), topics.closed_ids
    if lost := [topic for topic in memory if topic in missing]:
        raise BusError(
            f"{', '.join(lost)}: deleted, and without it agreements could be lost or made twice; "
            "restore it, or use a new namespace"
        )


async def _every_config(bus: Bus, client: AIOKafkaClient, settings: NamespaceSettings) -> Configs:
    topics, visible = bus.topics, await visible_topics(client)
    return {
        topics.layout: KEPT_FOREVER,
        **topics.configs(),
        **{name: config for name, config in topics.gateway_configs().items() if name in visible},
        **{name: INBOX_CONFIG for name in visible if name.startswith(topics.inbox(""))},
        **{name: KEPT_FOREVER for name in visible if name.startswith(topics.mandate(""))},
    }


async def _differences(client: AIOKafkaClient, check: Check, configs: Configs) -> list[Difference]:
    found = await describe(client, configs)
    return [each for name in found for each in check.differences(name, found[name], configs[name])]


async def _mend(client: AIOKafkaClient, check: Check, configs: Configs) -> list[str]:
    differences = await _differences(client, check, configs)
    refused = await set_configs(client, [each for each in differences if not each.is_chosen])
    if faults := [f"{each} ({cause})" for each, cause in refused.items() if each.is_essential]:
        raise BusError(f"Kafka refuses to correct these: {'; '.join(faults)}")
    return [
        f"{each}, which Kafka refuses ({refused[each]})" if each in refused else each.outcome
        for each in differences
    ]


async def _require_safe(client: AIOKafkaClient, check: Check, configs: Configs) -> list[str]:
    """Gives the settings that differ, but that a service can work with."""
    differences = await _differences(client, check, configs)
    if faults := [str(each) for each in differences if each.is_unsafe]:
        raise BusError(f"{'; '.join(faults)}; `comity topics` corrects that")
    return sorted({each.key for each in differences if not each.is_chosen})


async def ensure_gateway_topics(bus: Bus, client: AIOKafkaClient) -> Layout:
    layout, topics = await wait_for_layout(bus, client), bus.topics
    names = topics.tokens, topics.seats, topics.bookmarks, topics.open_copies
    await ensure_topics(bus, client, dict.fromkeys(names, COMPACTED), layout, single=True)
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
    """A `single` topic has one partition and is its caller's own, so it is checked too."""
    await _create_missing(bus, client, configs, layout, 1 if single else layout.partitions)
    if single:
        await _require_safe(client, Check(bus.settings, layout), configs)


async def _create_missing(
    bus: Bus, client: AIOKafkaClient, configs: Configs, layout: Layout, partitions: int
) -> None:
    counts, check = await partition_counts(client, configs), Check(bus.settings, layout)
    missing = [name for name in configs if name not in counts]

    async def create(copies: int) -> None:
        wanted = {name: check.wanted(configs[name], copies) for name in missing}
        await create_topics(bus, client, wanted, partitions, copies)

    if not missing:
        return
    # Kafka does not list a broker that is down, but it does give it a copy.
    for copies in range(MOST_COPIES, copies_on(client), -1):
        with suppress(TooFewBrokers):
            await create(copies)
            return
    await create(copies_on(client))
