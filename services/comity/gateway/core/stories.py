"""What takes the rules to work out from a negotiation's entries: queries, drafts and views."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from threading import Lock
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache
from msgspec.json import encode

from comity.gateway.core.allowance import MIB, Allowance
from comity.gateway.core.index import Index, SeatRow
from comity.gateway.core.shapes import PastDraft
from comity.report.readers import view_of
from comity.report.views import NegotiationView
from comity.runtime.tasks import aside_if_large
from comity_contracts.certificate import Certificate
from comity_contracts.deal import Deal
from comity_contracts.model import validate
from comity_contracts.playbook import Playbook
from comity_engine import (
    Journal,
    PointDeal,
    RawEntry,
    Reader,
    Story,
    certificate_of,
    drafts_with,
    own_figures,
    own_stakes,
    point_playbook,
    read_deal,
)

T = TypeVar("T")

# In bytes of JSON, which take some twenty times as much once they are read.
_DEALS_KEPT = 4 * MIB
_STORIES_KEPT = 4 * MIB
_LEAST_SIZE = 16 * 2**10
_SLOW_AT_ONCE = 2

_DealReader = Callable[[bytes], tuple[Deal, PointDeal]]


class _Followed(NamedTuple):
    """Whose story it is, and the bytes that have gone into it."""

    serial: int
    reader: str
    size: int


class Drafts(NamedTuple):
    open: dict[str, Any] | None
    sent: list[PastDraft]
    counter: Playbook | None
    """The reader's playbook, if a counter has replaced the one that it joined with."""


