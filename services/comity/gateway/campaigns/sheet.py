"""Reading a sheet, and checking all of it before anything opens."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path

from msgspec import json

from comity.coordinator.timeouts import require_timeouts_within_bounds
from comity.errors import BadInput
from comity.files.document import refusal
from comity.files.load import load_playbook
from comity.files.read import read_bytes, too_large
from comity.gateway.campaigns.cells import Line, Table, fault
from comity.gateway.campaigns.columns import Column, read_columns
from comity.gateway.campaigns.csv_reader import read_csv
from comity.gateway.campaigns.limits import (
    MAX_COLUMNS,
    MAX_ROW_CHARACTERS,
    MAX_ROWS,
    MAX_SHEET_BYTES,
    TOO_MANY_COLUMNS,
    TOO_MANY_ROWS,
)
from comity.gateway.campaigns.row_reader import RowReader
from comity.gateway.campaigns.rows import Row, Template, row_key
from comity.gateway.campaigns.scratch import scratch_database
from comity_contracts.deal import Deal
from comity_contracts.ids import Ids
from comity_contracts.playbook import Playbook
from comity_contracts.problems import Problem, Problems, inside, quoted, visible

_DAY_S = 86_400
_DAYS_FOR_PEOPLE = {"join_timeout": 30, "round_timeout": 3}
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_TABLES = """
    CREATE TABLE lines (line BLOB);
    CREATE TABLE rows (number INTEGER PRIMARY KEY, key TEXT UNIQUE, row BLOB);
"""


class Sheet:
    """Rows that have been checked. Going through it gives them in the sheet's order."""

    def __init__(self, file_name: str, template: Template, party: str) -> None:
        self.file_name, self.template, self.party = file_name, template, party
        self.columns: list[Column] = []
        self.notes: list[str] = []
        """Sentences on what was assumed, for whoever opens the campaign."""
        self._count = 0
        self._database = scratch_database(self, _TABLES)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        for (row,) in self._database.execute("SELECT row FROM rows ORDER BY number"):
            yield json.decode(row, type=Row)

    def has(self, name: str) -> bool:
        query = "SELECT 1 FROM rows WHERE key = ?"
        return bool(self._database.execute(query, [row_key(name)]).fetchone())

    def fault(self, name: str, headings: list[str], cause: str) -> Problem:
        """In the row of that name, under the first of the `headings` that sets a value."""
        query = "SELECT number FROM rows WHERE key = ?"
        [number] = self._database.execute(query, [row_key(name)]).fetchone()
        for index, column in enumerate(self.columns):
            if column.heading in headings and column.role in ("deal", "playbook"):
                return fault(self.file_name, number, index, cause, column.heading)
        return Problem((", ".join(headings),), cause, source=f"{self.file_name}: row {number}")

    def take(self, table: Table) -> None:
        """Checks only the limits, so that a sheet past one is refused quickly."""
        for line in table.lines:
            _require_within_limits(line, self.file_name)
            self._database.execute("INSERT INTO lines VALUES (?)", [json.encode(line)])
            self._count += 1
            if self._count > MAX_ROWS:
                raise refusal(self.file_name, None, TOO_MANY_ROWS)
        if not self._count:
            raise refusal(self.file_name, None, "has no rows below its headings")

    def check(self, reader: RowReader, progress: Callable[[int, int], object]) -> Iterator[Problem]:
        for done, (stored,) in enumerate(self._database.execute("SELECT line FROM lines"), 1):
            line = json.decode(stored, type=Line)
            try:
                self._add(line.number, reader.read(line))
            except BadInput as error:
                yield from error.problems
            progress(done, self._count)

    def _add(self, number: int, row: Row) -> None:
        key, execute = row_key(row.name), self._database.execute
        if earlier := execute("SELECT number FROM rows WHERE key = ?", [key]).fetchone():
            index = [column.role for column in self.columns].index("name")
            cause = f"{quoted(row.name)} is also the name in row {earlier[0]}"
            raise BadInput([fault(self.file_name, number, index, cause, "name")])
        execute("INSERT INTO rows VALUES (?, ?, ?)", [number, key, json.encode(row)])


