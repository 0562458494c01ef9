"""A client's connection to Kafka. It writes to `openings`, and follows what answers them."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import chain

from comity.bus.connection import NOT_ALLOWED, PASSING_FAULTS, Bus, not_allowed
from comity.bus.namespace import ensure_inboxes, wait_for_layout
from comity.bus.reading import partitions_of, polls, start_at_end
from comity.bus.records import Outgoing
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.settings import BusSettings
from comity.client.history import History
from comity.client.replies import Replies
from comity.client.results import Results
from comity.client.transport import Command
from comity.errors import BusError
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import Receipt

_INBOX_TRUSTED_S = 30


class KafkaTransport:
    def __init__(self, settings: BusSettings, results: Results) -> None:
        bus = Bus(settings)
        self._bus, self._results, self._replies = bus, results, Replies(bus.topics, results)
        self._inboxes_checked: dict[str, float] = {}
        self._inbox_lock = asyncio.Lock()

    def __repr__(self) -> str:
        settings = self._bus.settings
        return f"kafka={settings.kafka!r}, namespace={settings.namespace!r}"

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        bus = self._bus
        async with AsyncExitStack() as stack:
            self._cluster = await stack.enter_async_context(bus.client())
            self._layout = await wait_for_layout(bus, self._cluster)
            count = self._layout.partitions
            self._producer = RetryingProducer(await stack.enter_async_context(bus.producer()))
            self._history = History(bus, count, self._results.is_wanted, self._replies.take)
            self._consumer = consumer = await stack.enter_async_context(bus.consumer())
            followed = bus.topics.receipts, bus.topics.agreements
            await start_at_end(consumer, [p for t in followed for p in partitions_of(t, count)])
            yield

    async def run(self) -> None:
        await first_to_finish(self._follow(), self._producer.run(), self._history.run())

    async def send(self, command: Command) -> Receipt:
        async def write(record: Outgoing) -> None:
            await self._make_inboxes(command.agents)
            await self._producer.send(record)

        receipt = await self._replies.receipt_for(command, self._layout, write)
        if receipt.code:
            self._inboxes_checked.clear()
        return receipt

    def look_for(self, id: str) -> None:
        self._history.look_for(id.encode())

    def silence(self, seconds: float) -> str:
        return f"no coordinator at {self._bus.settings.kafka} answered within {seconds:g} s"

    def explained(self, error: BaseException | None) -> Exception | None:
        kafka = self._bus.settings.kafka
        return not_allowed(error, kafka) if isinstance(error, NOT_ALLOWED) else None

    async def _follow(self) -> None:
        async for batches in polls(self._consumer):
            for record in chain(*batches):
                self._replies.take(record)

    async def _make_inboxes(self, agents: Collection[str]) -> None:
        """So that an agent may start late. If this fails, the coordinator says what is missing."""
        async with self._inbox_lock:
            now = time.monotonic()
            if due := [a for a in agents if self._inboxes_checked.get(a, now) <= now]:
                with suppress(*NOT_ALLOWED, *PASSING_FAULTS, BusError):
                    await ensure_inboxes(self._bus, self._cluster, due, self._layout)
                self._inboxes_checked.update(dict.fromkeys(due, now + _INBOX_TRUSTED_S))
