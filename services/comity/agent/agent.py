"""`comity.Agent`"""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, Self

from comity.agent.approving import Approving
from comity.agent.counting import Counting
from comity.agent.handlers import Handlers, OnClose, PlaybookFunction, PlaybookSource
from comity.agent.session import Session
from comity.agent.transport import Transport
from comity.consent.keys import read_private_key
from comity.errors import BadInput, BusError
from comity.files.load import Source, load_deal, load_playbook
from comity.gateway_client.settings import GatewayAccess, connection_settings
from comity.mandates.count import Cap, Caps
from comity.mandates.mandate import Mandate, require_mandate_id
from comity.runtime import tracing
from comity.runtime.logs import get_logger, whereabouts
from comity.runtime.tasks import first_to_finish
from comity_contracts.approval import Approve
from comity_contracts.deal import Deal
from comity_contracts.names import require_agent_name, require_negotiation_id
from comity_contracts.problems import quoted
from comity_contracts.strategy import Strategy

log = get_logger("comity.agent")

_DRAIN_S = 2


class _MemoryBus(Protocol):
    def agent_transport(self, name: str) -> Transport: ...


class Agent:
    """Negotiates for one owner. Use `await agent.run()`, or `async with agent:`.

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

    It connects to `kafka`, to a `gateway` with a `token`, or to a `bus` from `comity.testing`.
    A token that is tied to a mandate takes the place of the playbook and all that goes with it.
    Further keywords are connection settings, such as `namespace` or `sasl_username`.
    """

    def __init__(
        self,
        deal: Source | Deal | None = None,
        *,
        playbook: PlaybookSource | PlaybookFunction | None = None,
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
        gateway: str | None = None,
        token: str | None = None,
        bus: Any = None,
        **settings: Any,
    ) -> None:
        for keyword, function in (
            ("strategy", strategy),
            ("approve", approve),
            ("on_close", on_close),
        ):
            if function is not None and not callable(function):
                raise BadInput.at((keyword,), "must be a function")
        if playbook is None:
            _require_unset(
                deal=deal, party=party, counterparts=counterparts, deals=deals, attempts=attempts,
                mandate=mandate, strategy=strategy, approve=approve, key=key,
            )  # fmt: skip
        deal = None if deal is None else load_deal(deal)
        self._mandate = Mandate(deal, party, counterparts)
        self._mandate_id = None if mandate is None else require_mandate_id(mandate)
        default: Cap = "any" if playbook is None or callable(playbook) else 1
        self._caps = Caps.given(*[default if cap is None else cap for cap in (deals, attempts)])
        if playbook is not None and not callable(playbook):
            if deal is None or party is None:
                raise BadInput.at(
                    ("playbook",), "needs its `deal` and `party`, or must be a function"
                )
            playbook = load_playbook(playbook, deal)
        self.name = (self._mandate.party or "") if name is None else name
        """Through a gateway it is the token's, from the start of a run."""
        self.ready = asyncio.Event()
        """Set once the inbox exists and is being read."""
        self.mandate_used: str | None = None
        """Why the last run ended by itself, if it did, such as "1 deal made"."""
        self._handlers = Handlers(self._mandate, playbook, strategy, on_close)
        if approve is not None or key is not None:
            private_key = None if key is None else read_private_key(key)
            self._handlers.approving = Approving(self.name, approve, private_key)
        self._stopping = asyncio.Event()
        keywords = {"kafka": kafka, "gateway": gateway, "token": token, **settings}
        self._transport = self._transport_for(bus, keywords, name)

    def _transport_for(
        self, bus: _MemoryBus | None, keywords: dict[str, Any], name: str | None
    ) -> Transport:
        """Each is imported only if it is used."""
        settings = connection_settings(keywords, is_in_memory=bus is not None)
        has_playbook = self._handlers.playbook is not None
        if isinstance(settings, GatewayAccess):
            from comity.agent.http.transport import HttpTransport

            return HttpTransport(settings, name, has_playbook=has_playbook)
        if not has_playbook:
            raise BadInput.at(("playbook",), "is needed, unless a gateway's token has a mandate")
        if name is None and self._mandate.party is None:
            raise BadInput.at(("name",), "is needed where there is no `party` to be named after")
        require_agent_name(self.name, "name")
        if bus is not None:
            return bus.agent_transport(self.name)
        from comity.agent.kafka.transport import KafkaTransport

        return KafkaTransport(settings, self.name)

    def __repr__(self) -> str:
        return f"Agent(name={self.name!r}, party={self._mandate.party!r})"

    async def run(self) -> None:
        """Until the mandate is used, `stop` or cancellation. It rides out faults that pass."""
        tracing.start("agent")
        self.mandate_used = None
        try:
            handlers = await first_to_finish(self._prepare(), self._stopping.wait())
            if not self._stopping.is_set():
                await self._serve(Session(handlers))
        finally:
            # New ones, as the next run may be on another event loop.
            self.ready, self._stopping = asyncio.Event(), asyncio.Event()

    def stop(self) -> None:
        self._stopping.set()

    async def withdraw(self, negotiation: str) -> None:
        """Leaves a negotiation, which ends with no deal, unless the party is bound already."""
        if not await self._transport.withdraw(require_negotiation_id(negotiation)):
            cause = f"this agent has heard of no open negotiation {quoted(negotiation)}"
            raise BadInput.at((), cause)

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

    async def _prepare(self) -> Handlers:
        transport, handlers, counting = self._transport, self._handlers, None
        self.name = await transport.prepare()
        if handlers.approving:
            handlers.approving.agent = self.name
        named = await transport.named_places(self._mandate_id) if self._mandate_id else None
        if named or self._caps != Caps():
            counting = Counting(self.name, self._mandate, self._caps, named)
        return replace(handlers, counting=counting)

    async def _serve(self, session: Session) -> None:
        jobs = [self._transport.read(session, self.ready.set), self._wind_down(session)]
        if counting := session.handlers.counting:
            jobs.append(self._finish(counting))
        try:
            self.mandate_used = await first_to_finish(*jobs)
        finally:
            session.drop_work()
        if self.mandate_used:
            log.info("mandate used", agent=self.name, cause=self.mandate_used)

    async def _finish(self, counting: Counting) -> str | None:
        """Invitations that wait are declined first, and `on_close` gets every closing."""
        why = await counting.until_used()
        await self._transport.until_handled()
        return why

    async def _wind_down(self, session: Session) -> str | None:
        await self._stopping.wait()
        if counting := session.handlers.counting:
            counting.places.close()
            if counting.own_places:  # a closing that is left would count for the next start
                with suppress(TimeoutError):
                    closings = self._transport.until_handled(closings_only=True)
                    await asyncio.wait_for(closings, _DRAIN_S)
        await session.drain(_DRAIN_S)
        return None


def _require_unset(**keywords: object) -> None:
    for keyword, value in keywords.items():
        if value is not None:
            cause = "a token that is tied to a mandate needs neither"
            raise BadInput.at(("playbook",), f"is needed with `{keyword}`; {cause}")