class Stories:
    def __init__(self, index: Index) -> None:
        self._index, self._slow_work = index, Allowance(_SLOW_AT_ONCE, share=1)
        self._deals_lock, self._work = Lock(), Allowance(total=6 * MIB, share=4 * MIB)
        self.forget()

    def room_for(self, row: SeatRow) -> AbstractAsyncContextManager[None]:
        """Hold it while using a negotiation's deal or queries."""
        return self._work.held(row.reader, row.size)

    def turn_for_slow_work(self, row: SeatRow) -> AbstractAsyncContextManager[None]:
        """Hold it while a thread makes a view or a contract."""
        return self._slow_work.held(row.reader, 1)

    def forget(self) -> None:
        """Work that is under way keeps the caches that it began with, and so adds nothing."""
        self._deals: LRUCache[bytes, tuple[Deal, PointDeal, int]] = LRUCache(
            _DEALS_KEPT, lambda kept: min(kept[2] + _LEAST_SIZE, _DEALS_KEPT)
        )
        self._followed: LRUCache[Story, _Followed] = LRUCache(
            _STORIES_KEPT, lambda kept: min(kept.size + _LEAST_SIZE, _STORIES_KEPT // 2)
        )

    async def deal(self, row: SeatRow) -> tuple[Deal, PointDeal]:
        line, deals = self._index.line(row.serial, 0), self._deal_reader()
        story = await aside_if_large(len(line), lambda: _read([line], deals))
        return story.deal, story.machine.deal

    async def query(self, row: SeatRow, entry: int) -> dict[str, Any]:
        """What the reader was asked in the round that an entry began."""

        def look(story: Story) -> dict[str, Any]:
            notes = {"agents": story.agents, "metadata": story.metadata}
            return row.sees.query(story) | notes | {"deadline": story.machine.deadline}

        return await self._at(row, entry, look)

    async def draft(self, row: SeatRow, entry: int) -> dict[str, Any]:
        """The one that an entry sent to the reader."""
        return await self._at(row, entry, lambda story: _open_draft(story, row.sees))

    async def drafts(self, row: SeatRow) -> Drafts:
        """For a reader that knows of one."""

        def look(story: Story) -> Drafts:
            is_open = row.party is not None and row.phase == "approving"
            sent = drafts_with(story.machine, row.candidate)
            counter = sent[-1].countered.get(_party(story, row.party)) if sent else None
            draft = _open_draft(story, row.sees) if is_open else None
            return Drafts(draft, _past_drafts(story, row.sees), counter)

        last = row.decided - 1 if row.phase == "closed" else max(row.decided, row.answered)
        return await self._at(row, last, look)

    async def certificate(self, row: SeatRow, terms: Mapping[str, str]) -> Certificate:
        return await self._at(
            row, row.decided - 1, lambda story: certificate_of(story.preamble, story.machine, terms)
        )

    async def own_stakes(
        self, row: SeatRow, party: str, playbook: Any
    ) -> dict[str, dict[str, float]]:
        _, deal = await self.deal(row)
        return await aside_if_large(
            len(encode(playbook)), lambda: own_stakes(deal, party, validate(Playbook, playbook))
        )

    async def own_figures(self, row: SeatRow, terms: Mapping[str, str]) -> dict[str, Any]:
        """Those of the reader's closing."""
        counter = (await self.drafts(row)).counter if row.draft else None
        line, deals = self._index.line(row.serial, 0), self._deal_reader()
        joined = self._index.seen(row, row.joined or 0).command.playbook

        def work_out() -> dict[str, Any]:
            story = _read([line], deals)
            deal, rules = story.machine.deal, story.machine.rules
            playbook = point_playbook(deal, counter or validate(Playbook, joined))
            if row.tender and row.candidate is None:
                playbook = playbook.as_awarding()
            return own_figures(deal, rules, playbook, _party(story, row.party), deal.points(terms))

        return await aside_if_large(row.size, work_out)

    async def _at(self, row: SeatRow, entry: int, look: Callable[[Story], T]) -> T:
        """Looks at the story just after an entry, which is not the close: that takes a search.

        Readers at different places each come to have a story of their own, which only goes forward.
        """
        followed, deals = self._followed, self._deal_reader()
        behind = [
            story
            for story in followed
            if story.id == row.id
            and story.chain.length <= entry + 1
            and followed[story][:2] == (row.serial, row.reader)
        ]
        if earlier := max(behind, key=lambda story: story.chain.length, default=None):
            # It is taken out, so that a caller who hangs up leaves none that is half advanced.
            size = followed.pop(earlier).size
            lines = self._index.lines(row.serial, earlier.chain.length, entry)
        else:
            size, lines = 0, self._lines(row, entry)
        size += sum(map(len, lines))

        def advance_and_look() -> tuple[Story, T]:
            entries = map(RawEntry.read, lines)
            story = earlier or Story.opened_by(next(entries), deals)
            journal = Journal(story.machine, story.chain, trusts_resolver=True)
            story.steps += map(journal.apply, entries)
            return story, look(story)

        story, seen = await aside_if_large(size, advance_and_look)
        followed[story] = _Followed(row.serial, row.reader, size)
        return seen

    async def view(self, row: SeatRow) -> NegotiationView:
        async with self.turn_for_slow_work(row):
            lines, reader, deals = self._lines(row), row.sees, self._deal_reader()
            return await asyncio.to_thread(lambda: view_of(reader.sight(_read(lines, deals))))

    def _lines(self, row: SeatRow, last: int = 2**62) -> list[bytes]:
        return [self._index.line(row.serial, 0), *self._index.lines(row.serial, 1, last)]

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


def _read(lines: list[bytes], deals: _DealReader) -> Story:
    entries = map(RawEntry.read, lines)
    story = Story.opened_by(next(entries), deals)
    for entry in entries:
        story.apply(entry)
    return story


def _party(story: Story, party: str | None) -> int:
    """The operator has an index that no party has."""
    return -1 if party is None else story.machine.deal.parties.index(party, ())


def _open_draft(story: Story, reader: Reader) -> dict[str, Any]:
    return reader.draft(story.machine, story.preamble) | {"deadline": story.machine.deadline}


def _past_drafts(story: Story, reader: Reader) -> list[PastDraft]:
    own, clauses = _party(story, reader.party), story.machine.deal.clauses
    return [
        PastDraft(
            number=seen.number,
            terms={c.id: c.value(point) for c, point in zip(clauses, seen.points, strict=True)},
            satisfaction=seen.satisfaction.get(own),
            repeats=seen.repeats,
            answer=seen.answers.get(own),
        )
        for seen in reader.sight(story).drafts
    ]
