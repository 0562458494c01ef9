"""Reading the callers' inboxes for tickets and refusals, which the journal does not hold.

This is outside the agents' consumer groups, so a `comity agent` of the same name loses nothing.
"""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, TopicPartition

from comity.bus.cluster import partition_counts
from comity.bus.connection import NOT_ALLOWED, PASSING_FAULTS, Bus, not_allowed
from comity.bus.reading import partitions_of, seek_all
from comity.bus.records import Incoming, read_event
from comity.errors import BadInput
from comity.runtime.logs import get_logger
from comity_contracts.events import Refusal, Seat
from comity_contracts.model import validate

log = get_logger("comity.gateway")

_LOOK_EVERY_S = 0.5
_POLL_MS = 200


class Inboxes:
    def __init__(self, bus: Bus, changed: Callable[[Iterable[str]], None]) -> None:
        """`changed` is told the openings for which something came."""
        self._topics, self._kafka, self._changed = bus.topics, bus.settings.kafka, changed
        self._seats: dict[tuple[str, str], Seat] = {}
        self._offsets: dict[TopicPartition, int] = {}
        self.awaited: dict[str, tuple[str, list[Refusal]]] = {}
        """By a command's id: its opening, and where to put its refusal."""

    def seat(self, opening: str, agent: str) -> Seat | None:
        return self._seats.get((opening, self._topics.inbox(agent)))

    async def follow(
        self, consumer: AIOKafkaConsumer, client: AIOKafkaClient, agents: Callable[[], set[str]]
    ) -> None:
        next_look = 0.0
        while True:
            if time.monotonic() > next_look:
                with suppress(*PASSING_FAULTS):
                    await self._assign(consumer, client, set(map(self._topics.inbox, agents())))
                next_look = time.monotonic() + _LOOK_EVERY_S
            if not self._offsets:
                await asyncio.sleep(_POLL_MS / 1000)
                continue
            batches = await consumer.getmany(timeout_ms=_POLL_MS, max_records=500)
            for partition, records in batches.items():
                self._changed({opening for opening in map(self._take, records) if opening})
                self._offsets[partition] = records[-1].offset + 1
            await asyncio.sleep(0)

    async def _assign(
        self, consumer: AIOKafkaConsumer, client: AIOKafkaClient, wanted: set[str]
    ) -> None:
        offsets = {each: at for each, at in self._offsets.items() if each.topic in wanted}
        if unread := wanted - {each.topic for each in offsets}:
            try:
                counts = await partition_counts(client, unread)
            except NOT_ALLOWED as error:
                raise not_allowed(error, self._kafka) from None
            offsets |= {each: 0 for inbox in counts.items() for each in partitions_of(*inbox)}
        if offsets.keys() != self._offsets.keys():
            seek_all(consumer, offsets)
            self._offsets = offsets
            self._seats = {key: seat for key, seat in self._seats.items() if key[1] in wanted}

    def _take(self, record: Incoming) -> str | None:
        try:
            event = read_event(record)
            opening = (event.id or "").partition("-")[0]
            if event.type in ("invitation", "query"):
                self._seats[opening, record.topic] = validate(Seat, event.data)
                return opening
            if event.type == "closing":
                self._seats.pop((opening, record.topic), None)
            elif event.type == "refusal":
                refusal = validate(Refusal, event.data)
                if awaited := self.awaited.get(refusal.command or ""):
                    awaited[1].append(refusal)
                    return awaited[0]
        except BadInput as error:
            place = f"{record.topic}:{record.partition}:{record.offset}"
            log.error("unreadable record", place=place, cause=error.sealed)
        return None
