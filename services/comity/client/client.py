"""`comity.Client`"""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from itertools import chain
from typing import Any, Self, TypeVar
from uuid import uuid4

from msgspec.json import encode

from comity.bus.assign_agents import assign_agents
from comity.bus.connection import NOT_ALLOWED, PASSING_FAULTS, Bus, not_allowed
from comity.bus.namespace import ensure_inboxes, wait_for_layout
from comity.bus.reading import partitions_of, start_at_end
from comity.bus.records import Outgoing, event_headers, partition_of, valid_traceparent
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.settings import BusSettings
from comity.client.history import History
from comity.client.replies import Awaited, Replies
from comity.errors import BadInput, BusError, Refused
from comity.files.load import Source, load_deal_or_scenario, load_playbook
from comity.files.scenario import Scenario
from comity.runtime.tasks import first_to_finish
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

_INBOX_TRUSTED_S = 30
_SMALL_DEAL_PARTS = 1000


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

    Further keywords are connection settings, such as `namespace` or `sasl_username`.
    """

    def __init__(self, kafka: str | None = None, **settings: Any) -> None:
        self._bus = Bus(BusSettings.given(kafka=kafka, **settings))
        self._replies = Replies(self._bus.topics)
        self._inboxes_checked: dict[str, float] = {}
        self._inbox_lock = asyncio.Lock()
        self._background: asyncio.Task[None] | None = None

    def __repr__(self) -> str:
        settings = self._bus.settings
        return f"Client(kafka={settings.kafka!r}, namespace={settings.namespace!r})"

    async def __aenter__(self) -> Self:
        bus, replies = self._bus, self._replies
        async with AsyncExitStack() as stack:
            self._cluster = await stack.enter_async_context(bus.client())
            self._layout = await wait_for_layout(bus, self._cluster)
            count = self._layout.partitions
            self._producer = RetryingProducer(await stack.enter_async_context(bus.producer()))
            self._history = History(bus, count, replies.is_wanted, replies.take)
            consumer = await stack.enter_async_context(bus.consumer())
            followed = bus.topics.receipts, bus.topics.agreements
            await start_at_end(consumer, [p for t in followed for p in partitions_of(t, count)])

            async def run() -> None:
                await first_to_finish(
                    replies.follow(consumer), self._producer.run(), self._history.run()
                )

            self._background = asyncio.create_task(run())
            self._stack = stack.pop_all()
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
        command = secrets.token_hex(12)

        def prepare() -> tuple[str, list[str], Outgoing]:
            opening = checked_opening(deal, id, agents, metadata, candidates, joins)
            fields = {**dict(opening), "deal": opening.deal.as_data(), "opener": opener}
            fields["candidates"] = opening.candidates or None
            fields["joins"] = {p: each.as_data() for p, each in opening.joins.items()} or None
            record = self._record(fields, command, traceparent)
            players = chain(opening.agents.values(), *map(dict.values, opening.candidates.values()))
            return opening.negotiation, [name for name in players if not is_guest(name)], record

        id, with_inbox, record = prepare() if _is_small(deal) else await asyncio.to_thread(prepare)
        awaited = self._replies.expect(id.encode())
        again = f"The opening of {quoted(id)} may yet be taken up; to try again safely, use that id"
        receipt = await self._send(record, command, timeout, again, with_inbox)
        if receipt.code:
            self._inboxes_checked.clear()
            raise Refused(receipt.code, f"the opening was refused: {receipt.cause}")
        return Negotiation(receipt, (self, awaited))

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
        key = require_negotiation_id(id).encode()
        return await self._result(id, self._replies.expect(key), None, True, timeout)

    async def _result(
        self, id: str, awaited: Awaited, opening: str | None, search: bool, timeout: float | None
    ) -> Agreement:
        if search:
            self._history.look_for(id.encode())
        async with asyncio.timeout(timeout):
            return await self._while_connected(awaited.agreement(opening))

    async def _change(
        self, change: OpenersCancel | OpenersExtend, noun: str, timeout: float
    ) -> Receipt:
        self._require_entered()
        record = self._record(dict(change), command := secrets.token_hex(12), None)
        _awaited = self._replies.expect(change.negotiation.encode())  # or its receipt goes unread
        receipt = await self._send(record, command, timeout, f"The {noun} may yet be taken up")
        if receipt.code:
            raise Refused(receipt.code, f"the {noun} was refused: {receipt.cause}")
        return receipt

    async def _send(
        self,
        record: Outgoing,
        command: str,
        timeout: float,
        if_late: str,
        agents: Collection[str] = (),
    ) -> Receipt:
        answer: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
        self._replies.receipts[command] = answer
        try:
            async with asyncio.timeout(timeout):
                await self._make_inboxes(agents)
                await self._while_connected(self._producer.send(record))
                return await self._while_connected(answer)
        except TimeoutError:
            silence = f"no coordinator at {self._bus.settings.kafka} answered within {timeout:g} s"
            raise BusError(f"{silence}. {if_late}") from None
        finally:
            del self._replies.receipts[command]

    def _record(self, fields: dict[str, Any], command: str, traceparent: str | None) -> Outgoing:
        topics, key = self._bus.topics, fields["negotiation"].encode()
        value = encode({name: value for name, value in fields.items() if value is not None})
        headers = event_headers(f"/{topics.namespace}/opener", fields["type"], command, traceparent)
        partition = partition_of(key, self._layout.partitions)
        record = Outgoing(topics.openings, partition, key, value, headers)
        if record.size > (limit := self._layout.max_record_bytes):
            cause = f"it takes {record.size:,} bytes, and the limit is {limit:,}"
            raise Refused("too_large", f"the deal is too large for the bus: {cause}")
        return record

    async def _make_inboxes(self, agents: Collection[str]) -> None:
        """So that an agent may start late. If this fails, the coordinator says what is missing."""
        async with self._inbox_lock:
            now = time.monotonic()
            if due := [a for a in agents if self._inboxes_checked.get(a, now) <= now]:
                with suppress(*NOT_ALLOWED, *PASSING_FAULTS, BusError):
                    await ensure_inboxes(self._bus, self._cluster, due, self._layout)
                self._inboxes_checked.update(dict.fromkeys(due, now + _INBOX_TRUSTED_S))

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
        if isinstance(error, NOT_ALLOWED):
            raise not_allowed(error, self._bus.settings.kafka)
        raise BusError(f"the client has stopped: {error or 'it was closed'}") from error

    def _require_entered(self) -> asyncio.Task[None]:
        if self._background is None:
            raise BusError(
                "the client is not connected; use `async with comity.Client(…) as client`"
            )
        return self._background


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
