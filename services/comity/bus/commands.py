"""A party's commands as records."""

import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple, Self
from urllib.parse import quote

from aiokafka import TopicPartition
from msgspec.json import encode

from comity.bus.cluster import partition_counts
from comity.bus.connection import Bus
from comity.bus.reading import read_backward
from comity.bus.records import Incoming, Outgoing, event_headers, partition_of, read_event
from comity.bus.topics import Topics
from comity_contracts.commands import Remind
from comity_contracts.events import Seat
from comity_contracts.model import validate
from comity_contracts.versions import WIRE_VERSION


class Ticket(NamedTuple):
    """The part of an invitation or a query that a command needs."""

    negotiation: str
    party: str
    secret: str
    partition: int

    @classmethod
    def of(cls, seat: Seat) -> Self:
        return cls(seat.negotiation, seat.party, seat.ticket, seat.partition)

    def __repr__(self) -> str:
        return f"Ticket({self.negotiation!r}, {self.party!r})"


async def ticket_in_inbox(bus: Bus, agent: str, negotiation: str) -> Ticket | None:
    """For an agent that has restarted since it joined. One that delegates is sent no other."""
    inbox, key = bus.topics.inbox(agent), negotiation.encode()
    async with bus.client() as client, bus.scanner() as consumer:
        number = partition_of(key, (await partition_counts(client, [inbox])).get(inbox, 1))
        async for records in read_backward(consumer, TopicPartition(inbox, number)):
            if latest := _latest_about_seat(each for each in records if each.key == key):
                return ticket_among([latest])
    return None


def ticket_among(newest_first: Iterable[Incoming]) -> Ticket | None:
    """Of one negotiation's records in an inbox. None if it has closed."""
    latest = _latest_about_seat(newest_first)
    if latest is None or (event := read_event(latest)).type == "closing":
        return None
    return Ticket.of(validate(Seat, event.data))


def _latest_about_seat(newest_first: Iterable[Incoming]) -> Incoming | None:
    kinds = "invitation", "draft", "closing"
    return next((each for each in newest_first if read_event(each).type in kinds), None)


def command_record(
    topics: Topics,
    agent: str,
    ticket: Ticket,
    type: str,
    content: dict[str, Any],
    traceparent: str | None = None,
    id: str | None = None,
) -> Outgoing:
    command = {
        "type": type,
        "version": WIRE_VERSION,
        "negotiation": ticket.negotiation,
        "agent": agent,
        "party": ticket.party,
        "ticket": ticket.secret,
        **content,
    }
    headers = event_headers(_source(topics, agent), type, id or secrets.token_hex(12), traceparent)
    key = ticket.negotiation.encode()
    return Outgoing(topics.proposals, ticket.partition, key, encode(command), headers)


def reminder_record(
    topics: Topics, agent: str, partition: int, negotiation: str | None = None
) -> Outgoing:
    headers = event_headers(_source(topics, agent), "remind", secrets.token_hex(12))
    value = Remind(agent=agent, negotiation=negotiation).model_dump_json().encode()
    return Outgoing(topics.proposals, partition, None, value, headers)


def _source(topics: Topics, agent: str) -> str:
    """It is a URI, and a guest's name is any text."""
    return f"/{topics.namespace}/agent/{quote(agent, safe='')}"
