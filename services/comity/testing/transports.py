"""An agent's and a client's connection to the bus in memory. They use Kafka's own records."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress

from comity.agent.counting import Counting
from comity.agent.kafka.inbox_history import unfinished_among
from comity.agent.kafka.inbox_lanes import inbox_lanes
from comity.agent.kafka.records import InboxRecords
from comity.agent.limits import MAX_IN_HAND
from comity.agent.session import Session
from comity.bus.commands import command_record, ticket_among
from comity.bus.lanes import Position
from comity.bus.records import Incoming, Outgoing
from comity.client.replies import Replies
from comity.client.results import Results
from comity.client.transport import Command
from comity.errors import BusError
from comity.mandates.count import Claim, Ending
from comity.mandates.places import Places
from comity.runtime.tasks import first_to_finish, until_true
from comity.testing.exchange import Exchange
from comity_contracts.events import Receipt
from comity_contracts.problems import quoted

_LOOK_FOR_ROOM_S = 0.02


class AgentTransport:
    def __init__(self, exchange: Exchange, name: str) -> None:
        self._exchange, self._name, self._logs = exchange, name, exchange.logs
        self._inbox, self._is_reading = (exchange.logs.topics.inbox(name), 0), False

    async def prepare(self) -> str:
        self._logs.add_inbox(self._name)
        return self._name

    async def named_places(self, mandate: str) -> Places:
        async def append(entries: Sequence[Claim | Ending]) -> None:
            for entry in entries:
                count.add(entry)
            self._exchange.changed()

        count = self._exchange.counts[mandate]
        return Places(count, append)

    async def read(self, session: Session, ready: Callable[[], object]) -> None:
        exchange, name, counting = self._exchange, self._name, session.handlers.counting
        if name in exchange.reading:
            raise BusError(f"a bus in memory runs one agent called {quoted(name)} at a time")
        positions = exchange.positions.get(name, [[0] for _ in MAX_IN_HAND])
        exchange.reading[name] = lanes = inbox_lanes()
        for lane, position in zip(lanes, positions, strict=True):
            lane.start(0, position)
        self._is_reading = True
        try:
            if counting and counting.must_take_over:
                await self._take_over(counting, positions)
            ready()
            await first_to_finish(self._follow(session), *([counting.run()] if counting else []))
        finally:
            self._is_reading = False
            exchange.positions[name] = [lane.position(0) for lane in exchange.reading.pop(name)]

    async def until_handled(self, *, closings_only: bool = False) -> None:
        end, lanes = self._logs.ends[self._inbox], self._exchange.reading[self._name]
        lanes = lanes[-1:] if closings_only else lanes
        await until_true(lambda: all(lane.position(0)[0] >= end for lane in lanes))

    async def withdraw(self, negotiation: str) -> bool:
        if not self._is_reading:
            raise BusError(f"the agent {quoted(self._name)} is not running")
        own = [r for r in self._logs.logs[self._inbox] if r.key == negotiation.encode()]
        if ticket := ticket_among(own[::-1]):
            topics = self._logs.topics
            self._exchange.write(command_record(topics, self._name, ticket, "withdraw", {}))
        return bool(ticket)

    async def _take_over(self, counting: Counting, positions: list[Position]) -> None:
        async def backward() -> AsyncIterator[Sequence[Incoming]]:
            yield self._logs.logs[self._inbox][::-1]

        lanes = dict(zip(MAX_IN_HAND, positions, strict=True))
        async for invitation, is_late in unfinished_among(backward(), lanes):
            counting.take_over(invitation, is_late=is_late)

    async def _follow(self, session: Session) -> None:
        records = InboxRecords(self._logs.topics, self._name, session, {}, self._post)
        lanes = self._exchange.reading[self._name]
        while True:
            end = self._logs.ends[self._inbox]
            for lane in reversed(lanes):  # closings first, so that nothing stale is begun
                if unread := self._logs.read(self._inbox, offset := lane.wanted(0)[0]):
                    for held in lane.take(unread, offset):
                        records.handle(held)
            if session.handlers.counting:  # another agent may have changed a named count
                session.handlers.counting.places.changed()
            if end == self._logs.ends[self._inbox]:
                with suppress(TimeoutError):
                    is_full = not all(lane.has_room and lane.wanted(0) == [end] for lane in lanes)
                    async with asyncio.timeout(_LOOK_FOR_ROOM_S if is_full else 1):
                        await self._exchange.next_change()

    def _post(self, record: Outgoing, sent: Callable[[BusError | None], None]) -> None:
        try:
            self._exchange.write(record)
        except BusError as error:
            sent(error)
        else:
            sent(None)


class ClientTransport:
    def __init__(self, exchange: Exchange, results: Results) -> None:
        self._exchange, self._logs = exchange, exchange.logs
        self._replies = Replies(exchange.logs.topics, results)

    def __repr__(self) -> str:
        return "bus=MemoryBus()"

    def connected(self) -> AbstractAsyncContextManager[None]:
        followed = self._logs.topics.receipts, self._logs.topics.agreements
        self._offsets = {(topic, 0): self._logs.ends[topic, 0] for topic in followed}
        return nullcontext()

    async def run(self) -> None:
        while True:
            for place, offset in self._offsets.items():
                for record in self._logs.read(place, offset):
                    self._replies.take(record)
                self._offsets[place] = self._logs.ends[place]
            await self._exchange.next_change()

    async def send(self, command: Command) -> Receipt:
        async def write(record: Outgoing) -> None:
            for agent in command.agents:
                self._logs.add_inbox(agent)
            self._exchange.write(record)

        return await self._replies.receipt_for(command, self._logs.layout, write)

    def look_for(self, id: str) -> None:
        for record in self._logs.logs[self._logs.topics.agreements, 0]:
            if record.key == id.encode():
                self._replies.take(record)

    def silence(self, seconds: float) -> str:
        return f"the bus in memory did not answer within {seconds:g} s"

    def explained(self, error: BaseException | None) -> Exception | None:
        return None
