"""An opener's commands as records, and the receipts and agreements that answer them."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable

from msgspec.json import encode

from comity.bus.records import (
    Incoming,
    Outgoing,
    event_headers,
    partition_of,
    passed_over_if_unreadable,
    read_event,
)
from comity.bus.topics import Topics
from comity.client.results import Results
from comity.client.transport import Command
from comity.errors import Refused
from comity_contracts.events import Agreement, Layout, Receipt
from comity_contracts.model import M, validate


class Replies:
    def __init__(self, topics: Topics, results: Results) -> None:
        self._topics, self._results = topics, results
        self._receipts: dict[str, asyncio.Future[Receipt]] = {}
        """By the id of the command."""

    async def receipt_for(
        self, command: Command, layout: Layout, send: Callable[[Outgoing], Awaitable[object]]
    ) -> Receipt:
        record = self._record(command, id := secrets.token_hex(12), layout)
        _awaited = self._results.expect(command.fields["negotiation"])  # or it goes unread
        answer: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
        self._receipts[id] = answer
        try:
            await send(record)
            return await answer
        finally:
            del self._receipts[id]

    def take(self, record: Incoming) -> None:
        awaited = self._results.awaited.get(record.key or b"")
        if awaited is None:
            return
        if record.topic == self._topics.agreements:
            if agreement := read_published(Agreement, record):
                awaited.add(agreement)
        elif receipt := read_published(Receipt, record):
            waiter = self._receipts.get(receipt.command or "")
            if waiter and not waiter.done():
                waiter.set_result(receipt)

    def _record(self, command: Command, id: str, layout: Layout) -> Outgoing:
        topics, fields, key = self._topics, command.fields, command.fields["negotiation"].encode()
        value = encode({name: value for name, value in fields.items() if value is not None})
        source = f"/{topics.namespace}/opener"
        headers = event_headers(source, fields["type"], id, command.traceparent)
        partition = partition_of(key, layout.partitions)
        record = Outgoing(topics.openings, partition, key, value, headers)
        if record.size > (limit := layout.max_record_bytes):
            cause = f"it takes {record.size:,} bytes, and the limit is {limit:,}"
            raise Refused("too_large", f"the deal is too large for the bus: {cause}")
        return record


def read_published(model: type[M], record: Incoming) -> M | None:
    with passed_over_if_unreadable(record):
        return validate(model, read_event(record).data)
    return None
