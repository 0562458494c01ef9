"""Input that was deleted before it was read."""

from collections.abc import Mapping
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, TopicPartition

from comity.bus.records import Headers
from comity.errors import BusError


@dataclass(slots=True, frozen=True)
class Gap:
    input: TopicPartition
    next_offset: int
    first_kept: int

    def __str__(self) -> str:
        place = f"partition {self.input.partition} of {self.input.topic}"
        if self.first_kept > self.next_offset:
            return f"offsets {self.next_offset} to {self.first_kept - 1} of {place}"
        return f"any from offset {self.next_offset} of {place}, which was made again"


@dataclass(slots=True)
class LostRecord:
    """The first of a gap, for a dead letter. Only its place is known."""

    topic: str
    partition: int
    offset: int
    timestamp: int = 0
    key: bytes | None = None
    value: bytes | None = None
    headers: Headers = ()


async def find_gaps(
    consumer: AIOKafkaConsumer, next_offsets: Mapping[TopicPartition, int]
) -> list[Gap]:
    firsts = await consumer.beginning_offsets(list(next_offsets))
    ends = await consumer.end_offsets(list(next_offsets))
    return [
        Gap(each, offset, firsts[each])
        for each, offset in next_offsets.items()
        if not firsts[each] <= offset <= ends[each]
    ]


def input_is_gone(service: str, which: str) -> BusError:
    return BusError(
        f"records that the {service} has not read are gone ({which}). Restore the topic, or run "
        f"`comity {service} --skip-lost-input` once to go on without them"
    )
