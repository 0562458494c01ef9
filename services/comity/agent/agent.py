"""`comity.Agent`"""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from typing import Any, Self

from comity.agent.conduct import Conduct, OnClose, PlaybookFunction, PlaybookSource
from comity.agent.inbox import Inbox
from comity.agent.mandate import Mandate
from comity.agent.session import Session
from comity.bus.connection import NOT_ALLOWED, PASSING_FAULTS, Bus
from comity.bus.courier import Courier
from comity.bus.namespace import ensure_inboxes, read_layout
from comity.bus.settings import BusSettings
from comity.errors import BadInput
from comity.files.load import Source, load_deal, load_playbook
from comity.logs import get_logger
from comity.strategy import Strategy, concede
from comity.tasks import first_to_finish
from comity_contracts.deal import Deal
from comity_contracts.names import require_agent_name
from comity_contracts.problems import quoted

log = get_logger("comity.agent")

_RECONNECT_S = 1
_DRAIN_S = 2


class Agent:
    """Negotiates for one owner over Kafka. Use `await agent.run()`, or `async with agent:`.

    With a `deal`, it joins only that deal, as `party`, and only with `counterparts`: by default
    the agents named like the other parties, or `"*"` for anyone. `playbook` may instead be a
    function of the invitation, which declines by returning `None`. `on_close` gets each result at
    least once. Any function may be async; a plain one is called in a thread of its own.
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
        self._conduct = Conduct(mandate, playbook, strategy or concede, on_close)
        self._bus = Bus(BusSettings.given(kafka=kafka, **settings))
        self._stopping = asyncio.Event()
        self._session: Session | None = None

    async def run(self) -> None:
        """Until `stop` or cancellation. Once it has connected, it rides out a broker's absence."""
        async with self._bus.client() as client:
            layout = None
            with suppress(*NOT_ALLOWED):
                layout = await read_layout(self._bus, client)
            await ensure_inboxes(self._bus, client, [self.name], layout)
        while not self._stopping.is_set():
            try:
                await self._serve()
            except PASSING_FAULTS as error:
                log.warning("reconnecting", agent=self.name, cause=repr(error))
                await asyncio.sleep(_RECONNECT_S)

    def stop(self) -> None:
        self._stopping.set()

    async def withdraw(self, negotiation: str) -> None:
        """Leaves a negotiation, which ends with no deal unless its rounds are over already."""
        if self._session is None or negotiation not in self._session.seats:
            cause = f"this agent has heard of no open negotiation {quoted(negotiation)}"
            raise BadInput.at((), cause)
        await self._session.withdraw(negotiation)

    async def __aenter__(self) -> Self:
        self._running = asyncio.create_task(self.run())
        try:
            await first_to_finish(asyncio.shield(self._running), self.ready.wait())
        except BaseException:
            self._running.cancel()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop()
        await self._running

    async def _serve(self) -> None:
        async with self._bus.producer() as producer:
            courier = Courier(producer)
            session = self._session = Session(self._bus.topics, self.name, self._conduct, courier)
            inbox = Inbox(self._bus, self.name, session.handle, self.ready)

            async def wind_down() -> None:
                await self._stopping.wait()
                await session.drain(_DRAIN_S)

            try:
                await first_to_finish(inbox.run(), courier.run(), wind_down())
            finally:
                await session.drain(0)
