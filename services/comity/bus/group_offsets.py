"""A group's offsets, committed so that they do not expire.

By default Kafka forgets them after a week without members. A commit may name a time of its own,
which needs no further right. aiokafka has no argument for that, so this uses its private names.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import for_code
from aiokafka.protocol.commit import OffsetCommitRequest
from aiokafka.structs import OffsetAndMetadata

from comity.bus.lanes import Position
from comity.bus.topics import DAY_MS

_KEPT_MS = 100 * 365 * DAY_MS


async def committed_offsets(
    consumer: AIOKafkaConsumer, partitions: Collection[TopicPartition]
) -> dict[int, OffsetAndMetadata]:
    """By partition, for those that have one."""
    found = await consumer._coordinator.fetch_committed_offsets(list(partitions))
    return {each.partition: found[each] for each in found if found[each].offset >= 0}


async def commit_for_good(
    consumer: AIOKafkaConsumer, topic: str, offsets: Mapping[int, OffsetAndMetadata]
) -> None:
    group = consumer._coordinator
    partitions = [(number, each.offset, each.metadata) for number, each in offsets.items()]
    request = OffsetCommitRequest(
        group.group_id, group.generation, group.member_id, _KEPT_MS, [(topic, partitions)]
    )
    await group.ensure_coordinator_known()
    for _, results in (await group._send_req(request)).topics:
        for _, code in results:
            if code:
                raise for_code(code)(group.group_id)


def offset_for(positions: list[Position]) -> OffsetAndMetadata:
    oldest = min(position[0] for position in positions)
    return OffsetAndMetadata(oldest, msgspec.json.encode(positions).decode())


def positions_in(kept: OffsetAndMetadata, lanes: int) -> list[Position]:
    """An offset that another program has set, such as Kafka's own tools, holds for every lane."""
    with suppress(msgspec.DecodeError):
        positions = msgspec.json.decode(kept.metadata or "", type=list[Position])
        if len(positions) == lanes and all(positions) and offset_for(positions) == kept:
            return positions
    return [[kept.offset]] * lanes
