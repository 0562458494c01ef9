"""`comity.Agent`"""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

from cachetools import LRUCache

from comity.agent.approving import Approving
from comity.agent.counting import Counting
from comity.agent.handlers import Handlers, OnClose, PlaybookFunction, PlaybookSource
from comity.agent.inbox_history import last_offsets
from comity.agent.inbox_lanes import inbox_lanes
from comity.agent.reminders import ask_for_reminders
from comity.agent.session import Session
from comity.bus.commands import Ticket, ticket_in_inbox
from comity.bus.connection import NOT_ALLOWED, Bus, reconnecting
from comity.bus.group_reader import GroupReader
from comity.bus.lanes import Lane
from comity.bus.namespace import ensure_inboxes, read_layout
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.settings import BusSettings
from comity.consent.keys import read_private_key
from comity.errors import BadInput, BusError
from comity.files.load import Source, load_deal, load_playbook
from comity.mandates.count import Cap, Caps
from comity.mandates.ledger import require_mandate_id
from comity.mandates.mandate import Mandate
from comity.runtime.logs import get_logger, whereabouts
from comity.runtime.tasks import first_to_finish
from comity_contracts.approval import Approve
from comity_contracts.deal import Deal
from comity_contracts.events import Layout
from comity_contracts.names import require_agent_name
from comity_contracts.problems import quoted
from comity_contracts.strategy import Strategy

log = get_logger("comity.agent")

_MAX_TICKETS = 100_000
"""A closing may go to another process of the same name, so the longest silent give way."""
_DRAIN_S = 2
_CHECK_EVERY_S = 0.02


