"""One run of an agent: it sets each message's handler to work, and stops work that is overtaken."""

import asyncio
from functools import partial
from typing import Protocol

from cachetools import LRUCache

from comity.agent.handlers import Handlers, Reply, Work
from comity.errors import BusError
from comity.runtime import tracing
from comity_contracts.events import (
    INBOX_EVENTS,
    Closing,
    DraftEvent,
    InboxEvent,
    Invitation,
    QueryEvent,
    Refusal,
    Seat,
)
from comity_contracts.model import validate
from comity_contracts.versions import WIRE_VERSION

_MAX_CLOSED = 100_000


class Delivery(Protocol):
    """A message in hand. Until it is done, it comes again after a restart."""

    event: InboxEvent
    partition: int
    offset: int
    """Among the messages of one partition, a later one has a higher offset."""
    traceparent: str | None

    def done(self) -> None: ...

    def reply(self, reply: Reply) -> None:
        """Sends it in the background, and then the message is done."""

    def make_way(self) -> bool:
        """For work that is stuck. If others need the room, the message comes again later."""


class Session:
    def __init__(self, handlers: Handlers) -> None:
        self.handlers = handlers
        self._tasks: set[asyncio.Task[None]] = set()
        self._answering: dict[str, dict[asyncio.Task[None], Delivery]] = {}
        """By negotiation, the work on its invitations, queries and drafts."""
        self._closed_at: LRUCache[tuple[int, str], int] = LRUCache(_MAX_CLOSED)
        """By partition and negotiation, the offset of its closing."""

    def handle(self, delivery: Delivery) -> None:
        event = delivery.event
        with tracing.span(
            f"agent {event.type}",
            delivery.traceparent,
            kind="CONSUMER",
            negotiation=event.negotiation,
            party=None if isinstance(event, Refusal) else event.party,
        ) as span:
            if callable(work := self._work_for(delivery)):
                span.end_with(self._begin(delivery, work))
            else:
                _finish(delivery, work)

    def _work_for(self, delivery: Delivery) -> Reply | Work | None:
        event, handlers = delivery.event, self.handlers
        work: Reply | Work | None = None
        if isinstance(event, Refusal):
            handlers.refused(event)
        elif isinstance(event, Closing):
            self._close(delivery)
            work = handlers.closed(event)
        elif not self.has_closed_since(delivery):
            if isinstance(event, Invitation):
                work = handlers.invited(event)
            elif isinstance(event, QueryEvent):
                work = handlers.asked(event)
            elif self._is_latest(event):
                work = handlers.drafted(event)
        return work

    def has_closed_since(self, delivery: Delivery) -> bool:
        """An id may be used again, and the kinds of message keep no order among themselves."""
        closed_at = self._closed_at.get((delivery.partition, delivery.event.negotiation), -1)
        return closed_at > delivery.offset

    async def drain(self, patience_s: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=patience_s)

    def drop_work(self) -> None:
        """It will be delivered again."""
        for task in self._tasks:
            task.cancel()

    def _close(self, closing: Delivery) -> None:
        """An answer can change nothing now, and would keep those that can waiting."""
        negotiation = closing.event.negotiation
        self._closed_at[closing.partition, negotiation] = closing.offset
        for task, earlier in self._answering.get(negotiation, {}).items():
            if self.has_closed_since(earlier):
                task.cancel()
                earlier.done()

    def _is_latest(self, draft: DraftEvent) -> bool:
        """The owner is asked about one draft at a time, and only once, however often it comes."""
        rank = draft.number, draft.refusals
        for task, earlier in self._answering.get(draft.negotiation, {}).items():
            if isinstance(event := earlier.event, DraftEvent) and not task.cancelling():
                if (event.number, event.refusals) >= rank:
                    return False
                task.cancel()
                earlier.done()
        return True

    def _begin(self, delivery: Delivery, work: Work) -> asyncio.Task[None]:
        async def finish_later() -> None:
            _finish(delivery, await work(delivery.make_way))

        self._tasks.add(task := asyncio.create_task(finish_later()))
        task.add_done_callback(self._tasks.discard)
        if isinstance(event := delivery.event, Seat):
            self._answering.setdefault(event.negotiation, {})[task] = delivery
            task.add_done_callback(partial(self._answered, event.negotiation))
        return task

    def _answered(self, negotiation: str, task: asyncio.Task[None]) -> None:
        del self._answering[negotiation][task]
        if not self._answering[negotiation]:
            del self._answering[negotiation]


def _finish(delivery: Delivery, reply: Reply | None) -> None:
    if reply is None:
        delivery.done()
    else:
        delivery.reply(reply)


def inbox_event(type: str, data: dict[str, object]) -> InboxEvent | None:
    """A kind of message that a later release adds is passed over."""
    version = data.get("version")
    if isinstance(version, int) and version > WIRE_VERSION:
        raise BusError(f"the inbox holds a message of version {version}; upgrade this agent")
    return validate(INBOX_EVENTS[type], data) if type in INBOX_EVENTS else None
