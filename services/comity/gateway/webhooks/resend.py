"""Posting an endpoint's dead letters to it again.

A consumer group remembers which were delivered, so a second run sends only the others.
Each record is read from its own topic, since a dead letter may hold only a part of it.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.structs import OffsetAndMetadata

from comity.bus.connection import Bus
from comity.bus.group_offsets import commit_for_good, committed_offsets, offset_for, positions_in
from comity.bus.lanes import Position, position_of
from comity.bus.reading import bounds, read_between
from comity.bus.records import Incoming
from comity.client.feeds import layout_partitions
from comity.errors import BadInput, ComityError
from comity.gateway.webhooks.dead_letters import Place, place_given_up
from comity.gateway.webhooks.endpoints import Endpoint
from comity.gateway.webhooks.feeds import feed_of
from comity.gateway.webhooks.message import Message
from comity.gateway.webhooks.sender import Gone, Sender
from comity.gateway.webhooks.waits import search_of_journal

Report = Callable[[str, str | None], object]
"""Told each message's `webhook-id`, and the cause if it was not delivered."""

PATIENCE_S = 60
"""With an endpoint that is busy or away, and answers nothing else. Then each gets one attempt."""


async def resend(bus: Bus, endpoint: Endpoint, report: Report) -> None:
    partitions = await layout_partitions(bus, bus.topics.dead_letters)
    group = f"{bus.topics.namespace}.operator.resend.{endpoint.name}"
    async with (
        aclosing(Sender(endpoint)) as sender,
        bus.consumer(group_id=group) as progress,
        bus.scanner() as scanner,
    ):
        resending = _Resending(bus, sender, scanner, report)
        sent_up_to = await committed_offsets(progress, partitions)
        for partition in partitions:
            first, end = await bounds(scanner, partition)
            kept = sent_up_to.get(partition.partition, OffsetAndMetadata(first, ""))
            (position,) = positions_in(kept, lanes=1)
            owed = await resending.letters(partition, position, max(first, kept.offset), end)
            try:
                await resending.post_all(owed)
            finally:
                reached = offset_for([position_of(owed.values(), end)])
                await commit_for_good(progress, partition.topic, {partition.partition: reached})


_Owed = dict[Place, int]
"""By a record's place, the offset of its dead letter."""


class _Resending:
    def __init__(self, bus: Bus, sender: Sender, scanner: AIOKafkaConsumer, report: Report) -> None:
        self._topics, self._sender, self._scanner = bus.topics, sender, scanner
        self._name, self._report = sender.endpoint.name, report
        self._first_entry = search_of_journal(bus)
        self._give_up: float | None = None

    async def letters(
        self, partition: TopicPartition, position: Position, first: int, end: int
    ) -> _Owed:
        return {
            place: record.offset
            async for records in read_between(self._scanner, partition, first, end)
            for record in records
            if record.offset >= position[-1] or record.offset in position
            if (place := place_given_up(self._topics, self._name, record))
        }

    async def post_all(self, owed: _Owed) -> None:
        """Leaves in `owed` those that were not delivered."""
        at_once = self._sender.endpoint.settings.concurrency
        async for records in self._records(owed):
            for index in range(0, len(records), at_once):
                posts = [self._post(each, owed) for each in records[index : index + at_once]]
                for error in filter(None, await asyncio.gather(*posts, return_exceptions=True)):
                    raise error

    async def _records(self, owed: _Owed) -> AsyncIterator[list[Incoming]]:
        for partition in {TopicPartition(topic, number) for topic, number, _ in owed}:
            topic, number = partition
            offsets = [place[2] for place in owed if place[:2] == partition]
            first, end = await bounds(self._scanner, partition)
            first, end = max(first, min(offsets)), min(end, max(offsets) + 1)
            async for records in read_between(self._scanner, partition, first, end):
                yield [each for each in records if (topic, number, each.offset) in owed]
            for offset in offsets:
                if offset < first:
                    self._drop((topic, number, offset), f"it is no longer on {topic}", owed)

    async def _post(self, record: Incoming, owed: _Owed) -> None:
        place = record.topic, record.partition, record.offset
        feed = feed_of(self._topics, self._sender.endpoint, record.topic)
        try:
            message = await feed.message(record, self._first_entry) if feed.takes(record) else None
        except BadInput as error:
            self._drop(place, error.sealed, owed)
            return
        if message is None:
            self._drop(place, "the endpoint no longer asks for it", owed)
            return
        self._report(message.id, cause := await self._answer_to(message))
        if not cause:
            del owed[place]

    def _drop(self, place: Place, cause: str, owed: _Owed) -> None:
        """For what no later run could deliver either."""
        del owed[place]
        self._report(f"{place[1]}:{place[2]}", cause)

    async def _answer_to(self, message: Message) -> str | None:
        while True:
            try:
                failure = await self._sender.attempt(message)
            except Gone:
                raise ComityError(f"the endpoint {self._name} is gone (HTTP 410)") from None
            if failure is None or failure.is_refusal:
                self._give_up = None
                return failure and failure.cause
            self._give_up = self._give_up or time.monotonic() + PATIENCE_S
            if time.monotonic() >= self._give_up:
                return failure.cause
            await asyncio.sleep(float(self._sender.endpoint.settings.first_retry))
