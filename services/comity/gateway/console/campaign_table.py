"""A campaign's results as a table to search, sort and page through. The rows wait on disk."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import islice
from threading import Lock
from typing import Annotated, Literal

from fastapi import Query
from msgspec import json

from comity.errors import BadInput
from comity.gateway.campaigns.cells import Value
from comity.gateway.campaigns.scratch import scratch_database
from comity.report.wording import Wording
from comity_contracts.deal import Clause, Deal
from comity_engine import point_deal

PAGE_ROWS = 50
_SHOWN_TERMS = 4
_ROWS_AT_ONCE = 500
_TABLES = """
    CREATE TABLE rows (number INTEGER PRIMARY KEY, name TEXT UNIQUE, status TEXT, words TEXT,
        sort_keys TEXT, cells BLOB);
    CREATE INDEX rows_by_status ON rows (status);
"""


@dataclass(slots=True)
class Asked:
    search: Annotated[str, Query(max_length=200)] = ""
    status: Literal["agreed", "no_deal", "open", "not_opened"] | None = None
    sort: Annotated[int | None, Query(ge=0)] = None
    """A column's index. Without it, rows are in the sheet's order."""
    order: Literal["ascending", "descending"] = "ascending"
    page: Annotated[int, Query(ge=1)] = 1


@dataclass(slots=True)
class Column:
    index: int
    label: str
    is_number: bool = False
    now: int | None = None
    """For a term, the index of the column that has today's."""


@dataclass(slots=True, repr=False)
class TableRow:
    number: int
    name: str
    negotiation: str
    status: str
    reason: str
    decline_reason: str
    cells: list[str]


@dataclass(slots=True, repr=False)
class Found:
    rows: list[TableRow]
    columns: list[Column]
    """Those to show after the name and the status."""
    counts: Counter[str]
    """By status, of all that match the search."""
    total: int
    page: int

    @property
    def first(self) -> int:
        return (self.page - 1) * PAGE_ROWS + 1

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1


class CampaignTable:
    """`headings` are those of `Results`. Any thread may use it."""

    def __init__(self, deal: Deal, headings: Sequence[str]) -> None:
        self.headings, self._lock = headings, Lock()
        self._database = scratch_database(self, _TABLES)
        self.labels = {clause.id: clause.label or clause.id for clause in deal.clauses}
        self._at = at = {heading: index for index, heading in enumerate(headings)}
        self.name, self.status = Column(at["name"], "Name"), Column(at["status"], "Status")
        self._satisfaction = Column(at["satisfaction"], "Your satisfaction", is_number=True)
        clauses = dict(enumerate(deal.clauses, at["satisfaction"] - len(deal.clauses)))
        self._terms = [_term_column(index, clause, at) for index, clause in clauses.items()]
        self._wordings = dict(
            zip(clauses, map(Wording, deal.clauses, point_deal(deal).clauses), strict=True)
        )
        self._wordings_of_now = {
            term.now: self._wordings[term.index] for term in self._terms if term.now is not None
        }
        own = [Column(index, headings[index]) for index in range(1, at["negotiation"])]
        self.sortable = [self.name, self.status, *self._terms, self._satisfaction, *own]

    def put(self, rows: Iterable[list[Value]]) -> None:
        """A row that is there already keeps its place."""
        upsert = """INSERT INTO rows VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            (status, words, sort_keys, cells)
            = (excluded.status, excluded.words, excluded.sort_keys, excluded.cells)"""
        stored = map(self._stored, rows)
        while some := list(islice(stored, _ROWS_AT_ONCE)):
            with self._lock:
                self._database.executemany(upsert, some)

    def find(self, asked: Asked) -> Found:
        """Each word of the search must occur in some cell. Empty cells sort last."""
        words = asked.search.casefold().split()
        matches = " AND ".join(["instr(words, ?)"] * len(words)) or "1"
        key = "number" if asked.sort is None else f"json_extract(sort_keys, '$[{asked.sort:d}]')"
        direction = "DESC" if asked.order == "descending" else "ASC"
        with self._lock:
            query = f"SELECT status, count(*) FROM rows WHERE {matches} GROUP BY status"
            counts = Counter(dict(self._database.execute(query, words)))
            total = counts[asked.status] if asked.status else counts.total()
            page = min(asked.page, max(total - 1, 0) // PAGE_ROWS + 1)
            query = f"""SELECT number, cells FROM rows WHERE number IN (SELECT number FROM rows
                WHERE {matches} AND status = coalesce(?, status)
                ORDER BY {key} {direction} NULLS LAST, number LIMIT {PAGE_ROWS} OFFSET ?)
                ORDER BY {key} {direction} NULLS LAST, number"""
            values = [*words, asked.status, (page - 1) * PAGE_ROWS]
            rows = [self._row(*each) for each in self._database.execute(query, values)]
        columns = [*self._terms[:_SHOWN_TERMS], self._satisfaction]
        columns += [c for c in self.sortable[2:] if c.index == asked.sort and c not in columns]
        return Found(rows, columns, counts, total, page)

    def _stored(self, values: list[Value]) -> tuple[Value, Value, str, str, bytes]:
        cells = list(map(self._text, range(len(values)), values))
        # Any short word or figure occurs in some negotiation's id, which ends in a digest.
        at = self._at["negotiation"]
        words = " ".join([*cells[:at], *cells[at + 1 :]]).casefold()
        sort_keys = json.encode(list(map(_sort_key, values))).decode()
        name, status = values[self.name.index], values[self.status.index]
        return name, status, words, sort_keys, json.encode(cells)

    def _text(self, index: int, value: Value) -> str:
        if value is None:
            return ""
        if index == self._satisfaction.index:
            return f"{value:.1f}"
        text = f"{value:f}" if isinstance(value, Decimal) else str(value)
        if wording := self._wordings.get(index):
            return wording.text(wording.line.point(text, ()))
        if wording := self._wordings_of_now.get(index):
            with suppress(BadInput):  # today's term need not be one that the deal allows
                return wording.text(wording.line.point(text, ()))
        return text

    def _row(self, number: int, stored: bytes) -> TableRow:
        cells = json.decode(stored, type=list[str])
        names = "name", "negotiation", "status", "reason", "decline_reason"
        name, negotiation, status, reason, said = (cells[self._at[each]] for each in names)
        return TableRow(number, name, negotiation, status, reason, said, cells)


def _term_column(index: int, clause: Clause, at: Mapping[str, int]) -> Column:
    label = clause.label or clause.id
    with_unit = f"{label} ({clause.unit})" if clause.unit else label
    return Column(index, with_unit, not clause.options, at.get(f"{clause.id}.now"))


def _sort_key(value: Value) -> float | str | None:
    """A sheet's own figures come as text, and must not sort as text."""
    if value is None or value == "":
        return None
    if isinstance(value, date):
        return value.isoformat()
    try:
        return float(value)
    except ValueError:
        return str(value).casefold()