def read_sheet(
    data_or_path: bytes | Path,
    file_name: str,
    deal: Deal,
    party: str,
    playbook: Playbook,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Sheet:
    """A CSV or XLSX. Raises `BadInput` with each fault's row and column."""
    (usable, party), file_name = _campaign_deal(deal, party), visible(file_name)
    template = Template(usable, load_playbook(playbook, usable))
    table, sheet = _table(data_or_path, file_name), Sheet(file_name, template, party)
    _require_within_limits(table.headings, file_name)
    sheet.columns = read_columns(table.headings, deal, party, file_name)
    sheet.take(table)
    problems = Problems(_merged_cells(table, sheet))
    for problem in sheet.check(RowReader(sheet.columns, template, file_name), progress):
        problems.add_all([problem])
    problems.raise_any()
    sheet.notes = table.notes
    if usable.settings.join_timeout < _DAY_S:
        sheet.notes.append("The deal's join_timeout gives people less than a day to answer.")
    return sheet


def _campaign_deal(deal: Deal, party: str) -> tuple[Deal, str]:
    """The deal with deadlines that suit people, and the party as the deal spells it."""
    if len(deal.parties) != 2:
        cause = f"has {len(deal.parties)}, and a campaign needs two: yours, and each row's"
        raise BadInput.at(("deal", "parties"), cause)
    if deal.settings.signatures:
        cause = "cannot be true in a campaign, whose playbook binds its party with no key to sign"
        raise BadInput.at(("deal", "settings", "signatures"), cause)
    with inside("deal"):
        require_timeouts_within_bounds(deal.settings)
    party = deal.parties[Ids("party", deal.parties).index(party, ("party",))]
    unset = _DAYS_FOR_PEOPLE.keys() - deal.settings.model_fields_set
    seconds = {name: Decimal(_DAYS_FOR_PEOPLE[name] * _DAY_S) for name in unset}
    settings = deal.settings.model_copy(update=seconds)
    return deal.model_copy(update={"settings": settings}), party


def _table(source: bytes | Path, file_name: str) -> Table:
    data = source if isinstance(source, bytes) else read_bytes(source, MAX_SHEET_BYTES)[0]
    if len(data) > MAX_SHEET_BYTES:
        raise refusal(file_name, None, too_large(MAX_SHEET_BYTES))
    if not data:
        raise refusal(file_name, None, "is empty")
    if data.startswith(_OLD_EXCEL):
        cause = "is an XLS file, or has a password; save it as XLSX or CSV, without one"
        raise refusal(file_name, None, cause)
    if not data.startswith(_ZIP):
        return read_csv(data, file_name)
    from comity.gateway.campaigns.xlsx_reader import read_xlsx  # openpyxl is slow to load

    return read_xlsx(data, file_name)


def _require_within_limits(line: Line, file_name: str) -> None:
    if any(cell.text for cell in line.cells[MAX_COLUMNS:]):
        cause = TOO_MANY_COLUMNS
    elif sum(len(cell.text) for cell in line.cells) > MAX_ROW_CHARACTERS:
        cause = f"has more characters than the limit of {MAX_ROW_CHARACTERS:,}"
    else:
        del line.cells[MAX_COLUMNS:]
        return
    raise refusal(f"{file_name}: row {line.number}", None, cause)


def _merged_cells(table: Table, sheet: Sheet) -> Iterator[Problem]:
    """Only the first cell of such a range holds the value that all of them seem to have."""
    cause = "is merged with other cells; unmerge them, and fill in each"
    for left, top, right, bottom in table.merged:
        if bottom >= table.headings.number:
            for index, column in enumerate(sheet.columns[left - 1 : right], left - 1):
                if column.role not in ("private", "unnamed"):
                    yield fault(sheet.file_name, top, index, cause, column.heading)
                    break
