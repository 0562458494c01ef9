"""What must be worked out from a negotiation's entries: its deal, its queries and its views."""

import asyncio
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from comity.audit.entry import read_command, read_deal, read_entry, read_opening
from comity.audit.verifier import Verifier
from comity.gateway.core.index import Index, Place
from comity.gateway.http.bodies import aside_if_large
from comity.report import operator_view, party_view
from comity.report.views import NegotiationView
from comity_contracts.commands import Join, Propose
from comity_contracts.deal import Deal
from comity_engine.journal.story import Story
from comity_engine.negotiation.commands import point_command
from comity_engine.negotiation.phases import Round
from comity_engine.negotiation.queries import asks_data
from comity_engine.points.deal import PointDeal

_REPLAYS_KEPT = 256
_VIEWS_AT_ONCE = 2

Asks = list[dict[str, Any]]


@dataclass(slots=True)
class _Replay:
    """A negotiation replayed up to the entry that began a round, and that round's asks."""

    verifier: Verifier = field(default_factory=Verifier)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0
    asks: dict[str, Asks] = field(default_factory=dict)

    def advance(self, lines: list[bytes]) -> None:
        story = _follow(self.verifier, lines)
        begun, names = story.steps[-1].decision, story.negotiation.deal.parties.names
        assert isinstance(begun, Round)
        self.asks = {names[p]: asks for p, asks in asks_data(story.negotiation, begun).items()}
        self.length += len(lines)


class Stories:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._deals = lru_cache(maxsize=16)(read_deal)
        self._replays: dict[int, _Replay] = {}
        self._viewers = asyncio.Semaphore(_VIEWS_AT_ONCE)

    async def deal(self, place: Place) -> tuple[Deal, PointDeal]:
        line = self._index.line(place.serial, 0)
        opened, points = await aside_if_large(
            len(line), lambda: read_opening(read_entry(line, 0), self._deals)
        )
        return opened.deal, points

    async def asks(self, place: Place, entry: int) -> Asks:
        """What the reader was asked in the round that an entry began."""
        # A caller that hangs up must not leave a replay half advanced for the others.
        return await asyncio.shield(self._asks(place, entry))

    async def _asks(self, place: Place, entry: int) -> Asks:
        replay = self._replays[place.serial] = self._replays.pop(place.serial, _Replay())
        if len(self._replays) > _REPLAYS_KEPT:
            del self._replays[next(iter(self._replays))]
        async with replay.lock:
            if replay.length > entry + 1:
                replay.verifier, replay.length = Verifier(), 0
            if lines := self._index.lines(place.serial, replay.length, entry):
                await aside_if_large(sum(map(len, lines)), lambda: replay.advance(lines))
            return replay.asks[place.party or ""]

    async def view(self, place: Place) -> NegotiationView:
        async with self._viewers:
            place = self._index.place(place.reader, place.serial)
            return await asyncio.to_thread(_view, self._index.lines(place.serial), place)


def _view(lines: list[bytes], place: Place) -> NegotiationView:
    if place.party is None:
        return operator_view(_follow(Verifier(), lines))
    # All answers of a round are given blind, so a party sees only its own until the round is over.
    story = _follow(Verifier(), lines[: place.decided + 1])
    for line in lines[place.decided + 1 :]:
        command = read_command(entry := read_entry(line, 0))
        if isinstance(command, Join | Propose) and command.party == place.party:
            story.step(point_command(story.negotiation.deal, command), entry.at)
    return party_view(story, place.party)


def _follow(verifier: Verifier, lines: list[bytes]) -> Story:
    trail = None
    for number, line in enumerate(lines):
        trail = verifier.follow(line, number)
    assert trail is not None
    return trail.story
