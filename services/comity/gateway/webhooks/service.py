"""Deliveries to every endpoint. Each has its own group and connections, and waits for no other."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from functools import partial
from typing import Self

from comity.bus.connection import Bus, reconnecting
from comity.bus.group_reader import Done, GroupReader
from comity.bus.records import Incoming
from comity.bus.retrying_producer import RetryingProducer
from comity.errors import BadInput, BusError
from comity.gateway.webhooks.endpoints import Endpoint
from comity.gateway.webhooks.message import Message
from comity.gateway.webhooks.sender import DELIVERIES, LONGEST_WAIT_S, Sender
from comity.gateway.webhooks.starts import Start, fix_starts
from comity.processor.outbox import Outbox
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import Layout

log = get_logger("comity.webhooks")

MAX_IN_HAND = 1000
MAX_BYTES_IN_HAND = 16 * 2**20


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
        for result in "accepted", "failed", "given_up":  # Prometheus misses a series born at 1
            DELIVERIES.labels(endpoint.name, result)
        await reconnecting(partial(self._deliver_all, endpoint), endpoint=endpoint.name)

    async def _deliver_all(self, endpoint: Endpoint) -> None:
        name, topics, tasks = endpoint.name, self._bus.topics, set[asyncio.Task[None]]()

        def begin(record: Incoming, done: Done) -> None:
            tasks.add(
                task := asyncio.create_task(self._settle(name, sender, producer, record, done))
            )
            task.add_done_callback(tasks.discard)

        def drop_work() -> None:
            """Whoever reads those partitions next gets these agreements again."""
            for task in tasks:
                task.cancel()

        reader = GroupReader(
            *(topics.agreements, topics.webhook_group(name), begin),
            assigned=lambda numbers: log.info("webhook ready", endpoint=name, partitions=numbers),
            max_in_hand=MAX_IN_HAND,
            max_bytes_in_hand=MAX_BYTES_IN_HAND,
            revoked=drop_work,
            start=self._starts[name],
        )
        async with aclosing(Sender(endpoint)) as sender, self._bus.producer() as connection:
            producer = RetryingProducer(connection)
            try:
                await first_to_finish(reader.run(self._bus), producer.run())
            finally:
                drop_work()

    async def _settle(
        self, name: str, sender: Sender, producer: RetryingProducer, record: Incoming, done: Done
    ) -> None:
        """An agreement is let go only once the endpoint or `dead-letters` has it."""
        while cause := await _deliver(sender, record):
            place = f"{record.partition}:{record.offset}"
            try:
                await self._dead_letter(name, producer, record, cause)
            except BusError as error:
                log.error("cannot write a dead letter", endpoint=name, at=place, cause=str(error))
                await asyncio.sleep(LONGEST_WAIT_S)
            else:
                DELIVERIES.labels(name, "given_up").inc()
                log.error("webhook given up", endpoint=name, at=place, cause=cause)
                break
        done()

    async def _dead_letter(
        self, name: str, producer: RetryingProducer, record: Incoming, cause: str
    ) -> None:
        topics, partitions = self._bus.topics, self._layout.partitions
        source = f"/{topics.namespace}/webhook/{name}"
        limits = {topics.dead_letters: self._layout.max_record_bytes}
        outbox = Outbox(source, topics, record.partition % partitions, partitions, {}, limits)
        outbox.dead_letter(record, f"webhook {name}: {cause}")
        for letter in outbox.records:
            await producer.send(letter)


async def _deliver(sender: Sender, record: Incoming) -> str | None:
    try:
        message = Message.of(record)
    except BadInput as error:
        return error.sealed
    return await sender.deliver(message)
