"""A partition's negotiations: the open ones with their deadlines, and the ids of the closed."""

from comity.bus.records import Outgoing
from comity.coordinator.closed_ids import ClosedIds, Ended
from comity.coordinator.deadlines import Deadlines
from comity.coordinator.stored import Case
from comity.processor.stage import Context

_NEWEST_CLOSED = b"closed"


class OpenNegotiations:
    def __init__(self, context: Context, remember_ms: int) -> None:
        self._context = context
        self.open = {case.key: case for case in Case.all_in(context.store)}
        self.deadlines = Deadlines(self.open)
        newest = context.store.get(_NEWEST_CLOSED) or b""
        self.closed = ClosedIds(remember_ms, context.archive, newest)

    def add(self, case: Case) -> None:
        self.open[case.key] = case
        self.deadlines.begin_wait(case)

    def close(self, case: Case) -> None:
        context, charter = self._context, case.charter
        case.drop()
        del self.open[case.key]
        ended = Ended(charter.fingerprint, charter.opening)
        if block := self.closed.add(case.key, ended, context.now()):
            archived = Outgoing(context.topics.closed_ids, context.partition, None, block)
            context.outbox.send_what_fits([archived])
        context.store.put(_NEWEST_CLOSED, self.closed.newest)
