"""`comity.Agent`"""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from typing import Any, Self

from cachetools import LRUCache

from comity.agent.handlers import Handlers, OnClose, PlaybookFunction, PlaybookSource
from comity.agent.mandate import Mandate
from comity.agent.session import Session, inbox_lanes
from comity.bus.commands import Ticket, ticket_in_inbox
from comity.bus.connection import NOT_ALLOWED, Bus, reconnecting
from comity.bus.group_reader import GroupReader
from comity.bus.namespace import ensure_inboxes, read_layout
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.settings import BusSettings
from comity.errors import BadInput, BusError
from comity.files.load import Source, load_deal, load_playbook
from comity.runtime.logs import get_logger, whereabouts
from comity.runtime.tasks import first_to_finish
from comity_contracts.deal import Deal
from comity_contracts.names import require_agent_name
from comity_contracts.problems import quoted
from comity_contracts.strategy import Strategy

log = get_logger("comity.agent")

_MAX_TICKETS = 100_000
"""A closing may go to another process of the same name, so the longest silent give way."""
_DRAIN_S = 2


class Agent:
    """Negotiates for one owner over Kafka. Use `await agent.run()`, or `async with agent:`.

    With a `deal`, it joins only that deal, as `party`, and only with `counterparts`: by default
    the agents named like the other parties, or `"*"` for anyone. `playbook` may instead be a
    function of the invitation, which declines by returning `None`. With no `strategy`, the
    coordinator answers the rounds for it. `on_close` gets each result at least once. Any function
    may be async; a plain one is called in a thread, and up to 128 calls of it overlap.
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
        strategy: Strategy | None = None,
        on_close: OnClose | None = None,
        kafka: str | None = None,
        **settings: Any,
    ) -> None:
        for keyword, function in ("strategy", strategy), ("on_close", on_close):
            if function is not None and not callable(function):
                raise BadInput.at((keyword,), "must be a function")
        deal = None if deal is None else load_deal(deal)
        mandate = Mandate(deal, party, counterparts)
        if not callable(playbook):
            if deal is None or party is None:
                raise BadInput.at(
                    ("playbook",), "needs its `deal` and `party`, or must be a function"
                )
            playbook = load_playbook(playbook, deal)
        if name is None and mandate.party is None:
            raise BadInput.at(("name",), "is needed where there is no `party` to be named after")
        self.name = require_agent_name((mandate.party or "") if name is None else name, "name")
        self.ready = asyncio.Event()
        """Set once the inbox exists and is being read."""
        self._handlers = Handlers(mandate, playbook, strategy, on_close)
        self._bus = Bus(BusSettings.given(kafka=kafka, **settings))
        self._stopping = asyncio.Event()
        self._tickets: LRUCache[str, Ticket] = LRUCache(_MAX_TICKETS)
        self._session: Session | None = None

    def __repr__(self) -> str:
        return f"Agent(name={self.name!r}, party={self._handlers.mandate.party!r})"

    async def run(self) -> None:
        """Until `stop` or cancellation. Once it has connected, it rides out a broker's absence."""
        try:
            await self._make_inbox()
            await reconnecting(self._serve, agent=self.name)
        finally:
            # New ones, as the next run may be on another event loop.
            self.ready, self._stopping = asyncio.Event(), asyncio.Event()

    def stop(self) -> None:
        self._stopping.set()

    async def withdraw(self, negotiation: str) -> None:
        """Leaves a negotiation, which ends with no deal unless its rounds are over already."""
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

    async def _make_inbox(self) -> None:
        async with self._bus.client() as client:
            layout = None
            with suppress(*NOT_ALLOWED):
                if (layout := await read_layout(self._bus, client)) is None:
                    namespace, kafka = self._bus.settings.namespace, self._bus.settings.kafka
                    log.warning("no such namespace yet", namespace=namespace, kafka=kafka)
            await ensure_inboxes(self._bus, client, [self.name], layout)

    def _assigned(self, partitions: list[int]) -> None:
        self.ready.set()
        log.info("ready", agent=self.name, partitions=partitions)

    async def _serve(self) -> None:
        if self._stopping.is_set():
            return
        topics = self._bus.topics
        async with self._bus.producer() as connection:
            producer = RetryingProducer(connection)
            session = Session(topics, self.name, self._handlers, self._tickets, producer)
            topic, group = topics.inbox(self.name), topics.agent_group(self.name)
            inbox = GroupReader(
                topic, group, inbox_lanes(), session.handle, self._assigned, session.drop_work
            )

            async def wind_down() -> None:
                await self._stopping.wait()
                await session.drain(_DRAIN_S)

            self._session = session
            try:
                await first_to_finish(inbox.run(self._bus), producer.run(), wind_down())
            finally:
                self._session = None
                session.end()
