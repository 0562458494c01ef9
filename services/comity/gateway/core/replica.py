"""All that a gateway knows, kept up to date from Kafka."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, TopicPartition

from comity.bus.connection import NOT_ALLOWED, PASSING_FAULTS, Bus
from comity.bus.reading import partitions_of, polls
from comity.bus.records import Incoming, partition_of
from comity.gateway.core.inboxes import Inboxes
from comity.gateway.core.index import Index
from comity.gateway.core.indexer import Indexer
from comity.gateway.core.notifier import Notifier
from comity.gateway.core.seats import JoinedSeats
from comity.gateway.core.tokens import Tokens
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish

log = get_logger("comity.gateway")

TRUSTED_S = 15
"""A gateway that is cut off from Kafka would miss a revocation, so after this it serves nobody."""

_PROGRESS = "progress"


class Replica:
    def __init__(self, bus: Bus, partitions: int) -> None:
        self.partitions = partitions
        self.index, self.tokens, self.seats = Index(), Tokens(), JoinedSeats()
        self.inboxes = Inboxes(bus, self._changed)
        self.notifier = Notifier()
        """Its keys are openings, and `("reader", name)`."""
        self.changed_seats: set[str] = set()
        """The openings with a joined seat that have changed. The notifier's key is `self.seats`."""
        self.is_ready = False
        self._bus, self._indexer = bus, Indexer(self.index)
        self._journal = partitions_of(bus.topics.journal, partitions)
        self._tokens = TopicPartition(bus.topics.tokens, 0)
        self._seats = TopicPartition(bus.topics.seats, 0)
        self._positions: dict[TopicPartition, int] = {}
        self._confirmed_at = 0.0
        self._probe: AIOKafkaConsumer

    async def run(self, client: AIOKafkaClient) -> None:
        async with AsyncExitStack() as stack:
            # One each, so that a long journal holds up no revocation, and a fetch no question.
            journal, own, inboxes, self._probe = [
                await stack.enter_async_context(self._bus.consumer(auto_offset_reset="earliest"))
                for _ in range(4)
            ]
            await first_to_finish(
                self._follow(journal, self._journal, self._take_entries),
                self._follow(own, [self._tokens, self._seats], self._take_own),
                self.inboxes.follow(inboxes, client, self._served_agents),
                self._keep_confirming(),
                self._keep_judging(),
            )

    async def catch_up_on(self, id: str) -> None:
        """Returns once this instance knows all that any other has said about a negotiation."""
        partition = self._journal[partition_of(id.encode(), self.partitions)]
        await self._catch_up([partition, self._seats])

    async def _catch_up(self, partitions: list[TopicPartition]) -> None:
        ends = await self._probe.end_offsets(partitions)
        await self.notifier.until(
            _PROGRESS, lambda: all(self._positions.get(p, 0) >= end for p, end in ends.items())
        )

    async def _follow(
        self,
        consumer: AIOKafkaConsumer,
        partitions: list[TopicPartition],
        take: Callable[[Sequence[Incoming]], None],
    ) -> None:
        consumer.assign(partitions)
        async for batches in polls(consumer):
            for records in batches:
                take(records)
            for partition in partitions:
                self._positions[partition] = await consumer.position(partition)
            self.notifier.notify([_PROGRESS])

    def _take_entries(self, records: Sequence[Incoming]) -> None:
        openings, readers = self._indexer.take(records)
        self.notifier.notify(("reader", reader) for reader in readers)
        self._changed(openings)

    def _take_own(self, records: Sequence[Incoming]) -> None:
        if records[0].topic == self._seats.topic:
            self._changed([self.seats.take(record) for record in records])
            return
        for record in records:
            self.tokens.take(record)
        self.notifier.notify_all()  # so that the streams of a revoked token end

    def _changed(self, openings: Iterable[str]) -> None:
        for opening in openings:
            self.notifier.notify([opening])
            if opening in self.seats.by_opening:
                self.changed_seats.add(opening)
                self.notifier.notify([self.seats])

    def _served_agents(self) -> set[str]:
        named = {grant.agent for grant in self.tokens.grants.values() if grant.agent}
        return named | self.seats.agents()

    async def _keep_confirming(self) -> None:
        partitions = [*self._journal, self._seats, self._tokens]
        while True:
            asked_at = time.monotonic()
            try:
                await self._catch_up(partitions)
            except NOT_ALLOWED:
                raise
            except PASSING_FAULTS as error:
                log.warning("cannot reach Kafka; trying again", error=type(error).__name__)
            else:
                self._confirmed_at, partitions = asked_at, [self._tokens]
                self._judge()
            await asyncio.sleep(1)

    async def _keep_judging(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._judge()

    def _judge(self) -> None:
        is_ready = self._confirmed_at > 0 and time.monotonic() < self._confirmed_at + TRUSTED_S
        if is_ready != self.is_ready:
            self.is_ready = is_ready
            log.info("ready" if is_ready else "not ready")
            self.notifier.notify_all()
