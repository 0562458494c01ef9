"""Deliveries to every endpoint. Each has its own group and connections, and waits for no other."""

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
from comity.gateway.webhooks.message import Message
from comity.gateway.webhooks.positions import Positions
from comity.gateway.webhooks.retries import Retries
from comity.gateway.webhooks.sender import DELIVERIES, Gone, Sender
from comity.gateway.webhooks.starts import Start, fix_starts
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import Layout

log = get_logger("comity.webhooks")

LONGEST_WAIT_S = 300
MAX_IN_HAND = 1000
MAX_BYTES_IN_HAND = 16 * 2**20
_FULL_SHARES = 4
"""More endpoints than this divide the room that this many would have."""


class Webhooks:
    def __init__(
        self, bus: Bus, layout: Layout, endpoints: Sequence[Endpoint], starts: dict[str, Start]
    ) -> None:
        self._bus, self._layout, self._endpoints, self._starts = bus, layout, endpoints, starts

    @classmethod
    async def enrolled(cls, bus: Bus, layout: Layout, endpoints: Sequence[Endpoint]) -> Self:
        """Every agreement that is made after this returns is owed to every endpoint."""
        starts = await fix_starts(bus, layout, endpoints) if endpoints else {}
        return cls(bus, layout, endpoints, starts)

    async def run(self) -> None:
        """Until it is cancelled. It rides out a broker's absence."""
        await first_to_finish(asyncio.Event().wait(), *map(self._serve, self._endpoints))

    async def _serve(self, endpoint: Endpoint) -> None:
        name = endpoint.name
        for result in "accepted", "failed", "given_up", "gone":
            DELIVERIES.labels(name, result)  # Prometheus misses a series born at 1
        await reconnecting(partial(self._deliver_until_gone, endpoint), endpoint=name)
        DELIVERIES.labels(name, "gone").inc()
        log.error("webhook gone; its agreements wait until the gateway restarts", endpoint=name)
        await asyncio.Event().wait()

    async def _deliver_until_gone(self, endpoint: Endpoint) -> None:
        name, bus, start = endpoint.name, self._bus, self._starts[endpoint.name]
        share = min(1, _FULL_SHARES / len(self._endpoints))
        lane = Lane(
            lambda record: record.offset >= start.get(record.partition, 0),
            int(share * MAX_IN_HAND),
            int(share * MAX_BYTES_IN_HAND),
            LONGEST_WAIT_S,
        )
        async with aclosing(Sender(endpoint)) as sender, bus.producer() as connection:
            producer = RetryingProducer(connection)
            deliveries = _Deliveries(bus, self._layout, sender, producer)
            positions = Positions(bus, name, start, connection)
            reader = GroupReader(
                *(bus.topics.agreements, bus.topics.webhook_group(name), [lane]),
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
    """The agreements that are on their way to one endpoint."""

    def __init__(
        self, bus: Bus, layout: Layout, sender: Sender, producer: RetryingProducer
    ) -> None:
        self._topics, self._layout, self._producer = bus.topics, layout, producer
        self._name, self._retries = sender.endpoint.name, Retries(sender, LONGEST_WAIT_S)
        self._tasks: set[asyncio.Task[None]] = set()
        self.gone = asyncio.Event()

    def begin(self, held: InHand) -> None:
        self._tasks.add(task := asyncio.create_task(self._settle(held)))
        task.add_done_callback(self._tasks.discard)

    def drop_work(self) -> None:
        self._retries.forget()
        for task in self._tasks:
            task.cancel()

    async def _settle(self, held: InHand) -> None:
        """An agreement is let go only once the endpoint or `dead-letters` has it."""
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
            message = Message.of(held.record)
        except BadInput as error:
            return error.sealed
        return await self._retries.deliver(message, held.make_way)

    async def _give_up(self, held: InHand, cause: str) -> bool:
        name, record = self._name, held.record
        place = f"{record.partition}:{record.offset}"
        try:
            for letter in dead_letter(self._topics, self._layout, name, record, cause):
                await self._producer.send(letter)
        except BusError as error:
            log.error("cannot write a dead letter", endpoint=name, at=place, cause=str(error))
            return False
        DELIVERIES.labels(name, "given_up").inc()
        log.error("webhook given up", endpoint=name, at=place, cause=cause)
        return True
