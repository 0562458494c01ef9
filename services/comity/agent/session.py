"""An agent while it is connected: messages come from its inbox, and replies go to `proposals`."""

import asyncio
from collections.abc import Awaitable, MutableMapping

from comity.agent.handlers import Handlers, Reply
from comity.bus.commands import Ticket, command_record
from comity.bus.group_reader import Done
from comity.bus.records import Incoming, passed_over_if_unreadable, read_event
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.topics import Topics
from comity.errors import BusError
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import INBOX_EVENTS, Closing, InboxEvent, Invitation, Refusal, Seat
from comity_contracts.model import validate
from comity_contracts.versions import WIRE_VERSION

log = get_logger("comity.agent")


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
        self._tasks: set[asyncio.Task[None]] = set()
        self._tickets, self._ended = tickets, asyncio.Event()

    def handle(self, record: Incoming, done: Done) -> None:
        event = None
        with passed_over_if_unreadable(record):
            envelope = read_event(record)
            event = _inbox_event(envelope.type, envelope.data)
        work: Reply | Awaitable[Reply | None] | None = None
        if isinstance(event, Refusal):
            self._handlers.refused(event)
        elif isinstance(event, Closing):
            self._tickets.pop(event.negotiation, None)
            work = self._handlers.closed(event)
        elif event:
            self._tickets[event.negotiation] = Ticket.of(event)
            handlers = self._handlers
            work = (
                handlers.invited(event) if isinstance(event, Invitation) else handlers.asked(event)
            )

        if event is None or work is None:
            done()
        elif isinstance(work, tuple):
            self._reply(event, work, envelope.traceparent, done)
        else:
            task = asyncio.create_task(self._reply_later(event, work, envelope.traceparent, done))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def withdraw(self, ticket: Ticket) -> None:
        async def cut_off() -> None:
            await self._ended.wait()
            raise BusError("the agent stopped or lost its connection; the withdrawal may be unsent")

        record = command_record(self._topics, self._name, ticket, "withdraw", {})
        await first_to_finish(self._producer.send(record), cut_off())

    async def drain(self, patience_s: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=patience_s)

    def end(self) -> None:
        """Work that is still in hand will be delivered again."""
        self._ended.set()
        for task in self._tasks:
            task.cancel()

    async def _reply_later(
        self, event: InboxEvent, work: Awaitable[Reply | None], trace: str | None, done: Done
    ) -> None:
        self._reply(event, await work, trace, done)

    def _reply(self, event: InboxEvent, reply: Reply | None, trace: str | None, done: Done) -> None:
        if reply is None or not isinstance(event, Seat):
            done()
            return

        def delivered(error: BusError | None) -> None:
            if error:
                log.error("cannot answer", negotiation=event.negotiation, cause=str(error))
            done()

        self._producer.post(
            command_record(self._topics, self._name, Ticket.of(event), *reply, trace), delivered
        )


def _inbox_event(type: str, data: dict[str, object]) -> InboxEvent | None:
    """A kind of message that a later release adds is passed over."""
    version = data.get("version")
    if isinstance(version, int) and version > WIRE_VERSION:
        raise BusError(f"the inbox holds a message of version {version}; upgrade this agent")
    return validate(INBOX_EVENTS[type], data) if type in INBOX_EVENTS else None
