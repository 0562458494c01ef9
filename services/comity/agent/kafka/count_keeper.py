"""Keeping an agent's count up to date with what Kafka holds: a ledger, and closings it missed."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import AsyncExitStack, suppress

from comity.agent.counting import Counting
from comity.agent.kafka.inbox_history import committed_progress, partitions_with_gaps, unfinished
from comity.bus.cluster import partition_counts
from comity.bus.connection import NOT_ALLOWED, Bus
from comity.bus.namespace import ensure_topics, read_layout
from comity.bus.topics import DEFAULT_LAYOUT, KEPT_FOREVER
from comity.errors import BusError
from comity.mandates.count import Claim, Ending, PlaceKey
from comity.mandates.ledger import Ledger
from comity.mandates.missed_endings import EndingSearch
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import Layout
from comity_contracts.problems import quoted

log = get_logger("comity.agent")

SEARCH_EVERY_S = 5.0
_SEARCH_PAUSE_S = 0.2


async def open_ledger(bus: Bus, agent: str, mandate: str, layout: Layout | None) -> Ledger:
    configs = {(topic := bus.topics.mandate(mandate)): KEPT_FOREVER}
    async with bus.client() as client:
        try:
            await ensure_topics(bus, client, configs, layout or DEFAULT_LAYOUT, single=True)
        except NOT_ALLOWED:
            raise BusError(
                f"Kafka denies access to {topic}, which holds the mandate {quoted(mandate)}; "
                f"an agent's own ACLs cover mandates named like '{agent}.order-17'"
            ) from None
    return Ledger(bus, topic, mandate)


class CountKeeper:
    def __init__(self, bus: Bus, counting: Counting, ledger: Ledger | None) -> None:
        self._bus, self._counting, self._ledger = bus, counting, ledger
        self._agent, self._places = counting.agent, counting.places

    async def run(self, read_inbox: Callable[[], Awaitable[None]]) -> None:
        """For one connection. The inbox is read only once the count is up to date."""

        async def catch_up_and_read() -> None:
            await self._catch_up()
            await first_to_finish(read_inbox(), self._search_for_endings())

        async with AsyncExitStack() as stack:
            following = []
            if ledger := self._ledger:
                await stack.enter_async_context(ledger.connected())
                following = [ledger.follow(self._places.changed)]
            await first_to_finish(*following, self._counting.run(), catch_up_and_read())

    async def _catch_up(self) -> None:
        bus, counting, inbox = self._bus, self._counting, self._bus.topics.inbox(self._agent)
        self._agreements = None
        async with bus.client() as client:
            partitions = (await partition_counts(client, [inbox])).get(inbox, 1)
            with suppress(*NOT_ALLOWED):
                await partition_counts(client, [topic := bus.topics.agreements])
                if layout := await read_layout(bus, client):
                    self._agreements = EndingSearch(bus, topic, layout.partitions)
        self._inbox = EndingSearch(bus, inbox, partitions)
        progress = await committed_progress(bus, self._agent, partitions)
        if counting.must_take_over:
            async for invitation, is_late in unfinished(bus, self._agent, progress):
                counting.take_over(invitation, is_late=is_late)
            counting.must_take_over = False
        elif counting.own_places:
            await self._end_expired(
                await partitions_with_gaps(bus, self._agent, partitions, progress)
            )

    async def _end_expired(self, gaps: Collection[int]) -> None:
        claims = [c for c in self._counting.own_places if self._inbox.partition_of(c) in gaps]
        found = await self._find(claims, self._agreements)
        if self._agreements is None:
            for claim in (each for each in claims if each.seat not in found):
                log.error("closing may have expired; counted", negotiation=claim.negotiation)
                found[claim.seat] = Ending.unknown(claim)
        await asyncio.gather(*map(self._places.end, found.values()))

    async def _search_for_endings(self) -> None:
        """A closing may have come before its claim, or gone to a process with another count."""
        places, may_have_ended = self._places.count.places, self._counting.may_have_ended
        due = set(places)
        while True:
            claims = [claim for seat, claim in places.items() if seat in due]
            found = await self._find(claims, self._agreements if self._ledger else None)
            await asyncio.gather(*map(self._places.end, found.values()))
            due = set(places)  # most will have ended by the next search, and cost nothing
            await asyncio.sleep(_SEARCH_PAUSE_S)
            with suppress(TimeoutError):
                await asyncio.wait_for(may_have_ended.wait(), SEARCH_EVERY_S)
                may_have_ended.clear()
                due = set(places)

    async def _find(
        self, claims: list[Claim], agreements: EndingSearch | None
    ) -> dict[PlaceKey, Ending]:
        """A closing tells more than its agreement, so the inbox has the last word."""
        found = await agreements.find(claims) if agreements else {}
        return found | await self._inbox.find([c for c in claims if c.agent == self._agent])
