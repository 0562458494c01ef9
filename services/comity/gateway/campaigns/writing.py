"""Results and links as files, in which no text can run as a formula."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from io import StringIO
from typing import IO, Any

from xlsxwriter import Workbook

from comity.gateway.campaigns.cells import Value
from comity.gateway.campaigns.results import Results

FORMATS = "csv", "xlsx"

# Where a spreadsheet splits at semicolons, a cell also starts after each of those.
_BEFORE_A_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]{0,100}[=+\-@])|(?<=[\t\n])(?==)')
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e]|\r(?!\n)")
_SPREADSHEET_DIGITS = 15
_FIRST_SPREADSHEET_DAY = date(1900, 3, 1)


def write_results(
    results: Results, format: str, file: IO[bytes], progress: Callable[[], object] = lambda: None
) -> None:
    """`format` is one of `FORMATS`. `progress` is told of each row."""

    def rows() -> Iterator[list[Value]]:
        for row in results.rows:
            yield row
            progress()

    if format == "xlsx":
        _write_xlsx(results, rows(), file)
    else:
        file.write(csv_line(results.columns))
        file.writelines(map(csv_line, rows()))


def csv_line(values: Sequence[Value]) -> bytes:
    """In UTF-8. Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    csv.writer(line := StringIO()).writerow(map(_csv_text, values))
    return line.getvalue().removesuffix("\r\n").encode() + b"\n"


def _csv_text(value: Value) -> str:
    if isinstance(value, str):
        return _BEFORE_A_FORMULA.sub("'", _CONTROL_CHARACTERS.sub("\ufffd", value))
    return f"{value:f}" if isinstance(value, Decimal) else str(value or "")


def _write_xlsx(results: Results, rows: Iterable[list[Value]], file: IO[bytes]) -> None:
    with Workbook(file, {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet, bold = book.add_worksheet("Results"), book.add_format({"bold": True})
        sheet.set_row(0, None, bold)
        for column, heading in enumerate(results.columns):
            sheet.set_column(column, column, max(12, len(heading) + 4) if column else 32)
            _write_text(sheet, 0, column, heading)
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, results.summary.rows, len(results.columns) - 1)
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row):
                if isinstance(value, Decimal) and _fits_a_spreadsheet(value):
                    sheet.write_number(number, column, value)
                elif isinstance(value, date) and value >= _FIRST_SPREADSHEET_DAY:
                    sheet.write_datetime(number, column, value)
                elif value is not None:
                    _write_text(sheet, number, column, str(value))
        summary = book.add_worksheet("Summary")
        for number, line in enumerate(str(results.summary).splitlines()):
            _write_text(summary, number, 0, line)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    """XlsxWriter takes text between `<r>` and `</r>` for its own XML, and would not escape it."""
    sheet.write_string(row, column, f"{text} " if text.endswith("</r>") else text)


def _fits_a_spreadsheet(number: Decimal) -> bool:
    return len(number.as_tuple().digits) <= _SPREADSHEET_DIGITS
