"""A partition's negotiations: the open ones with their deadlines, and the ids of the closed."""

from msgspec import Raw

from comity.bus.records import Outgoing
from comity.coordinator.closed_ids import ClosedIds, Ended
from comity.coordinator.deadlines import Deadlines
from comity.coordinator.holds import Holds
from comity.coordinator.stored import OpenNegotiation
from comity.processor.stage import Context

_NEWEST_CLOSED = b"closed"


class OpenNegotiations:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.by_key = {each.key: each for each in OpenNegotiation.all_in(context.store)}
        self.held_bytes = sum(each.held_bytes for each in self.by_key.values())
        self.deadlines = Deadlines(self.by_key, context.absence)
        self.holds = Holds(context.store, self.deadlines)
        self.closed = ClosedIds(context.store.get(_NEWEST_CLOSED) or b"")

    def add(self, negotiation: OpenNegotiation, record: Raw) -> None:
        self.by_key[negotiation.key] = negotiation
        self.held_bytes += negotiation.held_bytes
        self.keep(negotiation, record, begins_wait=True)

    def keep(self, negotiation: OpenNegotiation, command: Raw, *, begins_wait: bool) -> None:
        """Stores the step that its journal has just taken."""
        absence, before = self._context.absence, negotiation.held_bytes
        absent_ms = (
            absence.until(self._context.now()) if begins_wait else negotiation.last.absent_ms
        )
        negotiation.keep(command, absent_ms)
        self.held_bytes += negotiation.held_bytes - before
        if begins_wait:
            self.deadlines.begin_wait(negotiation)

    def close(self, negotiation: OpenNegotiation) -> None:
        context, record = self._context, negotiation.record
        negotiation.drop()
        self.holds.drop(negotiation)
        del self.by_key[negotiation.key]
        self.held_bytes -= negotiation.held_bytes
        ended = Ended(record.fingerprint, record.opening)
        if block := self.closed.add(negotiation.key, ended, context.now()):
            archived = Outgoing(context.topics.closed_ids, context.partition, None, block)
            context.outbox.send_what_fits([archived])
        context.store.put(_NEWEST_CLOSED, self.closed.newest)
