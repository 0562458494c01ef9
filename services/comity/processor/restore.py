"""Reading a partition's state back. The last owner must have been fenced first."""

from dataclasses import dataclass

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition

from comity.bus.reading import bounds, read_backward, read_between
from comity.bus.topics import Topics
from comity.errors import BusError
from comity.processor.absence import Absence
from comity.processor.stage import Service
from comity.processor.store import Store
from comity_contracts.versions import STATE_VERSION, require_readable

CHECKPOINT_KEY = b"#checkpoint"
CLAIM_KEY = b"#claim"


class Checkpoint(msgspec.Struct):
    """Ends every transaction's state records. It, not the group's offsets, says where we are."""

    version: int
    first_needed: int = msgspec.field(name="floor")
    next_offsets: list[tuple[str, int, int]]
    """Topic, partition and offset, for each input."""
    absence: Absence | None = None


@dataclass(slots=True)
class Restored:
    store: Store
    next_offsets: dict[TopicPartition, int]
    absence: Absence | None = None


async def restore(
    consumer: AIOKafkaConsumer, topics: Topics, service: Service, partition: int, end: int
) -> Restored:
    """`end` lies just past a record of ours, so everything before it is settled."""
    restored = Restored(Store(), {})
    state = TopicPartition(topics.state(service.name), partition)
    checkpoint = await _last_checkpoint(consumer, state, end)
    if checkpoint is None:
        await _require_no_past(consumer, topics, service, partition)
        return restored
    for topic, input_partition, offset in checkpoint.next_offsets:
        restored.next_offsets[TopicPartition(topic, input_partition)] = offset
    async for records in read_between(consumer, state, checkpoint.first_needed, end):
        for record in records:
            if record.key and record.key not in (CHECKPOINT_KEY, CLAIM_KEY):
                restored.store.restore(record.key, record.value, record.offset)
    restored.absence = checkpoint.absence
    return restored


async def _last_checkpoint(
    consumer: AIOKafkaConsumer, state: TopicPartition, end: int
) -> Checkpoint | None:
    async for records in read_backward(consumer, state, end):
        for record in records:
            if record.key == CHECKPOINT_KEY and record.value:
                checkpoint = msgspec.json.decode(record.value, type=Checkpoint)
                require_readable(state.topic, checkpoint.version, STATE_VERSION)
                checkpoint.absence = checkpoint.absence or Absence(record.timestamp)
                return checkpoint
    return None


async def _require_no_past(
    consumer: AIOKafkaConsumer, topics: Topics, service: Service, partition: int
) -> None:
    """Starting afresh on input that was handled before would make its agreements again.

    A checkpoint is committed before any output, so output without one shows a loss. The group's
    offsets could not: they expire, and operators reset them.
    """
    kept = topics.agreements if topics.agreements in service.outputs else topics.journal
    _, end = await bounds(consumer, TopicPartition(kept, partition))
    if end > 0:
        raise BusError(
            f"partition {partition} of {topics.state(service.name)} is empty, but the "
            f"{service.name} has written to {kept}; restore that state, or use a new namespace"
        )
