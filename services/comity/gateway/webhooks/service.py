"""Deliveries to every endpoint. Each has its own groups and connections, and waits for no other."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from functools import partial
from typing import Self

from comity.bus.connection import Bus, reconnecting
from comity.bus.group_reader import GroupReader
from comity.bus.lanes import InHand, Lane
from comity.bus.retrying_producer import RetryingProducer
from comity.errors import BadInput, BusError
from comity.gateway.webhooks.dead_letters import dead_letter
from comity.gateway.webhooks.endpoints import Endpoint
from comity.gateway.webhooks.feeds import Feed, feeds_of
from comity.gateway.webhooks.positions import Positions
from comity.gateway.webhooks.retries import Retries
from comity.gateway.webhooks.sender import DELIVERIES, Gone, Sender
from comity.gateway.webhooks.starts import Start, fix_starts
from comity.gateway.webhooks.waits import FirstEntry, search_of_journal
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import Layout

log = get_logger("comity.webhooks")

LONGEST_WAIT_S = 300
MAX_IN_HAND = 1000
MAX_BYTES_IN_HAND = 16 * 2**20
_FULL_SHARES = 4
"""More feeds than this divide the room that this many would have."""


class Webhooks:
    def __init__(
        self, bus: Bus, layout: Layout, feeds: Sequence[Feed], starts: dict[str, Start]
    ) -> None:
        self._bus, self._layout, self._feeds, self._starts = bus, layout, feeds, starts

    @classmethod
    async def enrolled(cls, bus: Bus, layout: Layout, endpoints: Sequence[Endpoint]) -> Self:
        """Whatever happens after this returns is owed to every endpoint that asks for it."""
        feeds = [feed for each in endpoints for feed in feeds_of(bus.topics, each)]
        return cls(bus, layout, feeds, await fix_starts(bus, layout, feeds) if feeds else {})

    async def run(self, first_entry: FirstEntry | None = None) -> None:
        """Until it is cancelled. It rides out a broker's absence."""
        first_entry = first_entry or search_of_journal(self._bus)
        endpoints = {feed.endpoint.name: feed.endpoint for feed in self._feeds}.values()
        serving = [self._serve(each, first_entry) for each in endpoints]
        await first_to_finish(asyncio.Event().wait(), *serving)

    async def _serve(self, endpoint: Endpoint, first_entry: FirstEntry) -> None:
        name = endpoint.name
        for result in "accepted", "failed", "given_up", "gone":
            DELIVERIES.labels(name, result)  # Prometheus misses a series born at 1
        await reconnecting(partial(self._deliver_until_gone, endpoint, first_entry), endpoint=name)
        DELIVERIES.labels(name, "gone").inc()
        log.error("webhook gone; its messages wait until the gateway restarts", endpoint=name)
        await asyncio.Event().wait()

    async def _deliver_until_gone(self, endpoint: Endpoint, first_entry: FirstEntry) -> None:
        feeds = feeds_of(self._bus.topics, endpoint)
        async with aclosing(Sender(endpoint)) as sender:
            await first_to_finish(*[self._follow(feed, sender, first_entry) for feed in feeds])

    async def _follow(self, feed: Feed, sender: Sender, first_entry: FirstEntry) -> None:
        name, bus, start = feed.name, self._bus, self._starts[feed.name]
        share = min(1, _FULL_SHARES / len(self._feeds))
        lane = Lane(
            lambda record: record.offset >= start.get(record.partition, 0) and feed.takes(record),
            int(share * MAX_IN_HAND),
            int(share * MAX_BYTES_IN_HAND),
            LONGEST_WAIT_S,
        )
        async with bus.producer() as connection:
            producer = RetryingProducer(connection)
            deliveries = _Deliveries(bus, self._layout, feed, sender, producer, first_entry)
            positions = Positions(bus, name, start, connection)
            reader = GroupReader(
                *(feed.topic, bus.topics.webhook_group(name), [lane]),
                handle=deliveries.begin,
                assigned=lambda own: log.info("webhook ready", endpoint=name, partitions=own),
                revoked=deliveries.drop_work,
                fallback=positions.read,
                committed=positions.note,
            )
            try:
                await first_to_finish(
                    reader.run(bus),
                    producer.run(),
                    positions.keep_copying(),
                    deliveries.gone.wait(),
                )
            finally:
                deliveries.drop_work()
                await positions.copy()


class _Deliveries:
    """The records of one feed that are on their way to its endpoint."""

    def __init__(
        self,
        bus: Bus,
        layout: Layout,
        feed: Feed,
        sender: Sender,
        producer: RetryingProducer,
        first_entry: FirstEntry,
    ) -> None:
        self._topics, self._layout, self._producer = bus.topics, layout, producer
        self._name, self._retries = sender.endpoint.name, Retries(sender, LONGEST_WAIT_S)
        self._feed, self._first_entry = feed, first_entry
        self._tasks: set[asyncio.Task[None]] = set()
        self.gone = asyncio.Event()

    def begin(self, held: InHand) -> None:
        settling = reconnecting(partial(self._settle, held), endpoint=self._name)
        self._tasks.add(task := asyncio.create_task(settling))
        task.add_done_callback(self._tasks.discard)

    def drop_work(self) -> None:
        self._retries.forget()
        for task in self._tasks:
            task.cancel()

    async def _settle(self, held: InHand) -> None:
        """A record is let go only once the endpoint or `dead-letters` has it."""
        try:
            while cause := await self._deliver(held):
                if await self._give_up(held, cause):
                    break
                await asyncio.sleep(LONGEST_WAIT_S)
        except Gone:
            self.gone.set()
        else:
            held.done()

    async def _deliver(self, held: InHand) -> str | None:
        try:
            message = await self._feed.message(held.record, self._first_entry)
        except BadInput as error:
            return error.sealed
        return await self._retries.deliver(message, held.make_way) if message else None

    async def _give_up(self, held: InHand, cause: str) -> bool:
        name, record = self._name, held.record
        place = f"{record.topic}:{record.partition}:{record.offset}"
        try:
            for letter in dead_letter(self._topics, self._layout, name, record, cause):
                await self._producer.send(letter)
        except BusError as error:
            log.error("cannot write a dead letter", endpoint=name, at=place, cause=str(error))
            return False
        DELIVERIES.labels(name, "given_up").inc()
        log.error("webhook given up", endpoint=name, at=place, cause=cause)
        return True
