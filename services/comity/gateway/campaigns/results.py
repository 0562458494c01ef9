"""A campaign's rows, each with how its negotiation stands."""

import asyncio
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from msgspec import json

from comity.bus.connection import Bus
from comity.bus.records import Incoming, passed_over_if_unreadable
from comity.gateway.campaigns.cells import EMPTY, NAME, Value
from comity.gateway.campaigns.columns import is_date
from comity.gateway.campaigns.rows import Row, Template, row_key
from comity.gateway.campaigns.scratch import scratch_database
from comity.gateway.campaigns.store import Campaign, Link, StoredRows, campaign_named, read_from
from comity.gateway.campaigns.summary import Change, Figures, Summary
from comity_contracts.deal import Clause, Deal
from comity_contracts.ids import fold
from comity_contracts.model import validate
from comity_contracts.numbers import number_text
from comity_contracts.playbook import Playbook

_TABLES = """
    CREATE TABLE endings (opening TEXT PRIMARY KEY, ending BLOB);
    CREATE TABLE counted (key TEXT PRIMARY KEY, figures BLOB);
"""
_BEFORE_TERMS = "negotiation", "status", "reason", "decline_reason"
_SATISFACTION = "satisfaction"
_ROWS_BETWEEN_PAUSES = 200


class _Ending(msgspec.Struct):
    """What the results need of an agreement."""

    status: str
    opening: str = ""
    reason: str | None = None
    decline_reason: str | None = None
    terms: dict[str, str] = {}


class Results:
    """As of the last `catch_up`."""

    def __init__(self, bus: Bus, campaign: Campaign) -> None:
        self.id, self.party, self.deal = campaign.id, campaign.party, validate(Deal, campaign.deal)
        self._numbers = [clause for clause in self.deal.clauses if not clause.options]
        self.summary = Summary([Change(c.id, c.unit, is_date(c)) for c in self._numbers])
        self._bus, self._campaign, self._stored = bus, campaign, StoredRows(bus, campaign)
        self._template = Template(self.deal, validate(Playbook, campaign.playbook))
        self._offsets = list(campaign.agreements_offsets)
        self._database, self._lock = scratch_database(self, _TABLES), asyncio.Lock()

    @property
    def columns(self) -> list[str]:
        """There are more once the campaign is opened again with a wider sheet."""
        taken = {NAME, *_BEFORE_TERMS, _SATISFACTION}
        terms = [_unused(clause.id, "term", taken) for clause in self.deal.clauses]
        own = [_unused(heading, "sheet", taken) for heading in self._stored.headings]
        return [NAME, *own, *_BEFORE_TERMS, *terms, _SATISFACTION]

    @property
    def missing(self) -> int:
        """How many of the sheet's rows an opening has yet to reach."""
        return max(0, self._campaign.rows - self.summary.rows)

    @property
    def rows(self) -> Iterator[list[Value]]:
        """Each has a value for each of the `columns`."""
        return (self._values(*each) for each in self._stored)

    async def catch_up(
        self, progress: Callable[[int], object] = lambda count: None
    ) -> Iterator[list[Value]]:
        """Gives the rows that are new or changed. `progress` is told of the records read."""
        async with self._lock:
            async with self._bus.scanner() as consumer:
                await self._stored.catch_up(consumer, progress)
                await self._read_agreements(consumer, progress)
            for number, (row, link) in enumerate(self._stored.changed(), 1):
                self._count(row, self._ending(link))
                if number % _ROWS_BETWEEN_PAUSES == 0:
                    await asyncio.sleep(0)
            return (self._values(*each) for each in self._stored.take_changed())

    async def _read_agreements(
        self, consumer: AIOKafkaConsumer, progress: Callable[[int], object]
    ) -> None:
        prefix = self._campaign.negotiation("").encode()
        for number, offset in enumerate(self._offsets):
            partition = TopicPartition(self._bus.topics.agreements, number)
            async for records in read_from(consumer, partition, offset):
                for record in records:
                    if record.key and record.key.startswith(prefix):
                        self._take(record, record.key.removeprefix(prefix).decode())
                    self._offsets[number] = record.offset + 1
                progress(len(records))

    def _take(self, agreement: Incoming, key: str) -> None:
        with passed_over_if_unreadable(agreement):
            ending = json.decode(agreement.value or b"", type=_Ending)
            values = ending.opening, json.encode(ending)
            self._database.execute("INSERT OR REPLACE INTO endings VALUES (?, ?)", values)
            self._stored.mark_changed(key)

    def _ending(self, link: Link | None) -> _Ending:
        query = "SELECT ending FROM endings WHERE opening = ?"
        if link and (found := self._database.execute(query, [link.opening]).fetchone()):
            return json.decode(found[0], type=_Ending)
        return _Ending("open" if link else "not_opened")

    def _count(self, row: Row, ending: _Ending) -> None:
        """In place of what the row counted as before."""
        key, execute = row_key(row.name), self._database.execute
        if before := execute("SELECT figures FROM counted WHERE key = ?", [key]).fetchone():
            self.summary.add(json.decode(before[0], type=Figures), -1)
        figures = Figures(ending.status, ending.reason, {})
        for clause in self._numbers if ending.terms else ():
            if now := row.cells.get(f"{clause.id}.now", EMPTY).text:
                agreed = ending.terms[clause.id]
                figures.moves[clause.id] = _amount(clause, now), _amount(clause, agreed)
        self.summary.add(figures)
        execute("INSERT OR REPLACE INTO counted VALUES (?, ?)", [key, json.encode(figures)])

    def _values(self, row: Row, link: Link | None) -> list[Value]:
        ending = self._ending(link)
        terms = ending.terms
        return [
            row.name,
            *(row.cells.get(heading, EMPTY).value for heading in self._stored.headings),
            self._campaign.negotiation(row_key(row.name)),
            ending.status,
            ending.reason,
            ending.decline_reason,
            *(_term(each, terms[each.id]) if terms else None for each in self.deal.clauses),
            self._satisfaction(row, terms) if terms else None,
        ]

    def _satisfaction(self, row: Row, terms: dict[str, str]) -> Decimal:
        figure = self._template.satisfaction(row.overrides, self.party, terms)
        return Decimal(number_text(Decimal(str(figure))))


async def campaign_results(
    bus: Bus, id: str, progress: Callable[[int], object] = lambda count: None
) -> Results:
    """As they are now, whether or not some are open."""
    results = Results(bus, await campaign_named(bus, id))
    await results.catch_up(progress)
    return results


def _term(clause: Clause, text: str) -> Value:
    if clause.options:
        return text
    return date.fromisoformat(text) if is_date(clause) else Decimal(text)


def _amount(clause: Clause, text: str) -> Decimal:
    """A date counts days."""
    return Decimal(date.fromisoformat(text).toordinal() if is_date(clause) else text)


def _unused(heading: str, origin: str, taken: set[str]) -> str:
    """A sheet may have a `status` of its own, which comes back as `status (sheet)`."""
    while fold(heading) in taken:
        heading = f"{heading} ({origin})"
    taken.add(fold(heading))
    return heading
