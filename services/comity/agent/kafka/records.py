"""From an inbox's records to deliveries, and from replies to records for `proposals`."""

from collections.abc import Callable, MutableMapping
from dataclasses import dataclass

from comity.agent.handlers import Reply
from comity.agent.session import Session, inbox_event
from comity.bus.commands import Ticket, command_record
from comity.bus.lanes import InHand
from comity.bus.records import Outgoing, passed_over_if_unreadable, read_event
from comity.bus.topics import Topics
from comity.errors import BusError
from comity.runtime import tracing
from comity.runtime.logs import get_logger
from comity_contracts.events import Closing, InboxEvent, Seat

log = get_logger("comity.agent")

Post = Callable[[Outgoing, Callable[[BusError | None], None]], None]
"""Sends a record in the background, and then says how that went."""


@dataclass(slots=True, repr=False)
class InboxRecords:
    topics: Topics
    agent: str
    session: Session
    tickets: MutableMapping[str, Ticket]
    """Of the open negotiations that it has heard of, for withdrawing."""
    post: Post

    def handle(self, held: InHand) -> None:
        event, record = None, held.record
        with passed_over_if_unreadable(record):
            envelope = read_event(record)
            event = inbox_event(envelope.type, envelope.data)
        if event is None:
            held.done()
            return
        delivery = _Delivery(
            event, record.partition, record.offset, envelope.traceparent, held, self
        )
        if isinstance(event, Closing):
            self.tickets.pop(event.negotiation, None)
        elif isinstance(event, Seat) and not self.session.has_closed_since(delivery):
            self.tickets[event.negotiation] = Ticket.of(event)
        self.session.handle(delivery)


@dataclass(slots=True, repr=False)
class _Delivery:
    event: InboxEvent
    partition: int
    offset: int
    traceparent: str | None
    _held: InHand
    _inbox: InboxRecords

    def done(self) -> None:
        self._held.done()

    def make_way(self) -> bool:
        return self._held.make_way()

    def reply(self, reply: Reply) -> None:
        assert isinstance(self.event, Seat)
        inbox, ticket = self._inbox, Ticket.of(self.event)
        trace = tracing.current() or self.traceparent
        record = command_record(inbox.topics, inbox.agent, ticket, *reply, trace)
        inbox.post(record, self._sent)

    def _sent(self, error: BusError | None) -> None:
        if error:
            log.error("cannot answer", negotiation=self.event.negotiation, cause=str(error))
        self.done()
