"""An agent while it is connected: messages come from its inbox, and replies go to `proposals`."""

import asyncio
from collections.abc import MutableMapping
from functools import partial

from cachetools import LRUCache

from comity.agent.handlers import Handlers, Reply, Work
from comity.bus.commands import Ticket, command_record
from comity.bus.lanes import InHand
from comity.bus.records import Incoming, passed_over_if_unreadable, read_event
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.topics import Topics
from comity.errors import BusError
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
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

log = get_logger("comity.agent")

_MAX_CLOSED = 100_000


class Session:
    def __init__(
        self,
        topics: Topics,
        name: str,
        handlers: Handlers,
        tickets: MutableMapping[str, Ticket],
        producer: RetryingProducer,
    ) -> None:
        self._topics, self._name, self._handlers, self._producer = topics, name, handlers, producer
        self._tickets, self._ended = tickets, asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._answering: dict[str, dict[asyncio.Task[None], tuple[Seat, InHand]]] = {}
        """By negotiation, the work on its invitations, queries and drafts."""
        self._closed_at: LRUCache[tuple[int, str], int] = LRUCache(_MAX_CLOSED)
        """By partition and negotiation, the offset of its closing."""

    def handle(self, held: InHand) -> None:
        event = None
        with passed_over_if_unreadable(held.record):
            envelope = read_event(held.record)
            event = _inbox_event(envelope.type, envelope.data)
        work: Reply | Work | None = None
        if isinstance(event, Refusal):
            self._handlers.refused(event)
        elif isinstance(event, Closing):
            self._close(event.negotiation, held.record)
            work = self._handlers.closed(event)
        elif event and not self._has_closed_since(event.negotiation, held.record):
            self._tickets[event.negotiation] = Ticket.of(event)
            if isinstance(event, Invitation):
                work = self._handlers.invited(event)
            elif isinstance(event, QueryEvent):
                work = self._handlers.asked(event)
            elif self._is_latest(event):
                work = self._handlers.drafted(event)

        if event is None or work is None:
            held.done()
        elif isinstance(work, tuple):
            self._reply(event, work, envelope.traceparent, held)
        else:
            self._begin(event, work, envelope.traceparent, held)

    async def withdraw(self, ticket: Ticket) -> None:
        async def cut_off() -> None:
            await self._ended.wait()
            raise BusError("the agent stopped or lost its connection; the withdrawal may be unsent")

        record = command_record(self._topics, self._name, ticket, "withdraw", {})
        await first_to_finish(self._producer.send(record), cut_off())

    async def drain(self, patience_s: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=patience_s)

    def drop_work(self) -> None:
        """It will be delivered again."""
        for task in self._tasks:
            task.cancel()

    def end(self) -> None:
        self._ended.set()
        self.drop_work()

    def _close(self, negotiation: str, closing: Incoming) -> None:
        """An answer can change nothing now, and would keep those that can waiting."""
        self._tickets.pop(negotiation, None)
        self._closed_at[closing.partition, negotiation] = closing.offset
        for task, (_, held) in self._answering.get(negotiation, {}).items():
            if self._has_closed_since(negotiation, held.record):
                task.cancel()
                held.done()

    def _is_latest(self, draft: DraftEvent) -> bool:
        """The owner is asked about one draft at a time, and only once, however often it comes."""
        rank = draft.number, draft.refusals
        for task, (event, earlier) in self._answering.get(draft.negotiation, {}).items():
            if isinstance(event, DraftEvent) and not task.cancelling():
                if (event.number, event.refusals) >= rank:
                    return False
                task.cancel()
                earlier.done()
        return True

    def _has_closed_since(self, negotiation: str, record: Incoming) -> bool:
        """An id may be used again, and lanes keep no order among themselves."""
        return self._closed_at.get((record.partition, negotiation), -1) > record.offset

    def _begin(self, event: InboxEvent, work: Work, trace: str | None, held: InHand) -> None:
        async def reply_later() -> None:
            self._reply(event, await work(held.make_way), trace, held)

        self._tasks.add(task := asyncio.create_task(reply_later()))
        task.add_done_callback(self._tasks.discard)
        if isinstance(event, Seat):
            self._answering.setdefault(event.negotiation, {})[task] = event, held
            task.add_done_callback(partial(self._answered, event.negotiation))

    def _answered(self, negotiation: str, task: asyncio.Task[None]) -> None:
        del self._answering[negotiation][task]
        if not self._answering[negotiation]:
            del self._answering[negotiation]

    def _reply(
        self, event: InboxEvent, reply: Reply | None, trace: str | None, held: InHand
    ) -> None:
        if reply is None or not isinstance(event, Seat):
            held.done()
            return

        def delivered(error: BusError | None) -> None:
            if error:
                log.error("cannot answer", negotiation=event.negotiation, cause=str(error))
            held.done()

        self._producer.post(
            command_record(self._topics, self._name, Ticket.of(event), *reply, trace), delivered
        )


def _inbox_event(type: str, data: dict[str, object]) -> InboxEvent | None:
    """A kind of message that a later release adds is passed over."""
    version = data.get("version")
    if isinstance(version, int) and version > WIRE_VERSION:
        raise BusError(f"the inbox holds a message of version {version}; upgrade this agent")
    return validate(INBOX_EVENTS[type], data) if type in INBOX_EVENTS else None
