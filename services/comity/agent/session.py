"""An agent while it is connected: messages come from its inbox, and replies go by courier."""

import asyncio
from collections.abc import Awaitable

from comity.agent.handlers import Handlers, Reply
from comity.agent.seats import Seats
from comity.bus.commands import command_record
from comity.bus.group_reader import Done
from comity.bus.records import Incoming, read_event
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.topics import Topics
from comity.errors import BadInput, BusError
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import INBOX_EVENTS, Closing, InboxEvent, Invitation, Refusal, Seat
from comity_contracts.model import VERSION, validate

log = get_logger("comity.agent")


class Session:
    def __init__(
        self, topics: Topics, name: str, conduct: Handlers, seats: Seats, courier: RetryingProducer
    ) -> None:
        self._topics, self._name, self._handlers, self._courier = topics, name, conduct, courier
        self._tasks: set[asyncio.Task[None]] = set()
        self._seats, self._ended = seats, asyncio.Event()

    def handle(self, record: Incoming, done: Done) -> None:
        try:
            envelope = read_event(record)
            event = _inbox_event(envelope.type, envelope.data)
        except BadInput as error:
            place = f"{record.topic}:{record.partition}:{record.offset}"
            log.error("unreadable message", place=place, cause=error.sealed)
            event = None
        work: Reply | Awaitable[Reply | None] | None = None
        if isinstance(event, Refusal):
            self._handlers.refused(event)
        elif isinstance(event, Closing):
            self._seats.forget(event.negotiation)
            work = self._handlers.closed(event)
        elif isinstance(event, Invitation):
            self._seats.keep(event)
            work = self._handlers.invited(event)
        elif event:
            self._seats.keep(event)
            work = self._handlers.asked(event)

        if event is None or work is None:
            done()
        elif isinstance(work, tuple):
            self._reply(event, work, envelope.traceparent, done)
        else:
            task = asyncio.create_task(self._reply_later(event, work, envelope.traceparent, done))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def withdraw(self, seat: Seat) -> None:
        async def cut_off() -> None:
            await self._ended.wait()
            raise BusError("the agent stopped or lost its connection; the withdrawal may be unsent")

        record = command_record(self._topics, self._name, seat, "withdraw", {})
        await first_to_finish(self._courier.send(record), cut_off())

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

        self._courier.post(
            command_record(self._topics, self._name, event, *reply, trace), delivered
        )


def _inbox_event(type: str, data: dict[str, object]) -> InboxEvent | None:
    """A kind of message that a later release adds is passed over."""
    version = data.get("version")
    if isinstance(version, int) and version > VERSION:
        raise BusError(f"the inbox holds a message of version {version}; upgrade this agent")
    return validate(INBOX_EVENTS[type], data) if type in INBOX_EVENTS else None
