"""What openpyxl does not tell of a worksheet that it reads a row at a time."""

from typing import IO, Any

from defusedxml.ElementTree import iterparse
from openpyxl.utils import coordinate_to_tuple, range_boundaries

from comity.files.document import refusal
from comity.gateway.campaigns.limits import (
    MAX_COLUMNS,
    MAX_ROWS,
    MAX_TITLE_ROWS,
    TOO_MANY_COLUMNS,
    TOO_MANY_ROWS,
)

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ROW, _MERGED, _FORMULA, _VALUE = (_MAIN + tag for tag in ("row", "mergeCell", "f", "v"))
_LAST_ROW = 2**20


class Layout:
    """Rows and columns count from 1. If it `is_stale`, a formula's saved 0 is no value."""

    def __init__(self, part: IO[bytes], file_name: str, is_stale: bool) -> None:
        self.height = self.width = 1
        """Of what is filled. The size that a worksheet claims is often wrong."""
        self.hidden: list[int] = []
        self.merged: list[Any] = []
        self.unsaved: set[tuple[int, int]] = set()
        """The row and column of each formula that has no saved value."""
        self._no_values = ("", "0") if is_stale else ("",)
        number = filled = 0
        for _, element in iterparse(part):
            if element.tag == _MERGED:
                self.merged.append(range_boundaries(element.get("ref", "")))
            elif element.tag == _ROW:
                before, number = number, int(element.get("r", number + 1))
                if not before < number <= _LAST_ROW:  # openpyxl would pass over it
                    raise ValueError("the rows are out of order")
                filled += self._take(element, number)
                element.clear()
                if self.width > MAX_COLUMNS:
                    raise refusal(f"{file_name}: row {number}", None, TOO_MANY_COLUMNS)
                if filled > MAX_TITLE_ROWS + 1 + MAX_ROWS:
                    raise refusal(file_name, None, TOO_MANY_ROWS)

    def _take(self, row: Any, number: int) -> bool:
        """Whether anything is in it."""
        column = last = 0
        for cell in row:
            column = coordinate_to_tuple(place)[1] if (place := cell.get("r")) else column + 1
            if len(cell):
                last = column
            if cell.find(_FORMULA) is not None and not self._has_value(cell):
                self.unsaved.add((number, column))
        if last:
            self.height, self.width = number, max(self.width, last)
            if row.get("hidden") in ("1", "true"):
                self.hidden.append(number)
        return bool(last)

    def _has_value(self, formula: Any) -> bool:
        value = formula.findtext(_VALUE)
        is_empty_text = value == "" and formula.get("t") == "str"
        return is_empty_text or (value or "") not in self._no_values
