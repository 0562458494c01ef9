"""An agent's connection to Kafka. Its consumer group's offsets say which messages are done."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from cachetools import LRUCache

from comity.agent.kafka.count_keeper import CountKeeper, open_ledger
from comity.agent.kafka.inbox_history import last_offsets
from comity.agent.kafka.inbox_lanes import inbox_lanes
from comity.agent.kafka.records import InboxRecords
from comity.agent.kafka.reminders import ask_for_reminders
from comity.agent.session import Session
from comity.bus.commands import Ticket, command_record, ticket_in_inbox
from comity.bus.connection import NOT_ALLOWED, Bus, reconnecting
from comity.bus.group_reader import GroupReader
from comity.bus.lanes import Lane
from comity.bus.namespace import ensure_inboxes, read_layout
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.settings import BusSettings
from comity.errors import BusError
from comity.mandates.ledger import Ledger
from comity.mandates.places import Places
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import Layout
from comity_contracts.problems import quoted

log = get_logger("comity.agent")

_MAX_TICKETS = 100_000
"""A closing may go to another process of the same name, so the longest silent give way."""
_CHECK_EVERY_S = 0.02


class KafkaTransport:
    def __init__(self, settings: BusSettings, name: str) -> None:
        self._bus, self._name = Bus(settings), name
        self._tickets: LRUCache[str, Ticket] = LRUCache(_MAX_TICKETS)
        self._layout: Layout | None = None
        self._ledger: Ledger | None = None
        self._lanes: Sequence[Lane] = ()
        self._partitions: list[int] | None = None
        self._connection: tuple[RetryingProducer, asyncio.Event] | None = None
        """The producer, and what is set once it has ended."""

    async def prepare(self) -> str:
        bus, self._layout = self._bus, None
        async with bus.client() as client:
            with suppress(*NOT_ALLOWED):
                self._layout = await read_layout(bus, client)
                if self._layout is None:
                    namespace, kafka = bus.settings.namespace, bus.settings.kafka
                    log.warning("no such namespace yet", namespace=namespace, kafka=kafka)
            await ensure_inboxes(bus, client, [self._name], self._layout)
        return self._name

    async def named_places(self, mandate: str) -> Places:
        self._ledger = await open_ledger(self._bus, self._name, mandate, self._layout)
        return Places(self._ledger.count, self._ledger.append)

    async def read(self, session: Session, ready: Callable[[], object]) -> None:
        counting = session.handlers.counting
        keeper = CountKeeper(self._bus, counting, self._ledger) if counting else None
        await reconnecting(partial(self._read, session, keeper, ready), agent=self._name)

    async def _read(
        self, session: Session, keeper: CountKeeper | None, ready: Callable[[], object]
    ) -> None:
        def assigned(partitions: list[int]) -> None:
            self._partitions = partitions
            ready()
            log.info("ready", agent=name, partitions=partitions)

        bus, topics, name = self._bus, self._bus.topics, self._name
        async with bus.producer() as connection:
            producer, ended = RetryingProducer(connection), asyncio.Event()
            self._lanes, has_missed = inbox_lanes(), asyncio.Event()
            inbox = GroupReader(
                topics.inbox(name),
                topics.agent_group(name),
                self._lanes,
                InboxRecords(topics, name, session, self._tickets, producer.post).handle,
                assigned,
                session.drop_work,
                missed=has_missed.set,
            )
            self._connection = producer, ended
            try:
                await first_to_finish(
                    producer.run(),
                    ask_for_reminders(topics, name, has_missed, connection, producer),
                    keeper.run(partial(inbox.run, bus)) if keeper else inbox.run(bus),
                )
            finally:
                self._connection = self._partitions = None
                ended.set()
                session.drop_work()

    async def until_handled(self, *, closings_only: bool = False) -> None:
        await reconnecting(partial(self._until_handled, closings_only), agent=self._name)

    async def _until_handled(self, closings_only: bool) -> None:
        """Until the lanes owe nothing that this process's partitions hold now."""
        partitions, lasts = None, {}
        while True:
            if self._partitions is not partitions:
                partitions = self._partitions
                lasts = await last_offsets(self._bus, self._name, partitions or ())
                continue
            lanes = self._lanes[-1:] if closings_only else self._lanes
            with suppress(KeyError):  # a partition is changing hands
                owed = (lane.position(n)[0] <= last for n, last in lasts.items() for lane in lanes)
                if partitions is not None and not any(owed):
                    return
            await asyncio.sleep(_CHECK_EVERY_S)

    async def withdraw(self, negotiation: str) -> bool:
        async def cut_off() -> None:
            await ended.wait()
            raise BusError("the agent stopped or lost its connection; the withdrawal may be unsent")

        if self._connection is None:
            raise BusError(f"the agent {quoted(self._name)} is not running, or is reconnecting")
        (producer, ended), ticket = self._connection, self._tickets.get(negotiation)
        if ticket := ticket or await ticket_in_inbox(self._bus, self._name, negotiation):
            record = command_record(self._bus.topics, self._name, ticket, "withdraw", {})
            await first_to_finish(producer.send(record), cut_off())
        return ticket is not None
