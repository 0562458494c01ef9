"""A partition's negotiations: the open ones with their deadlines, and the ids of the closed."""

from comity.bus.records import Outgoing
from comity.coordinator.closed_ids import ClosedIds, Ended
from comity.coordinator.deadlines import Deadlines
from comity.coordinator.stored import OpenNegotiation
from comity.processor.stage import Context

_NEWEST_CLOSED = b"closed"


class OpenNegotiations:
    def __init__(self, context: Context, remember_ms: int) -> None:
        self._context = context
        self.by_key = {each.key: each for each in OpenNegotiation.all_in(context.store)}
        self.deadlines = Deadlines(self.by_key)
        newest = context.store.get(_NEWEST_CLOSED) or b""
        self.closed = ClosedIds(remember_ms, context.archive, newest)

    def add(self, negotiation: OpenNegotiation) -> None:
        self.by_key[negotiation.key] = negotiation
        self.deadlines.begin_wait(negotiation)

    def close(self, negotiation: OpenNegotiation) -> None:
        context, record = self._context, negotiation.record
        negotiation.drop()
        del self.by_key[negotiation.key]
        ended = Ended(record.fingerprint, record.opening)
        if block := self.closed.add(negotiation.key, ended, context.now()):
            archived = Outgoing(context.topics.closed_ids, context.partition, None, block)
            context.outbox.send_what_fits([archived])
        context.store.put(_NEWEST_CLOSED, self.closed.newest)
