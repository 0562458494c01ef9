"""`comity.Client`"""

import asyncio
import secrets
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import AsyncExitStack
from itertools import chain
from typing import Any, Protocol, Self, TypeVar
from uuid import uuid4

from comity.bus.assign_agents import assign_agents
from comity.bus.records import valid_traceparent
from comity.client.results import Awaited, Results
from comity.client.transport import Command, Transport
from comity.errors import BadInput, BusError, Refused
from comity.files.load import Source, load_deal_or_scenario, load_playbook
from comity.files.scenario import Scenario
from comity.gateway_client.settings import GatewayAccess, connection_settings
from comity.runtime import tracing
from comity_contracts.commands import Open, OpenersCancel, OpenersExtend
from comity_contracts.deal import Deal
from comity_contracts.events import Agreement, Receipt
from comity_contracts.ids import fold
from comity_contracts.model import validate
from comity_contracts.names import is_guest, require_agent_name, require_negotiation_id
from comity_contracts.playbook import Playbook
from comity_contracts.problems import quoted

T = TypeVar("T")
Candidates = Mapping[str, Sequence[str] | Mapping[str, str]]
"""By party, its candidates' agents, or those by the candidates' names."""

_SMALL_DEAL_PARTS = 1000


class _MemoryBus(Protocol):
    def client_transport(self, results: Results) -> Transport: ...


class Negotiation:
    """A negotiation that the coordinator has accepted."""

    def __init__(self, receipt: Receipt, followed: "tuple[Client, Awaited] | None" = None) -> None:
        self.id = receipt.negotiation
        self.receipt = receipt
        self._followed = followed

    def __repr__(self) -> str:
        return f"Negotiation(id={self.id!r}, state={self.receipt.state!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Negotiation, (self.receipt,)  # a connection cannot travel, and a password must not

    def __copy__(self) -> "Negotiation":
        return Negotiation(self.receipt, self._followed)

    async def result(self, timeout: float | None = None) -> Agreement:
        """Waits for the public agreement, or no-deal. Raises `TimeoutError` after `timeout`."""
        if self._followed is None:
            raise BusError("an unpickled negotiation has no client; use `client.result(id)`")
        (client, awaited), ended = self._followed, self.receipt.state == "ended"
        return await client._result(self.id, awaited, self.receipt.opening, ended, timeout)


