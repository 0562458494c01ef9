"""A party's commands as records."""

import secrets
from typing import Any, NamedTuple, Self

from msgspec.json import encode

from comity.bus.records import Outgoing, event_headers
from comity.bus.topics import Topics
from comity_contracts.events import Seat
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
    source = f"/{topics.namespace}/agent/{agent}"
    headers = event_headers(source, type, id or secrets.token_hex(12), traceparent)
    key = ticket.negotiation.encode()
    return Outgoing(topics.proposals, ticket.partition, key, encode(command), headers)