class Agent:
    """Negotiates for one owner over Kafka. Use `await agent.run()`, or `async with agent:`.

    With a `deal`, it joins only that deal, as `party`, and only with `counterparts`: by default
    the agents named like the other parties, or `"*"` for anyone. `playbook` may instead be a
    function of the invitation, which declines by returning `None`. With no `strategy`, the
    coordinator answers the rounds for it. `on_close` gets each result at least once. Any function
    may be async; a plain one is called in a thread, and up to 128 calls of it overlap.

    It makes at most `deals` agreements, and has at most `attempts` no-deals with one counterpart.
    Each is a number or `"any"`: by default 1 with a fixed playbook, and `"any"` with a function.
    Each run has a count of its own, unless `mandate` names one that is kept in Kafka and shared.

    With `approve`, it is bound only by a draft that this function accepts. With a `key`, it checks
    each draft against its own playbook, and signs those that it accepts.

    Further keywords are connection settings, such as `namespace` or `sasl_username`.
    """

    def __init__(
        self,
        deal: Source | Deal | None = None,
        *,
        playbook: PlaybookSource | PlaybookFunction,
        party: str | None = None,
        name: str | None = None,
        counterparts: Collection[str] | None = None,
        deals: Cap | None = None,
        attempts: Cap | None = None,
        mandate: str | None = None,
        strategy: Strategy | None = None,
        approve: Approve | None = None,
        key: Source | None = None,
        on_close: OnClose | None = None,
        kafka: str | None = None,
        **settings: Any,
    ) -> None:
        for keyword, function in (
            ("strategy", strategy),
            ("approve", approve),
            ("on_close", on_close),
        ):
            if function is not None and not callable(function):
                raise BadInput.at((keyword,), "must be a function")
        deal = None if deal is None else load_deal(deal)
        self._mandate = Mandate(deal, party, counterparts)
        self._mandate_id = None if mandate is None else require_mandate_id(mandate)
        default: Cap = "any" if callable(playbook) else 1
        self._caps = Caps.given(*[default if cap is None else cap for cap in (deals, attempts)])
        if not callable(playbook):
            if deal is None or party is None:
                raise BadInput.at(
                    ("playbook",), "needs its `deal` and `party`, or must be a function"
                )
            playbook = load_playbook(playbook, deal)
        if name is None and party is None:
            raise BadInput.at(("name",), "is needed where there is no `party` to be named after")
        name = (self._mandate.party or "") if name is None else name
        self.name = require_agent_name(name, "name")
        self.ready = asyncio.Event()
        """Set once the inbox exists and is being read."""
        self.mandate_used: str | None = None
        """Why the last run ended by itself, if it did, such as "1 deal made"."""
        self._handlers = Handlers(self._mandate, playbook, strategy, on_close)
        if approve is not None or key is not None:
            private_key = None if key is None else read_private_key(key)
            self._handlers.approving = Approving(self.name, approve, private_key)
        self._bus = Bus(BusSettings.given(kafka=kafka, **settings))
        self._stopping = asyncio.Event()
        self._tickets: LRUCache[str, Ticket] = LRUCache(_MAX_TICKETS)
        self._session: Session | None = None
        self._partitions: list[int] | None = None

    def __repr__(self) -> str:
        return f"Agent(name={self.name!r}, party={self._mandate.party!r})"

    async def run(self) -> None:
        """Until the mandate is used, `stop` or cancellation. It rides out a broker's absence."""
        self.mandate_used, counting = None, None
        try:
            layout = await self._make_inbox()
            if self._mandate_id or self._caps != Caps():
                counting = Counting(
                    self._bus, self.name, self._mandate, self._caps, self._mandate_id
                )
                await counting.make_topic(layout)
            await reconnecting(partial(self._serve, counting), agent=self.name)
        finally:
            # New ones, as the next run may be on another event loop.
            self.ready, self._stopping = asyncio.Event(), asyncio.Event()

    def stop(self) -> None:
        self._stopping.set()

    async def withdraw(self, negotiation: str) -> None:
        """Leaves a negotiation, which ends with no deal, unless the party is bound already."""
        if (session := self._session) is None:
            raise BusError(f"the agent {quoted(self.name)} is not running, or is reconnecting")
        ticket = self._tickets.get(negotiation)
        if not (ticket := ticket or await ticket_in_inbox(self._bus, self.name, negotiation)):
            cause = f"this agent has heard of no open negotiation {quoted(negotiation)}"
            raise BadInput.at((), cause)
        await session.withdraw(ticket)

    async def __aenter__(self) -> Self:
        self._stopping.clear()
        self._running = asyncio.create_task(self.run())
        try:
            await first_to_finish(asyncio.shield(self._running), self.ready.wait())
        except BaseException:
            self._running.cancel()
            raise
        self._running.add_done_callback(self._log_failure)
        return self

    async def __aexit__(self, *_: object) -> None:
        if not self._running.done():
            self.stop()
        await self._running

    def _log_failure(self, running: asyncio.Task[None]) -> None:
        """The error is raised only as the block ends, which may be waiting for this agent."""
        if not running.cancelled() and (error := running.exception()):
            cause = str(error) if isinstance(error, BusError) else whereabouts(error)
            log.error("stopped", agent=self.name, cause=cause)

    async def _make_inbox(self) -> Layout | None:
        async with self._bus.client() as client:
            layout = None
            with suppress(*NOT_ALLOWED):
                if (layout := await read_layout(self._bus, client)) is None:
                    namespace, kafka = self._bus.settings.namespace, self._bus.settings.kafka
                    log.warning("no such namespace yet", namespace=namespace, kafka=kafka)
            await ensure_inboxes(self._bus, client, [self.name], layout)
        return layout

    def _assigned(self, partitions: list[int]) -> None:
        self._partitions = partitions
        self.ready.set()
        log.info("ready", agent=self.name, partitions=partitions)

    async def _serve(self, counting: Counting | None) -> None:
        if self._stopping.is_set():
            return
        topics, handlers = self._bus.topics, replace(self._handlers, counting=counting)
        async with self._bus.producer() as connection:
            producer, lanes = RetryingProducer(connection), inbox_lanes()
            session = Session(topics, self.name, handlers, self._tickets, producer)
            topic, group = topics.inbox(self.name), topics.agent_group(self.name)
            has_missed = asyncio.Event()
            inbox = GroupReader(
                topic,
                group,
                lanes,
                session.handle,
                self._assigned,
                session.drop_work,
                missed=has_missed.set,
            )
            read_inbox = partial(inbox.run, self._bus)

            async def wind_down() -> None:
                await self._stopping.wait()
                if counting:
                    await self._take_last_closings(counting, lanes[-1])
                await session.drain(_DRAIN_S)

            reminding = ask_for_reminders(topics, self.name, has_missed, connection, producer)
            jobs = [producer.run(), wind_down(), reminding]
            if counting:
                jobs += [counting.run(read_inbox), self._finish(counting, lanes)]
            else:
                jobs.append(read_inbox())
            self._session, self._partitions = session, None
            try:
                await first_to_finish(*jobs)
            finally:
                self._session = None
                session.end()

    async def _finish(self, counting: Counting, lanes: Sequence[Lane]) -> None:
        """Invitations that wait are declined first, and `on_close` gets every closing."""
        why = await counting.until_used()
        await self._until_handled(lanes)
        self.mandate_used = why
        log.info("mandate used", agent=self.name, cause=why)

    async def _take_last_closings(self, counting: Counting, closings: Lane) -> None:
        """A closing that is left in the inbox would count for the next start."""
        counting.places.close()
        if counting.own_places:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._until_handled([closings]), _DRAIN_S)

    async def _until_handled(self, lanes: Sequence[Lane]) -> None:
        """Until the lanes owe nothing that this process's partitions hold now."""
        partitions, lasts = None, {}
        while True:
            if self._partitions is not partitions:
                partitions = self._partitions
                lasts = await last_offsets(self._bus, self.name, partitions or ())
                continue
            with suppress(KeyError):  # a partition is changing hands
                owed = (lane.position(n)[0] <= last for n, last in lasts.items() for lane in lanes)
                if partitions is not None and not any(owed):
                    return
            await asyncio.sleep(_CHECK_EVERY_S)
