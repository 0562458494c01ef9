"""CSV files, as spreadsheets save them in any country."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO, TextIOWrapper

from comity.errors import BadInput
from comity.files.document import refusal
from comity.gateway.campaigns.cells import NO_HEADINGS, Cell, Line, Table, find_headings

_DELIMITERS = ",;\t|"
_names_delimiter = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE).fullmatch


def read_csv(data: bytes, file_name: str) -> Table:
    try:
        data.decode(encoding := json.detect_encoding(data))
    except UnicodeDecodeError as error:
        cause = "is not UTF-8 text; save the file as CSV UTF-8, or as XLSX"
        raise refusal(file_name, data.count(b"\n", 0, error.start) + 1, cause) from None
    # Titles and decimal commas mislead `csv.Sniffer`. The right delimiter gives the most headings.
    tables = []
    for delimiter in _DELIMITERS:
        lines = _lines(TextIOWrapper(BytesIO(data), encoding, newline=""), delimiter, file_name)
        with suppress(BadInput):
            if headings := find_headings(lines):
                tables.append(Table(headings, lines))
    if not tables:
        raise refusal(file_name, None, NO_HEADINGS)
    return max(tables, key=lambda each: len(each.headings.cells))


def _lines(file: TextIOWrapper, delimiter: str, file_name: str) -> Iterator[Line]:
    if named := _names_delimiter(file.readline()):  # a spreadsheet does not show that line
        delimiter = named[1]
    else:
        file.seek(0)
    number = 0
    try:
        rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        for number, texts in enumerate(rows, 1):
            if "".join(texts).strip():
                yield Line(number, [Cell(text.strip()) for text in texts])
    except (csv.Error, ValueError) as error:
        cause = f"has a stray quotation mark, or a cell that is too long ({error})"
        raise refusal(f"{file_name}: row {number + 1}", None, cause) from None
