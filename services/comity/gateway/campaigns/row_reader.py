"""From the cells of a line to a checked row."""

import re
import unicodedata
from decimal import Decimal

from comity.errors import BadInput
from comity.files.ambiguity import require_clear_playbook
from comity.gateway.campaigns.cells import EMPTY, NAME, NO_VALUE, Cell, Line, fault
from comity.gateway.campaigns.columns import Column, is_date
from comity.gateway.campaigns.rows import Overrides, Row, Template
from comity.gateway.campaigns.spellings import date_in, number_in
from comity_contracts.deal import Clause
from comity_contracts.ids import as_seen
from comity_contracts.limits import MAX_GUEST_NAME_CHARACTERS
from comity_contracts.names import GUEST, is_player_name
from comity_contracts.numbers import as_thousands, number_text
from comity_contracts.playbook import Playbook, Position
from comity_contracts.problems import Problem, Problems, quoted

_ERROR_CODES = {"#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A"}
_TOTALS = {"total", "totals", "grand total", "subtotal", "sum"}
_NO_HEADING = "is past the last heading; add one, or put quotes around a cell that has a comma"
_ONE_CELL = "holds the whole row; separate its cells as the headings are separated"
_range = re.compile(r"\[([^,;]+)[,;]([^,;]+)\]|(.+?)(?: to | - |–|\.\.)(.+)").fullmatch


class RowReader:
    def __init__(self, columns: list[Column], template: Template, file_name: str) -> None:
        self._columns, self._template, self._file_name = columns, template, file_name

    def read(self, line: Line) -> Row:
        """Raises `BadInput` with the fault of each cell, or else with those of the whole row."""
        row, problems = Row("", {}, Overrides()), Problems()
        if len(line.cells) > (width := len(self._columns)):
            raise BadInput([fault(self._file_name, line.number, width, _NO_HEADING)])
        if len(line.cells) == 1 < width and re.search(r"[,;\t|]", line.cells[0].text):
            raise BadInput([fault(self._file_name, line.number, 0, _ONE_CELL)])
        for index, column in enumerate(self._columns):
            cell = line.cells[index] if index < len(line.cells) else EMPTY
            try:
                self._take(row, column, cell)
            except ValueError as error:
                cause = f"{quoted(cell.text)} {error}" if cell.text else str(error)
                problems.append(fault(self._file_name, line.number, index, cause, column.heading))
        problems.raise_any()
        try:
            self._template.check(row.overrides)
        except BadInput as error:
            raise BadInput([self._placed(each, row, line) for each in error.problems]) from None
        return row

    def _take(self, row: Row, column: Column, cell: Cell) -> None:
        if column.role in ("private", "unnamed"):
            if cell.text or column.role == "private":
                row.cells[column.heading] = cell.typed()
        elif cell.kind == "formula":
            raise ValueError(NO_VALUE)
        elif cell.text in _ERROR_CODES:
            raise ValueError("is the error of a formula")
        elif column.role == "name":
            row.name = _name(cell.text)
        elif not cell.text:
            row.cells[column.heading] = EMPTY
        else:
            value = self._value(column, cell)
            row.cells[column.heading] = value if isinstance(value, Cell) else cell
            _override(row.overrides, column, value.text if isinstance(value, Cell) else value)

    def _value(self, column: Column, cell: Cell) -> Cell | list[str] | dict[str, str]:
        clause, field = column.clause, column.field
        if clause is None or field in ("firmness", "priority"):
            return _number(number_in(cell, None if clause else "%"))
        if field == "acceptable":
            return [_option_id(entry, clause) for entry in _entries(cell.text, clause)]
        if field == "scores":
            scores = [entry.rpartition(":") for entry in _entries(cell.text, clause)]
            if not all(option for option, _, _ in scores):
                raise ValueError("is not a list of scores; write it like basic: 40, premium: 100")
            return {
                _option_id(option.strip(), clause): score.strip() for option, _, score in scores
            }
        if clause.options:
            return Cell(cell.text if field == "now" else _option_id(cell.text, clause))
        if field == "prefer" and (ends := _range(cell.text)):
            return [self._point(Cell(end.strip()), clause).text for end in ends.groups() if end]
        return self._point(cell, clause)

    def _point(self, cell: Cell, clause: Clause) -> Cell:
        if is_date(clause):
            return Cell(date_in(cell.text).isoformat(), "date")
        return _number(number_in(cell, clause.unit, has_thousandths=self._is_clear(cell, clause)))

    def _is_clear(self, cell: Cell, clause: Clause) -> bool:
        """Whether a `3.125` has the digits of the clause's step, and cannot be 3125."""
        if not (as_thousands(cell.text) and clause.step and 100 * clause.step % 1):
            return False
        try:
            trial = Playbook(positions={clause.id: Position(prefer=cell.text)})
            require_clear_playbook(self._template.deal, trial)
        except BadInput:
            return False
        return True

    def _placed(self, problem: Problem, row: Row, line: Line) -> Problem:
        """At the cell that holds the faulty value, or else at the one that clashes with it."""
        path, role = problem.path, "deal" if problem.path[:1] == ("clauses",) else "playbook"
        if role == "deal" and len(path) > 1:
            path = ("clauses", self._template.deal.clauses[int(path[1])].id, *path[2:])
        in_a_clause = path[1:] if path[:1] in (("clauses",), ("positions",)) else (None, *path)
        clause, field = (*in_a_clause, None, None)[:2]

        def likeness(column: Column) -> tuple[bool, bool, bool]:
            id = column.clause.id if column.clause else None
            return id == clause, column.role == role, column.field == field

        filled = row.filled_cells()
        changing = [
            c for c in self._columns if c.role in ("deal", "playbook") and c.heading in filled
        ]
        column = max(changing, key=likeness)
        cause = problem.private_cause or problem.cause
        if not all(likeness(column)):
            cause = f"does not fit the {role}: {Problem(path, cause).describe(private=True)}"
        index = self._columns.index(column)
        return fault(self._file_name, line.number, index, cause, column.heading)


