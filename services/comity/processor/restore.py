"""Reading a partition's state back. The last owner must have been fenced first."""

from dataclasses import dataclass

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition

from comity.bus.connection import Bus
from comity.bus.reading import BRIEF_FETCH_MS, bounds, read_backward, read_between
from comity.errors import BusError
from comity.processor.stage import Service
from comity.processor.store import Store
from comity_contracts.model import VERSION

CHECKPOINT_KEY = b"#checkpoint"
CLAIM_KEY = b"#claim"


class Checkpoint(msgspec.Struct):
    """Ends every transaction's state records. It, not the group's offsets, says where we are."""

    version: int
    floor: int
    next_offsets: list[tuple[str, int, int]]
    """Topic, partition and offset, for each input."""


@dataclass(slots=True)
class Restored:
    store: Store
    archive: list[bytes]
    next_offsets: dict[TopicPartition, int]


async def restore(bus: Bus, service: Service, partition: int, end: int) -> Restored:
    """`end` lies just past a record of ours, so everything before it is settled."""
    restored = Restored(Store(), [], {})
    state = TopicPartition(bus.topics.state(service.name), partition)
    async with bus.consumer(fetch_max_wait_ms=BRIEF_FETCH_MS) as consumer:
        checkpoint = await _last_checkpoint(consumer, state, end)
        if checkpoint is None:
            await _require_no_past(bus, consumer, service, partition)
            return restored
        for topic, input_partition, offset in checkpoint.next_offsets:
            restored.next_offsets[TopicPartition(topic, input_partition)] = offset
        async for records in read_between(consumer, state, checkpoint.floor, end):
            for record in records:
                if record.key and record.key not in (CHECKPOINT_KEY, CLAIM_KEY):
                    restored.store.restore(record.key, record.value, record.offset)
        if service.archive:
            restored.archive = await _archive(bus, consumer, service.archive, partition)
    return restored


async def _last_checkpoint(
    consumer: AIOKafkaConsumer, state: TopicPartition, end: int
) -> Checkpoint | None:
    first, _ = await bounds(consumer, state)
    async for records in read_backward(consumer, state, first, end):
        for record in records:
            if record.key == CHECKPOINT_KEY and record.value:
                checkpoint = msgspec.json.decode(record.value, type=Checkpoint)
                if checkpoint.version > VERSION:
                    raise BusError(f"{state.topic} was written by a newer comity; upgrade this one")
                return checkpoint
    return None


async def _archive(bus: Bus, consumer: AIOKafkaConsumer, topic: str, number: int) -> list[bytes]:
    partition = TopicPartition(topic, number)
    first, end = await bounds(consumer, partition)
    return [
        record.value
        async for records in read_between(consumer, partition, first, end)
        for record in records
        if record.value
    ]


async def _require_no_past(
    bus: Bus, consumer: AIOKafkaConsumer, service: Service, partition: int
) -> None:
    """Starting afresh on input that was handled before would make its agreements again.

    A checkpoint is committed before any output, so output without one shows a loss. The group's
    offsets could not: they expire, and operators reset them.
    """
    topics = bus.topics
    kept = topics.agreements if topics.agreements in service.outputs else topics.journal
    _, end = await bounds(consumer, TopicPartition(kept, partition))
    if end > 0:
        raise BusError(
            f"partition {partition} of {topics.state(service.name)} is empty, but the "
            f"{service.name} has written to {kept}; restore that state, or use a new namespace"
        )
