"""A partition's negotiations: the open ones with their deadlines, and the ids of the closed."""

from msgspec import Raw
from msgspec.json import encode

from comity.bus.records import Outgoing
from comity.coordinator.closed_ids import ClosedIds, Ended
from comity.coordinator.deadlines import Deadlines
from comity.coordinator.gateway_time import GatewayTime
from comity.coordinator.stored import OpenNegotiation
from comity.coordinator.worded_deals import WordedDeals
from comity.processor.stage import Context

_NEWEST_CLOSED = b"closed"


class OpenNegotiations:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.by_key = {each.key: each for each in OpenNegotiation.all_in(context.store)}
        self._own_bytes = sum(each.held_bytes for each in self.by_key.values())
        digests = (each.record.worded_deal for each in self.by_key.values())
        self._worded_deals = WordedDeals(context.store, digests)
        self.deadlines = Deadlines(self.by_key, context.absence)
        self.gateway_time = GatewayTime(context.store, self.deadlines)
        self.closed = ClosedIds(context.store.get(_NEWEST_CLOSED) or b"")

    @property
    def held_bytes(self) -> int:
        return self._own_bytes + self._worded_deals.held_bytes

    def add(self, negotiation: OpenNegotiation, worded_deal: bytes) -> None:
        assert negotiation.record.worded_deal
        self._worded_deals.add(negotiation.record.worded_deal, worded_deal)
        self.by_key[negotiation.key] = negotiation
        self._own_bytes += negotiation.held_bytes
        self.keep(negotiation, Raw(encode(negotiation.record)), begins_wait=True)

    def keep(self, negotiation: OpenNegotiation, command: Raw, *, begins_wait: bool) -> None:
        """Stores the step that its journal has just taken."""
        absence, before = self._context.absence, negotiation.held_bytes
        absent_ms = (
            absence.until(self._context.now()) if begins_wait else negotiation.last.absent_ms
        )
        negotiation.keep(command, absent_ms)
        self._own_bytes += negotiation.held_bytes - before
        if begins_wait:
            negotiation.sent_again = None
            self.deadlines.begin_wait(negotiation)

    def close(self, negotiation: OpenNegotiation) -> None:
        context, record = self._context, negotiation.record
        negotiation.drop()
        self.gateway_time.drop(negotiation)
        del self.by_key[negotiation.key]
        self._own_bytes -= negotiation.held_bytes
        if record.worded_deal:
            self._worded_deals.drop(record.worded_deal)
        ended = Ended(record.fingerprint, record.opening)
        if block := self.closed.add(negotiation.key, ended, context.now()):
            archived = Outgoing(context.topics.closed_ids, context.partition, None, block)
            context.outbox.send_what_fits([archived])
        context.store.put(_NEWEST_CLOSED, self.closed.newest)
