"""Journals from Kafka, as the lines of a log."""

from collections.abc import AsyncGenerator, AsyncIterator, Collection
from dataclasses import dataclass, field

from aiokafka import AIOKafkaConsumer, TopicPartition

from comity.bus.connection import Bus
from comity.bus.reading import bounds, read_between
from comity.bus.records import partition_of
from comity.client.feeds import layout_partitions
from comity.errors import BadInput
from comity_engine import Outline

_CLOCK_SLACK_MS = 3_600_000
"""An entry's time comes a little before its record's, which 0.1.0 took from the writer's clock."""


@dataclass
class Selection:
    """Whole negotiations: those with one of the ids, opened from `since` and before `until`."""

    ids: Collection[str] = ()
    since: int | None = None
    until: int | None = None
    found: set[str] = field(default_factory=set)
    """Those of the ids that were met."""


async def journal_lines(bus: Bus, selection: Selection) -> AsyncGenerator[list[bytes], None]:
    """In batches, as written, partition by partition."""
    partitions = await layout_partitions(bus, bus.topics.journal)
    keys = {id.encode(): id for id in selection.ids}
    homes = {partition_of(key, len(partitions)) for key in keys}
    async with bus.scanner() as consumer:
        for partition in partitions:
            if not keys or partition.partition in homes:
                async for lines in _lines(consumer, partition, keys, selection):
                    yield lines


async def _lines(
    consumer: AIOKafkaConsumer,
    partition: TopicPartition,
    keys: dict[bytes, str],
    selection: Selection,
) -> AsyncIterator[list[bytes]]:
    since, until = selection.since, selection.until
    start, end = await bounds(consumer, partition)
    if since is not None:
        earliest = {partition: max(0, since - _CLOCK_SLACK_MS)}
        found = (await consumer.offsets_for_times(earliest))[partition]
        start = found.offset if found else end
    chosen: set[bytes | None] = set()
    async for records in read_between(consumer, partition, start, end):
        lines = []
        for record in records:
            if not record.value or (keys and record.key not in keys):
                continue
            if (since is None and until is None) or _in_range(
                record.key, record.value, chosen, selection
            ):
                lines.append(record.value)
                if record.key in keys:
                    selection.found.add(keys[record.key])
        yield lines
        if until is not None and not chosen and records[-1].timestamp > until + _CLOCK_SLACK_MS:
            return


def _in_range(
    key: bytes | None, line: bytes, chosen: set[bytes | None], selection: Selection
) -> bool:
    """Keeps `chosen` to the negotiations that opened in the range and have not closed yet."""
    try:
        entry = Outline.read(line)
    except BadInput:
        return key in chosen  # replay will say what is wrong with it
    if entry.command.type == "open" and (selection.since or 0) <= entry.at < (
        selection.until or 2**63
    ):
        chosen.add(key)
    if key not in chosen:
        return False
    if entry.command.type == "resolve":
        chosen.remove(key)
    return True
