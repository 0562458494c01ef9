"""Reading the callers' inboxes for tickets and refusals, which the journal does not hold.

This is outside the agents' consumer groups, so a `comity agent` of the same name loses nothing.
"""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, TopicPartition

from comity.bus.cluster import partition_counts
from comity.bus.commands import Ticket
from comity.bus.connection import NOT_ALLOWED, PASSING_FAULTS, Bus, not_allowed
from comity.bus.reading import partitions_of, polls, seek_all
from comity.bus.records import Incoming, passed_over_if_unreadable, read_event
from comity.gateway.core.guest_tickets import GuestTickets
from comity.gateway.core.index import Index
from comity_contracts.events import Refusal, Seat
from comity_contracts.model import validate
from comity_contracts.names import is_guest

_LOOK_EVERY_S = 0.5


class Inboxes:
    def __init__(self, bus: Bus, index: Index, changed: Callable[[Iterable[str]], None]) -> None:
        """`changed` is told the openings for which something came."""
        self._topics, self._kafka, self._changed = bus.topics, bus.settings.kafka, changed
        self._tickets: dict[tuple[str, str], Ticket] = {}
        self._guests = GuestTickets(index)
        self._offsets: dict[TopicPartition, int] = {}
        self.awaited: dict[str, tuple[str, list[Refusal]]] = {}
        """By a command's id: its opening, and where to put its refusal."""

    def ticket(self, opening: str, agent: str) -> Ticket | None:
        if is_guest(agent):
            return self._guests.get(opening, agent)
        return self._tickets.get((opening, self._topics.inbox(agent)))

    async def follow(
        self, consumer: AIOKafkaConsumer, client: AIOKafkaClient, agents: Callable[[], set[str]]
    ) -> None:
        next_look = 0.0
        async for batches in polls(consumer):
            for records in batches:
                self._changed({opening for opening in map(self._take, records) if opening})
                last = records[-1]
                self._offsets[TopicPartition(last.topic, last.partition)] = last.offset + 1
            if time.monotonic() > next_look:
                wanted = {self._topics.guests, *map(self._topics.inbox, agents())}
                with suppress(*PASSING_FAULTS):
                    await self._assign(consumer, client, wanted)
                next_look = time.monotonic() + _LOOK_EVERY_S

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
            self._tickets = {key: each for key, each in self._tickets.items() if key[1] in wanted}

    def _take(self, record: Incoming) -> str | None:
        with passed_over_if_unreadable(record):
            event = read_event(record)
            opening = (event.id or "").partition("-")[0]
            is_for_guest = record.topic == self._topics.guests
            if event.type in ("invitation", "query", "draft"):
                ticket = Ticket.of(validate(Seat, event.data))
                if is_for_guest:
                    self._guests.put(opening, str(event.data.get("agent")), ticket)
                else:
                    self._tickets[opening, record.topic] = ticket
                return opening
            if event.type == "closing" and is_for_guest:
                self._guests.drop(opening)
            elif event.type == "closing":
                self._tickets.pop((opening, record.topic), None)
            elif event.type == "refusal":
                refusal = validate(Refusal, event.data)
                if awaited := self.awaited.get(refusal.command or ""):
                    awaited[1].append(refusal)
                    return awaited[0]
        return None
