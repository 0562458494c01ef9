"""All that a gateway knows, kept up to date from Kafka."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from comity.bus.cluster import partition_counts
from comity.bus.commands import Ticket
from comity.bus.connection import NOT_ALLOWED, PASSING_FAULTS, Bus, reconnecting
from comity.bus.reading import partitions_of, polls, seek_all
from comity.bus.records import Incoming, partition_of
from comity.errors import BusError
from comity.gateway.core.allowance import MIB
from comity.gateway.core.bookmarks import Bookmarks
from comity.gateway.core.clock import BrokerClock
from comity.gateway.core.copies import Copies
from comity.gateway.core.inboxes import Inboxes
from comity.gateway.core.index import Index, SeatRow, place_of
from comity.gateway.core.indexer import Indexer
from comity.gateway.core.notifier import Notifier
from comity.gateway.core.readers import OPERATOR
from comity.gateway.core.seats import JoinedSeats
from comity.gateway.core.tokens import SCRAPER, Tokens
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish

log = get_logger("comity.gateway")

TRUSTED_S = 15
"""A gateway that is cut off from Kafka would miss a revocation, so after this it serves nobody."""

MARKER_LAG_S = 0.5
"""A transaction shows on one partition a moment before it does on another."""

_IN_TOUCH_S = 3
_PROGRESS = "progress"
_FETCH_BYTES = 8 * MIB


class Replica:
    def __init__(self, bus: Bus, partitions: int) -> None:
        self.partitions = partitions
        self.clock = BrokerClock()
        self.index, self.seats = Index(), JoinedSeats()
        self.tokens = Tokens(self.clock, self.index)
        self.inboxes = Inboxes(bus, self.index, self._changed)
        self.bookmarks = Bookmarks(bus.topics, self.index)
        self.notifier = Notifier()
        """Its keys are openings, and `("reader", name)`."""
        self.changed_seats: set[str] = set()
        """The openings with a joined seat that have changed. The notifier's key is `self.seats`."""
        self.changed_waits: set[str] | None = None
        """The openings that have changed since the timekeeper looked, once it has."""
        self.is_ready = False
        self.indexer, self.copies = Indexer(self.index), Copies(bus.topics, self.index)
        self.to_copy: set[str] = set()
        """The openings whose copies may be out of date."""
        self._bus, self._copies = bus, TopicPartition(self.copies.topic, 0)
        self._journal = partitions_of(bus.topics.journal, partitions)
        self._tokens = TopicPartition(bus.topics.tokens, 0)
        self._seats = TopicPartition(bus.topics.seats, 0)
        self._bookmarks = TopicPartition(bus.topics.bookmarks, 0)
        self._positions: dict[TopicPartition, int] = {}
        self._confirmed_at = 0.0
        self._probe: AIOKafkaConsumer
        self._client: AIOKafkaClient
        self._has_copies = asyncio.Event()

    async def run(self, client: AIOKafkaClient) -> None:
        self._client = client
        async with AsyncExitStack() as stack:
            # One each, so that a long journal holds up no revocation, and a fetch no question.
            journal, copies, own, inboxes, self._probe = [
                await stack.enter_async_context(
                    self._bus.consumer(auto_offset_reset=reset, fetch_max_bytes=_FETCH_BYTES)
                )
                for reset in ("none", *["earliest"] * 4)
            ]
            copies.assign([self._copies])
            own.assign(own_topics := [self._tokens, self._seats, self._bookmarks])
            await first_to_finish(
                self._follow_journal(journal),
                self._follow(copies, [self._copies], self._take_copies),
                self._follow(own, own_topics, self._take_own),
                self.inboxes.follow(inboxes, client, self.served_agents),
                self._keep_confirming(),
                self._keep_judging(),
            )

    async def catch_up_on(self, id: str) -> None:
        """Returns once this instance knows all that any other has said about a negotiation."""
        partition = self._journal[partition_of(id.encode(), self.partitions)]
        await self._catch_up([partition, self._seats])

    async def first_entry(self, later: Incoming, opening: str) -> bytes | None:
        """For webhooks, which would otherwise read the journal back as far as the opening."""
        await self.notifier.until(
            _PROGRESS, lambda: self.index.has_read(later.partition, later.offset)
        )
        row = self.index.find(OPERATOR, (later.key or b"").decode(), opening)
        return self.index.line(row.serial, 0) if row else None

    async def catch_up_on_all(self) -> None:
        await self._catch_up([*self._journal, self._copies])

    async def catch_up_on_copies(self) -> None:
        await self._catch_up([self._copies])

    async def catch_up_on_tokens(self) -> None:
        await self._catch_up([self._tokens])

    async def catch_up_on_bookmarks(self) -> None:
        await self._catch_up([self._bookmarks, *self._journal])

    async def without_inbox(self, agents: Iterable[str]) -> list[str]:
        inboxes = {self._bus.topics.inbox(agent): agent for agent in agents}
        found = await partition_counts(self._client, inboxes) if inboxes else {}
        return [agent for inbox, agent in inboxes.items() if inbox not in found]

    async def shared_keys(self) -> list[bytes]:
        await self._has_copies.wait()
        return self.copies.keys

    async def journal_starts(self) -> dict[int, int]:
        """By partition, the first offset that is left."""
        starts = await self._probe.beginning_offsets(self._journal)
        self.index.is_shortened |= any(starts.values())
        return {each.partition: start for each, start in starts.items()}

    def erase(self, serials: list[int]) -> None:
        self.indexer.forget(serials)
        openings = self.index.erase(serials)
        self.to_copy |= openings
        self._changed(openings)

    async def _follow_journal(self, consumer: AIOKafkaConsumer) -> None:
        while True:
            await reconnecting(self._skip_what_is_gone)
            seek_all(consumer, {each: self._positions.get(each, 0) for each in self._journal})
            try:
                await self._follow(consumer, self._journal, self._take_entries)
            except OffsetOutOfRangeError:
                log.warning("the journal was shortened before it was read")
                for each in self._journal:
                    self._positions[each] = await consumer.position(each)

    async def _skip_what_is_gone(self) -> None:
        await self.catch_up_on_copies()
        self._has_copies.set()
        starts, ends = await self.journal_starts(), await self._probe.end_offsets(self._journal)
        for each in self._journal:
            position, start = self._positions.get(each, 0), starts[each.partition]
            if position > max(start, ends[each]):
                raise BusError(f"{each.topic} has lost its latest records; start the gateway again")
            if position < start:
                copies = self.copies.between(each.partition, position, start)
                self.indexer.skip_to(each.partition, start, copies)
                self._positions[each] = start
        self.notifier.notify_all()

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
        async for batches in polls(consumer):
            for records in batches:
                take(records)
            for partition in partitions:
                position = self._positions[partition] = await consumer.position(partition)
                if partitions is self._journal:
                    self.index.read[partition.partition] = place_of(position - 1, is_last=True)
            self.notifier.notify([_PROGRESS])

    def _take_entries(self, records: Sequence[Incoming]) -> None:
        openings, readers = self.indexer.take(records)
        if self.indexer.has_caught_up:
            self.to_copy |= openings
        self.notifier.notify(("reader", reader) for reader in readers)
        self._changed(openings)

    def _take_copies(self, records: Sequence[Incoming]) -> None:
        openings = self.copies.take(records)
        if self.indexer.has_caught_up:
            self.to_copy |= openings

    def _take_own(self, records: Sequence[Incoming]) -> None:
        if records[0].topic == self._seats.topic:
            self._changed([self.seats.take(record) for record in records])
        elif records[0].topic == self._bookmarks.topic:
            for record in records:
                self.bookmarks.take(record)
        elif sum(map(self.tokens.take, records)):
            self.notifier.notify_all()  # so that the streams of a revoked token end

    def _changed(self, openings: Iterable[str]) -> None:
        for opening in openings:
            self.notifier.notify([opening])
            if self.changed_waits is not None:
                self.changed_waits.add(opening)
            if opening in self.seats.by_opening:
                self.changed_seats.add(opening)
                self.notifier.notify([self.seats])

    def ticket(self, row: SeatRow) -> Ticket | None:
        return self.inboxes.ticket(row.opening, row.player) or self.seats.ticket(row)

    def agents_with_token(self) -> set[str]:
        holders = {grant.agent for grant in self.tokens.grants.values() if grant.agent}
        return (holders | self.tokens.marked["signed-on"]) - {SCRAPER}

    def served_agents(self) -> set[str]:
        return self.agents_with_token() | self.seats.agents()

    @property
    def is_in_touch(self) -> bool:
        """Whether it serves, and has just heard from Kafka."""
        return self.is_ready and time.monotonic() < self._confirmed_at + _IN_TOUCH_S

    async def _keep_confirming(self) -> None:
        await self.notifier.until(_PROGRESS, lambda: self.copies.keys)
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
                self.indexer.has_caught_up = True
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
