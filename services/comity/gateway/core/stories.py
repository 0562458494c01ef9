"""What takes the rules to work out from a negotiation's entries: its deal, queries and views."""

import asyncio
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from msgspec.json import encode

from comity.gateway.core.index import Index, SeatRow
from comity.report.readers import view_of
from comity.report.views import NegotiationView
from comity.runtime.tasks import aside_if_large
from comity_contracts.deal import Deal
from comity_contracts.model import validate
from comity_contracts.playbook import Playbook
from comity_engine import PointDeal, RawEntry, Reader, Story, own_stakes, read_deal

_STORIES_KEPT = 256
_VIEWS_AT_ONCE = 2


@dataclass(slots=True)
class _Followed:
    """A story as far as one party has asked about it."""

    story: Story | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Stories:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._deals = lru_cache(maxsize=16)(read_deal)
        self._followed = lru_cache(maxsize=_STORIES_KEPT)(lambda serial, party: _Followed())
        self._viewers = asyncio.Semaphore(_VIEWS_AT_ONCE)

    async def deal(self, row: SeatRow) -> tuple[Deal, PointDeal]:
        story = await self._up_to(row, 0, None)
        return story.deal, story.machine.deal

    async def query(self, row: SeatRow, entry: int) -> dict[str, Any]:
        """What the reader was asked in the round that an entry began."""
        followed = self._followed(row.serial, row.party)
        async with followed.lock:
            # It is taken out, so that a caller who hangs up leaves none that is half advanced.
            story, followed.story = followed.story, None
            is_ahead = story is not None and story.chain.length > entry + 1
            story = followed.story = await self._up_to(row, entry, None if is_ahead else story)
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
        async with self._viewers:
            lines, reader = self._index.lines(row.serial), Reader(row.party)
            return await asyncio.to_thread(lambda: view_of(reader.sight(self._read(lines, None))))

    async def _up_to(self, row: SeatRow, entry: int, story: Story | None) -> Story:
        lines = self._index.lines(row.serial, story.chain.length if story else 0, entry)
        return await aside_if_large(sum(map(len, lines)), lambda: self._read(lines, story))

    def _read(self, lines: list[bytes], story: Story | None) -> Story:
        entries = map(RawEntry.read, lines)
        story = story or Story.opened_by(next(entries), self._deals)
        for entry in entries:
            story.apply(entry)
        return story
