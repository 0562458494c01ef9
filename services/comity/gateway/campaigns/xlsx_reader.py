"""XLSX workbooks, a row at a time."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl.reader.excel import ExcelReader

from comity.errors import BadInput
from comity.files.document import refusal
from comity.gateway.campaigns.cells import EMPTY, NO_HEADINGS, Cell, Line, Table, find_headings
from comity.gateway.campaigns.limits import MAX_COLUMNS, MAX_UNPACKED_BYTES
from comity.gateway.campaigns.xlsx_layout import Layout
from comity_contracts.dates import date_as_text
from comity_contracts.numbers import number_text
from comity_contracts.problems import quoted

_LAST_ROW_OF_HEADINGS = 1000
_LITERALS = re.compile(r'"[^"]*"|[\\_*].')
_UNSAVED = Cell("=…", "formula")


def read_xlsx(data: bytes, file_name: str) -> Table:
    """The one visible worksheet that has the headings."""
    with _reading(file_name):
        # `zipfile` unpacks no more than the size that a part claims.
        if sum(part.file_size for part in ZipFile(BytesIO(data)).infolist()) > MAX_UNPACKED_BYTES:
            cause = f"unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MiB"
            raise refusal(file_name, None, f"{cause}; save it as CSV")
        reader = ExcelReader(BytesIO(data), read_only=True, data_only=True, keep_links=False)
        with warnings.catch_warnings(action="ignore"):  # of styles and charts that it drops
            reader.read()
        visible = [each for each in reader.wb.worksheets if each.sheet_state == "visible"]
        worksheet = _with_headings(visible, file_name)
        parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        # A program that cannot work formulas out saves a 0 for each, and asks for this.
        is_stale = b'fullCalcOnLoad="1"' in reader.archive.read(reader.parser.workbook_part_name)
        layout = Layout(reader.archive.open(parts[worksheet.title]), file_name, is_stale)
    lines = _lines(worksheet, layout.height, layout.width, layout.unsaved, file_name)
    if (headings := find_headings(lines)) is None:
        raise refusal(file_name, None, NO_HEADINGS)
    if hidden := [number for number in layout.hidden if number > headings.number]:
        cause = "is hidden, perhaps by a filter; show the rows to invite, and delete the others"
        raise refusal(f"{file_name}: row {hidden[0]}", None, cause)
    table = Table(headings, lines, merged=layout.merged)
    if len(visible) > 1:
        table.notes.append(f"Of {file_name}, only the worksheet {quoted(worksheet.title)} is read.")
    return table


def _with_headings(worksheets: list[Any], file_name: str) -> Any:
    top = _LAST_ROW_OF_HEADINGS, MAX_COLUMNS
    found = [each for each in worksheets if find_headings(_lines(each, *top, set(), file_name))]
    if len(found) > 1:
        titles = ", ".join(quoted(each.title) for each in found[:5])
        cause = f"has a column `name` in several worksheets ({titles}); hide all but one"
        raise refusal(file_name, None, cause)
    if not found:
        raise refusal(file_name, None, NO_HEADINGS)
    return found[0]


@contextmanager
def _reading(file_name: str) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except Exception:  # openpyxl lets through whatever a damaged part makes its parsers raise
        cause = "is damaged, or is not an XLSX workbook; save it again as XLSX or CSV"
        raise refusal(file_name, None, cause) from None


def _lines(
    worksheet: Any, height: int, width: int, unsaved: set[tuple[int, int]], file_name: str
) -> Iterator[Line]:
    with _reading(file_name):
        for number, row in enumerate(worksheet.iter_rows(max_row=height, max_col=width), 1):
            cells = [
                _UNSAVED if (number, column) in unsaved else _cell(each)
                for column, each in enumerate(row, 1)
            ]
            if any(cell.text for cell in cells):
                yield Line(number, cells)


def _cell(cell: Any) -> Cell:
    if (value := cell.value) is None:
        return EMPTY
    if isinstance(value, bool):
        return Cell(str(value).lower())
    if isinstance(value, int | float):
        number = Decimal(f"{value:.15g}")  # a spreadsheet's digits, so 0.1 + 0.2 is 0.3
        if "%" in _LITERALS.sub("", cell.number_format):
            return Cell(f"{number_text(100 * number)}%", "percent")
        return Cell(number_text(number), "number")
    text = Cell(str(date_as_text(value)).strip())
    return text.typed() if isinstance(value, date) else text