class Client:
    """Opens negotiations and gets their results. Use it with `async with`.

    It connects to `kafka`, to a `gateway` with a `token`, or to a `bus` from `comity.testing`.
    Further keywords are connection settings, such as `namespace` or `sasl_username`.
    """

    def __init__(
        self,
        kafka: str | None = None,
        *,
        gateway: str | None = None,
        token: str | None = None,
        bus: Any = None,
        **settings: Any,
    ) -> None:
        self._results = Results()
        keywords = {"kafka": kafka, "gateway": gateway, "token": token, **settings}
        self._transport = _transport_for(bus, keywords, self._results)
        self._background: asyncio.Task[None] | None = None

    def __repr__(self) -> str:
        return f"Client({self._transport!r})"

    async def __aenter__(self) -> Self:
        tracing.start("client")
        self._stack = AsyncExitStack()
        await self._stack.enter_async_context(self._transport.connected())
        self._background = asyncio.create_task(self._transport.run())
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._background:
            self._background.cancel()
            await asyncio.gather(self._background, return_exceptions=True)
        await self._stack.aclose()

    async def open(
        self,
        deal: Source | Deal,
        *,
        id: str | None = None,
        agents: Mapping[str, str] | None = None,
        candidates: Candidates | None = None,
        joins: Mapping[str, Source | Playbook] | None = None,
        metadata: Mapping[str, str] | None = None,
        traceparent: str | None = None,
        opener: str | None = None,
        timeout: float = 30,
    ) -> Negotiation:
        """Returns once the coordinator has accepted the opening, or raises `Refused`.

        The same opening again changes nothing, so give an `id` wherever you might retry.
        `agents` names who plays a party, where that is not the agent of the party's own name.
        `candidates` makes it a tender, as in `{"seller": ["acme", "bolt"]}`.
        `joins` binds a guest with its playbook, by party, as the negotiation opens.
        `opener` names an agent that may cancel or extend it through a gateway.
        """
        self._require_entered()
        if traceparent is not None and not valid_traceparent(traceparent):
            raise BadInput.at(("traceparent",), "is not a W3C trace context header")
        if opener is not None:
            require_agent_name(opener, "opener")

        def prepare() -> Command:
            opening = checked_opening(deal, id, agents, metadata, candidates, joins)
            fields = {**dict(opening), "deal": opening.deal.as_data(), "opener": opener}
            fields["candidates"] = opening.candidates or None
            fields["joins"] = {p: each.as_data() for p, each in opening.joins.items()} or None
            players = chain(opening.agents.values(), *map(dict.values, opening.candidates.values()))
            return Command(fields, traceparent, [name for name in players if not is_guest(name)])

        command = prepare() if _is_small(deal) else await asyncio.to_thread(prepare)
        awaited = self._results.expect(used_id := command.fields["negotiation"])
        again = f"The opening of {quoted(used_id)} may yet be taken up"
        if_late = f"{again}; to try again safely, use that id"
        return Negotiation(await self._send(command, "opening", timeout, if_late), (self, awaited))

    async def cancel(self, id: str, *, timeout: float = 30) -> None:
        """Ends a negotiation with no deal. Raises `Refused` if its end is settled already."""
        cancel = OpenersCancel(negotiation=require_negotiation_id(id))
        await self._change(cancel, "cancellation", timeout)

    async def extend(
        self, id: str, seconds: int, *, key: str | None = None, timeout: float = 30
    ) -> int:
        """Adds to the deadline that the parties are now held to, and gives the new one.

        That is in milliseconds since 1970. A wait may last 90 days in all. Another extension with
        the same `key` adds nothing, so give one wherever you might retry.
        """
        fields = {"negotiation": require_negotiation_id(id), "seconds": seconds}
        extend = validate(OpenersExtend, {**fields, "id": key or secrets.token_hex(12)})
        return (await self._change(extend, "extension", timeout)).deadline or 0

    async def result(self, id: str, timeout: float | None = None) -> Agreement:
        """The agreement under an id, whether it is yet to come or was made long ago."""
        self._require_entered()
        awaited = self._results.expect(require_negotiation_id(id))
        return await self._result(id, awaited, None, True, timeout)

    async def _result(
        self, id: str, awaited: Awaited, opening: str | None, search: bool, timeout: float | None
    ) -> Agreement:
        if search:
            self._transport.look_for(id)
        async with asyncio.timeout(timeout):
            return await self._while_connected(awaited.agreement(opening))

    async def _change(
        self, change: OpenersCancel | OpenersExtend, noun: str, timeout: float
    ) -> Receipt:
        self._require_entered()
        if_late = f"The {noun} may yet be taken up"
        return await self._send(Command(dict(change)), noun, timeout, if_late)

    async def _send(self, command: Command, noun: str, timeout: float, if_late: str) -> Receipt:
        name, id = f"client {command.fields['type']}", command.fields["negotiation"]
        with tracing.span(name, command.traceparent, kind="CLIENT", negotiation=id) as span:
            command = command._replace(traceparent=span.traceparent or command.traceparent)
            try:
                async with asyncio.timeout(timeout):
                    receipt = await self._while_connected(self._transport.send(command))
            except TimeoutError:
                raise BusError(f"{self._transport.silence(timeout)}. {if_late}") from None
            if receipt.code:
                raise Refused(receipt.code, f"the {noun} was refused: {receipt.cause}")
        return receipt

    async def _while_connected(self, work: Awaitable[T]) -> T:
        """Fails, rather than wait forever, if the replies are no longer being read."""
        background, task = self._require_entered(), asyncio.ensure_future(work)
        try:
            await asyncio.wait([task, background], return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                return task.result()
        finally:
            task.cancel()
        error = None if background.cancelled() else background.exception()
        if explained := self._transport.explained(error):
            raise explained
        raise BusError(f"the client has stopped: {error or 'it was closed'}") from error

    def _require_entered(self) -> asyncio.Task[None]:
        if self._background is None:
            raise BusError(
                "the client is not connected; use `async with comity.Client(…) as client`"
            )
        return self._background


def _transport_for(bus: _MemoryBus | None, keywords: dict[str, Any], results: Results) -> Transport:
    """Each is imported only if it is used."""
    settings = connection_settings(keywords, is_in_memory=bus is not None)
    if bus is not None:
        return bus.client_transport(results)
    if isinstance(settings, GatewayAccess):
        from comity.client.http import HttpTransport

        return HttpTransport(settings, results)
    from comity.client.kafka import KafkaTransport

    return KafkaTransport(settings, results)


def _is_small(deal: Any) -> bool:
    """Whether checking it would hold up the event loop for a few milliseconds at most."""
    try:
        if isinstance(deal, Deal):
            options = [clause.options for clause in deal.clauses]
        else:
            options = [clause.get("options") for clause in deal["clauses"]]
        return sum(1 + len(each or ()) for each in options) <= _SMALL_DEAL_PARTS
    except (AttributeError, LookupError, TypeError):  # a file, or something to refuse
        return False


def checked_opening(
    deal: Source | Deal,
    id: str | None,
    agents: Mapping[str, str] | None,
    metadata: Mapping[str, str] | None,
    candidates: Candidates | None = None,
    joins: Mapping[str, Source | Playbook] | None = None,
) -> Open:
    """With every party's agent named. Raises `BadInput`.

    A scenario's candidates are played by the agents of their names, unless others are given.
    """
    deal = load_deal_or_scenario(deal)
    if isinstance(deal, Scenario):
        named = set(map(fold, agents or {}))
        own = {party: list(each) for party, each in deal.candidates.items()}
        candidates = candidates or {p: names for p, names in own.items() if fold(p) not in named}
        deal = deal.deal
    fields: dict[str, Any] = {"deal": deal, "agents": agents or {}, "metadata": metadata or {}}
    fields["candidates"] = candidates or {}
    fields["joins"] = {party: load_playbook(each, deal) for party, each in (joins or {}).items()}
    opening = validate(Open, {"negotiation": str(uuid4()) if id is None else id, **fields})
    _, assigned = assign_agents(opening.deal, opening.agents, opening.candidates)
    return opening.model_copy(update={"agents": assigned})
