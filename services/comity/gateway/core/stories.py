"""What takes the rules to work out from a negotiation's entries: its deal, queries and views."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from threading import Lock
from typing import Any, NamedTuple

from cachetools import LRUCache
from msgspec.json import encode

from comity.gateway.core.allowance import MIB, Allowance
from comity.gateway.core.index import Index, SeatRow
from comity.report.readers import view_of
from comity.report.views import NegotiationView
from comity.runtime.tasks import aside_if_large
from comity_contracts.deal import Deal
from comity_contracts.model import validate
from comity_contracts.playbook import Playbook
from comity_engine import PointDeal, RawEntry, Reader, Story, own_stakes, read_deal

# In bytes of JSON, which take some twenty times as much once they are read.
_DEALS_KEPT = 4 * MIB
_STORIES_KEPT = 4 * MIB
_LEAST_SIZE = 16 * 2**10
_VIEWS_AT_ONCE = 2

_DealReader = Callable[[bytes], tuple[Deal, PointDeal]]


class _Followed(NamedTuple):
    """Whose story it is, and the bytes that have gone into it."""

    serial: int
    party: str | None
    size: int


class Stories:
    def __init__(self, index: Index) -> None:
        self._index, self._viewers = index, Allowance(_VIEWS_AT_ONCE, share=1)
        self._deals_lock, self._work = Lock(), Allowance(total=6 * MIB, share=4 * MIB)
        self.forget()

    def room_for(self, row: SeatRow) -> AbstractAsyncContextManager[None]:
        """Hold it while using a negotiation's deal or queries."""
        return self._work.held(row.reader, row.size)

    def forget(self) -> None:
        """Work that is under way keeps the caches that it began with, and so adds nothing."""
        self._deals: LRUCache[bytes, tuple[Deal, PointDeal, int]] = LRUCache(
            _DEALS_KEPT, lambda kept: min(kept[2] + _LEAST_SIZE, _DEALS_KEPT)
        )
        self._followed: LRUCache[Story, _Followed] = LRUCache(
            _STORIES_KEPT, lambda kept: min(kept.size + _LEAST_SIZE, _STORIES_KEPT // 2)
        )

    async def deal(self, row: SeatRow) -> tuple[Deal, PointDeal]:
        story = await self._read_aside([self._index.line(row.serial, 0)], None)
        return story.deal, story.machine.deal

    async def query(self, row: SeatRow, entry: int) -> dict[str, Any]:
        """What the reader was asked in the round that an entry began.

        Readers at different places each come to have a story of their own, which only goes forward.
        """
        followed = self._followed
        behind = [
            story
            for story in followed
            if story.id == row.id
            and story.chain.length <= entry + 1
            and followed[story][:2] == (row.serial, row.party)
        ]
        if story := max(behind, key=lambda story: story.chain.length, default=None):
            # It is taken out, so that a caller who hangs up leaves none that is half advanced.
            size = followed.pop(story).size
            lines = self._index.lines(row.serial, story.chain.length, entry)
        else:
            size, lines = 0, self._lines(row, entry)
        story = await self._read_aside(lines, story)
        followed[story] = _Followed(row.serial, row.party, size + sum(map(len, lines)))
        notes = {"agents": story.agents, "metadata": story.metadata}
        return Reader(row.party).query(story) | notes | {"deadline": story.machine.deadline}

    async def own_stakes(
        self, row: SeatRow, party: str, joined: int
    ) -> dict[str, dict[str, float]]:
        _, deal = await self.deal(row)
        playbook = self._index.seen(row, joined).command.playbook
        return await aside_if_large(
            len(encode(playbook)), lambda: own_stakes(deal, party, validate(Playbook, playbook))
        )

    async def view(self, row: SeatRow) -> NegotiationView:
        async with self._viewers.held(row.reader, 1):
            lines, reader, deals = self._lines(row), Reader(row.party), self._deal_reader()
            return await asyncio.to_thread(lambda: view_of(reader.sight(_read(lines, None, deals))))

    def _lines(self, row: SeatRow, last: int = 2**62) -> list[bytes]:
        return [self._index.line(row.serial, 0), *self._index.lines(row.serial, 1, last)]

    async def _read_aside(self, lines: list[bytes], story: Story | None) -> Story:
        deals = self._deal_reader()
        return await aside_if_large(sum(map(len, lines)), lambda: _read(lines, story, deals))

    def _deal_reader(self) -> _DealReader:
        deals = self._deals

        def read(text: bytes) -> tuple[Deal, PointDeal]:
            with self._deals_lock:
                kept = deals.get(text)
            kept = kept or (*read_deal(text), len(text))
            with self._deals_lock:
                deals[text] = kept
            return kept[:2]

        return read


def _read(lines: list[bytes], story: Story | None, deals: _DealReader) -> Story:
    entries = map(RawEntry.read, lines)
    story = story or Story.opened_by(next(entries), deals)
    for entry in entries:
        story.apply(entry)
    return story
