"""A sheet's cells, whichever kind of file they came from."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Literal, NamedTuple

from xlsxwriter.utility import xl_col_to_name

from comity.gateway.campaigns.limits import MAX_TITLE_ROWS
from comity_contracts.dates import exact_date
from comity_contracts.ids import as_seen
from comity_contracts.numbers import as_thousands
from comity_contracts.problems import Problem

NAME = "name"
NO_HEADINGS = f"has no column with the heading `{NAME}`, which says whom each row invites"
NO_VALUE = "is a formula with no saved value; open the file in a spreadsheet, and save it again"

Value = str | Decimal | date | None

_is_plain_number = re.compile(r"-?(0|[1-9][0-9]{0,10})(\.[0-9]{0,3}[1-9])?").fullmatch


class Cell(NamedTuple):
    text: str
    kind: Literal["text", "number", "percent", "date", "formula"] = "text"
    """A `percent` is as the spreadsheet shows it, such as 5%. A `formula` has no saved value."""

    @property
    def value(self) -> Value:
        if self.kind == "number":
            return Decimal(self.text)
        return date.fromisoformat(self.text) if self.kind == "date" else self.text or None

    def typed(self) -> "Cell":
        """Text as a number or a date, if that loses nothing. `007` and `3.125` stay text."""
        if self.kind == "text" and self.text[-1:].isdigit():
            if _is_plain_number(self.text) and not as_thousands(self.text):
                return Cell(self.text, "number")
            with suppress(ValueError):
                return Cell(exact_date(self.text).isoformat(), "date")
        return self


EMPTY = Cell("")


class Line(NamedTuple):
    """A row that is not empty."""

    number: int
    """As a spreadsheet shows it."""
    cells: list[Cell]


@dataclass
class Table:
    headings: Line
    lines: Iterator[Line]
    notes: list[str] = field(default_factory=list)
    """What its owner should know of how it was read. Complete once the lines are."""
    merged: list[tuple[int, int, int, int]] = field(default_factory=list)
    """Each range's first column and row, and its last, counted from 1. Likewise."""


def find_headings(lines: Iterable[Line]) -> Line | None:
    """Passes over any title. An iterator is left at the line after the headings."""
    for line in islice(lines, MAX_TITLE_ROWS + 1):
        if any(as_seen(cell.text) == NAME for cell in line.cells):
            return line
    return None


def fault(file_name: str, row: int, column: int, cause: str, heading: str = "") -> Problem:
    """`column` counts from 0."""
    place = f"{file_name}: row {row}, column {xl_col_to_name(column)}"
    return Problem((heading,) if heading else (), cause, source=place)
