"""Keeping one start of an agent within its caps, and telling when its mandate is used."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import AsyncExitStack, suppress

from comity.agent.inbox_history import (
    Progress,
    committed_progress,
    partitions_with_gaps,
    unfinished,
)
from comity.bus.cluster import partition_counts
from comity.bus.connection import NOT_ALLOWED, Bus
from comity.bus.namespace import ensure_topics, read_layout
from comity.bus.topics import DEFAULT_LAYOUT, KEPT_FOREVER
from comity.errors import BusError
from comity.mandates.count import Caps, Claim, Count, Ending, PlaceKey, Verdict
from comity.mandates.ledger import Ledger
from comity.mandates.mandate import Mandate
from comity.mandates.missed_endings import EndingSearch
from comity.mandates.places import Places
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import Closing, Invitation, Layout
from comity_contracts.problems import quoted

log = get_logger("comity.agent")

SEARCH_EVERY_S = 5.0
_SEARCH_PAUSE_S = 0.2


class Counting:
    def __init__(self, bus: Bus, agent: str, mandate: Mandate, caps: Caps, id: str | None) -> None:
        self._bus, self._agent, self._mandate, self._caps, self._id = bus, agent, mandate, caps, id
        self._ledger = ledger = Ledger(bus, bus.topics.mandate(id), id) if id else None
        self.places = Places(ledger.count, ledger.append) if ledger else Places(Count())
        self._used: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._may_have_ended = asyncio.Event()
        self._takes_over = id is None and caps.deals is not None

    @property
    def own_places(self) -> list[Claim]:
        return [claim for claim in self.places.count.places.values() if claim.agent == self._agent]

    def would_decline(self, invitation: Invitation) -> bool:
        return self.places.count.verdict(self._claim(invitation)) == "decline"

    async def take_place(self, invitation: Invitation, make_way: Callable[[], bool]) -> Verdict:
        return await self.places.take(self._claim(invitation), make_way)

    async def closed(self, closing: Closing) -> None:
        await self.places.end(Ending.of(closing, self._agent))

    def refused_as_late(self, negotiation: str) -> None:
        """Anyone can cause a refusal, so it frees no place. It only hastens the search."""
        if (negotiation, self._agent) in self.places.count.places:
            self._may_have_ended.set()

    async def until_used(self) -> str:
        """Gives the reason, once nothing more can be joined and all that was joined has ended."""
        return await asyncio.shield(self._used)

    async def make_topic(self, layout: Layout | None) -> None:
        if self._id is None:
            return
        configs = {(topic := self._bus.topics.mandate(self._id)): KEPT_FOREVER}
        async with self._bus.client() as client:
            try:
                await ensure_topics(
                    self._bus, client, configs, layout or DEFAULT_LAYOUT, single=True
                )
            except NOT_ALLOWED:
                raise BusError(
                    f"Kafka denies access to {topic}, which holds the mandate {quoted(self._id)}; "
                    f"an agent's own ACLs cover mandates named like '{self._agent}.order-17'"
                ) from None

    async def run(self, read_inbox: Callable[[], Awaitable[None]]) -> None:
        """For one connection. The inbox is read only once the count is up to date."""

        async def catch_up_and_read() -> None:
            await self._catch_up()
            await first_to_finish(read_inbox(), self._search_for_endings())

        async with AsyncExitStack() as stack:
            following = []
            if ledger := self._ledger:
                await stack.enter_async_context(ledger.connected())
                following = [ledger.follow(self.places.changed)]
            await first_to_finish(*following, self.places.run(self._check), catch_up_and_read())

    def _claim(self, invitation: Invitation) -> Claim:
        return Claim.of(invitation, self._agent, self._caps)

    def _check(self) -> None:
        why = self._mandate.why_used(self._agent, self._caps, self.places.count)
        if why and not self.own_places and not self._used.done():
            self._used.set_result(why)

    async def _catch_up(self) -> None:
        bus, inbox = self._bus, self._bus.topics.inbox(self._agent)
        self._agreements = None
        async with bus.client() as client:
            partitions = (await partition_counts(client, [inbox])).get(inbox, 1)
            with suppress(*NOT_ALLOWED):
                await partition_counts(client, [topic := bus.topics.agreements])
                if layout := await read_layout(bus, client):
                    self._agreements = EndingSearch(bus, topic, layout.partitions)
        self._inbox = EndingSearch(bus, inbox, partitions)
        progress = await committed_progress(bus, self._agent, partitions)
        if self._takes_over:
            await self._take_over(progress)
        elif self.own_places:
            await self._end_expired(
                await partitions_with_gaps(bus, self._agent, partitions, progress)
            )

    async def _take_over(self, progress: Progress) -> None:
        """With no named mandate, what an earlier start has left unfinished counts for this one."""
        async for invitation, is_late in unfinished(self._bus, self._agent, progress):
            if not self._mandate.objection(invitation):
                claim = Claim.of(invitation, self._agent, Caps())
                if is_late:
                    self.places.count.add(claim)
                else:
                    self.places.maybe_joined.add(claim.seat)
        self._takes_over = False

    async def _end_expired(self, gaps: Collection[int]) -> None:
        claims = [each for each in self.own_places if self._inbox.partition_of(each) in gaps]
        found = await self._find(claims, self._agreements)
        if self._agreements is None:
            for claim in (each for each in claims if each.seat not in found):
                log.error("closing may have expired; counted", negotiation=claim.negotiation)
                found[claim.seat] = Ending.unknown(claim)
        await asyncio.gather(*map(self.places.end, found.values()))

    async def _search_for_endings(self) -> None:
        """A closing may have come before its claim, or gone to a process with another count."""
        places = self.places.count.places
        due = set(places)
        while True:
            claims = [claim for seat, claim in places.items() if seat in due]
            found = await self._find(claims, self._agreements if self._ledger else None)
            await asyncio.gather(*map(self.places.end, found.values()))
            due = set(places)  # most will have ended by the next search, and cost nothing
            await asyncio.sleep(_SEARCH_PAUSE_S)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._may_have_ended.wait(), SEARCH_EVERY_S)
                self._may_have_ended.clear()
                due = set(places)

    async def _find(
        self, claims: list[Claim], agreements: EndingSearch | None
    ) -> dict[PlaceKey, Ending]:
        """A closing tells more than its agreement, so the inbox has the last word."""
        found = await agreements.find(claims) if agreements else {}
        return found | await self._inbox.find([c for c in claims if c.agent == self._agent])
