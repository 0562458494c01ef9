"""A party's commands as records."""

import secrets
from typing import Any

from msgspec.json import encode

from comity.bus.records import Outgoing, event_headers
from comity.bus.topics import Topics
from comity_contracts.events import Seat
from comity_contracts.model import VERSION


def command_record(
    topics: Topics,
    agent: str,
    seat: Seat,
    type: str,
    content: dict[str, Any],
    traceparent: str | None = None,
    id: str | None = None,
) -> Outgoing:
    """A signed command, from the invitation or query that gave the seat."""
    command = {
        "type": type,
        "version": VERSION,
        "negotiation": seat.negotiation,
        "agent": agent,
        "party": seat.party,
        "ticket": seat.ticket,
        **content,
    }
    source = f"/{topics.namespace}/agent/{agent}"
    headers = event_headers(source, type, id or secrets.token_hex(12), traceparent)
    key = seat.negotiation.encode()
    return Outgoing(topics.proposals, seat.partition, key, encode(command), headers)