def _name(text: str) -> str:
    shown = "".join(each for each in text if unicodedata.category(each) != "Cf")
    name = unicodedata.normalize("NFC", " ".join(shown.split()))
    if not any(map(str.isalnum, name)):
        raise ValueError(f"{'has no letter or digit' if name else 'is empty'}; give the row a name")
    if as_seen(name) == NAME:
        raise ValueError("repeats the headings; delete that row")
    if as_seen(name).rstrip(":") in _TOTALS:
        raise ValueError("looks like a row of totals; delete it, or write the name in full")
    if not is_player_name(GUEST + name):
        raise ValueError(f"must be up to {MAX_GUEST_NAME_CHARACTERS} printable characters")
    return name


def _number(number: Decimal) -> Cell:
    return Cell(number_text(number), "number")


def _options_named(text: str, clause: Clause) -> list[str]:
    """The ids of the options that have this id, or else this label."""
    options, seen = clause.options or (), as_seen(text)
    by_id = [each.id for each in options if as_seen(each.id) == seen]
    return by_id or [each.id for each in options if each.label and as_seen(each.label) == seen]


def _option_id(text: str, clause: Clause) -> str:
    """Text that names no single option is left for the playbook's check to refuse."""
    named = _options_named(text, clause)
    return named[0] if len(named) == 1 else text


def _entries(text: str, clause: Clause) -> list[str]:
    if _options_named(text, clause):
        return [text]
    entries = re.split(r"[;|\n]" if re.search(r"[;|\n]", text) else ",", text.strip("[]{}"))
    return [entry.strip() for entry in entries if entry.strip()]


def _override(overrides: Overrides, column: Column, value: object) -> None:
    if column.clause is None:
        overrides.walk_away = str(value)
    elif column.role != "now":
        by_clause = overrides.clauses if column.role == "deal" else overrides.positions
        by_clause.setdefault(column.clause.id, {})[column.field] = value
