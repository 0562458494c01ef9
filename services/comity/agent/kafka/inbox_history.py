"""What an agent's inbox and its group's offsets tell of the time before it connected."""

from collections.abc import AsyncIterator, Iterable, Sequence

from aiokafka import TopicPartition

from comity.agent.kafka.inbox_lanes import lane_of
from comity.agent.limits import MAX_IN_HAND
from comity.bus.connection import Bus
from comity.bus.group_offsets import committed_offsets, positions_in
from comity.bus.lanes import Position
from comity.bus.reading import partitions_of, read_backward
from comity.bus.records import Incoming, passed_over_if_unreadable, read_event
from comity_contracts.events import Invitation
from comity_contracts.model import validate

Progress = dict[int, dict[str, Position]]
"""By partition and lane, where the agent's group has committed an offset."""


async def committed_progress(bus: Bus, agent: str, partitions: int) -> Progress:
    inbox = partitions_of(bus.topics.inbox(agent), partitions)
    async with bus.consumer(group_id=bus.topics.agent_group(agent)) as consumer:
        offsets = await committed_offsets(consumer, inbox)
    return {
        number: dict(zip(MAX_IN_HAND, positions_in(kept, len(MAX_IN_HAND)), strict=True))
        for number, kept in offsets.items()
    }


async def partitions_with_gaps(
    bus: Bus, agent: str, partitions: int, progress: Progress
) -> set[int]:
    """Those on which a closing may have expired before it was handled."""
    async with bus.scanner() as consumer:
        firsts = await consumer.beginning_offsets(
            partitions_of(bus.topics.inbox(agent), partitions)
        )
    # A transaction's marker follows the last record that was handled.
    kept = {number: lanes["closing"][0] + 1 for number, lanes in progress.items()}
    return {each.partition for each, first in firsts.items() if first > kept.get(each.partition, 0)}


async def unfinished(
    bus: Bus, agent: str, progress: Progress
) -> AsyncIterator[tuple[Invitation, bool]]:
    """The invitations whose closings no earlier start has handled.

    Each comes with whether it is too late to decline: it was answered, or has closed.
    """
    async with bus.scanner() as consumer:
        for number, lanes in progress.items():
            partition = TopicPartition(bus.topics.inbox(agent), number)
            async for each in unfinished_among(read_backward(consumer, partition), lanes):
                yield each


async def unfinished_among(
    backward: AsyncIterator[Sequence[Incoming]], lanes: dict[str, Position]
) -> AsyncIterator[tuple[Invitation, bool]]:
    """On one partition, from its newest record back."""
    closed: set[bytes | None] = set()
    finished: set[bytes | None] = set()
    async for records in backward:
        for record in records:
            if (lane := lane_of(record)) == "closing":
                (closed if _is_owed(record, lanes[lane]) else finished).add(record.key)
            elif lane == "invitation" and record.key not in finished:
                is_late = record.key in closed or not _is_owed(record, lanes[lane])
                with passed_over_if_unreadable(record):
                    yield validate(Invitation, read_event(record).data), is_late


def _is_owed(record: Incoming, position: Position) -> bool:
    return record.offset >= position[-1] or record.offset in position


async def last_offsets(bus: Bus, agent: str, partitions: Iterable[int]) -> dict[int, int]:
    """By partition, the offset of the newest message, if it has any."""
    lasts = {}
    async with bus.scanner() as consumer:
        for number in partitions:
            partition = TopicPartition(bus.topics.inbox(agent), number)
            async for records in read_backward(consumer, partition):
                if records:
                    lasts[number] = records[0].offset
                    break
    return lasts
