"""A template's parameters as numbers and dates, and the blanks that they fill in its texts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from comity.files.load import load_deal
from comity.importers.dealroom.shapes import EVERY_CLAUSE, Parameter
from comity.importers.dealroom.wording import Texts
from comity.importers.notes import OnNote, quoted_names
from comity_contracts.deal import Clause
from comity_contracts.ids import Ids, fold
from comity_contracts.limits import MAX_CLAUSES
from comity_contracts.problems import BadInput, Path, Problems, quoted

_RANGE = re.compile(r"(?P<min>[^/]+?)\.\.(?P<max>[^/]+)(?:/(?P<step>[^/]+))?")
_BLANK = re.compile(r"\[([^\[\]\n]+)\]|\{([^{}]+)\}")
"""Dealroom's `[token]`, or what comity would read as `{id}`."""


@dataclass(slots=True)
class NumberClause:
    parameter: Parameter
    id: str
    ends: dict[str, Decimal | str]
    """`min`, `max` and perhaps `step`."""

    def as_clause(self, wording: Texts) -> dict[str, Any]:
        texts = wording.of(label=self.parameter.label, description=self.parameter.hint)
        return {"id": self.id, **texts, **self.ends}


def read_numbers(
    parameters: Sequence[Parameter], ranges: Mapping[str, str], clause_ids: Sequence[str]
) -> list[NumberClause]:
    """A clause for each parameter that is given a range. Raises `BadInput`."""
    problems = Problems()
    ids = Ids("parameter", [parameter.id for parameter in parameters])
    taken = set(map(fold, clause_ids))
    numbers = []
    for index, text in sorted(ids.indexed(ranges, ("ranges",), problems).items()):
        parameter = parameters[index]
        id = re.sub("[{}]", "", parameter.id).strip()
        while fold(id) in taken:  # Dealroom often names a parameter after its clause
            id += "-value"
        taken.add(fold(id))
        with problems.caught():
            numbers.append(NumberClause(parameter, id, _ends(parameter, text)))
    problems.raise_any()
    return numbers


def _ends(parameter: Parameter, text: str) -> dict[str, Decimal | str]:
    path = "ranges", parameter.id
    if parameter.type in ("choice", "multiSelect"):
        raise BadInput.at(path, f"is of the type {quoted(parameter.type)}, which has no range")
    if not (match := _RANGE.fullmatch(text)):
        examples = "1..12, 40..60/0.01 or 2027-03-01..2027-09-01"
        raise BadInput.at(path, f"{quoted(text)} is not a range; write it like {examples}")
    clause = _checked(match.groupdict(), path)
    # Dealroom's own templates give the type `text` to some numbers.
    if parameter.type != "text" and isinstance(clause.min, date) != (parameter.type == "date"):
        kind = "dates" if parameter.type == "date" else "numbers"
        raise BadInput.at(path, f"is of the type {quoted(parameter.type)}, so give two {kind}")
    ends = {"min": clause.min, "max": clause.max, "step": clause.step}
    return {
        field: end.isoformat() if isinstance(end, date) else end
        for field, end in ends.items()
        if end is not None
    }


def _checked(ends: dict[str, Any], path: Path) -> Clause:
    """In a deal of its own, so that a fault is placed at the range and not in the template."""
    try:
        return load_deal({"parties": ["a", "b"], "clauses": [{"id": "range", **ends}]}).clauses[0]
    except BadInput as error:
        placed = [each._replace(path=(*path, *each.path[2:])) for each in error.problems]
        raise BadInput(placed) from None


def mark_blanks(
    clauses: Sequence[dict[str, Any]],
    parameters: Sequence[Parameter],
    numbers: Sequence[NumberClause],
    note: OnNote,
) -> None:
    """Rewrites the options' texts, so that `{id}` stands just where a number's token stood."""
    ids = Ids("clause", [clause["id"] for clause in clauses])
    by_parameter = {number.parameter.id: number.id for number in numbers}
    places: dict[tuple[str, str], int] = {}
    for place, parameter in enumerate(parameters):
        places.setdefault((parameter.scope.strip(), fold(parameter.token)), place)
    filled: dict[str, list[str]] = {number.id: [] for number in numbers}
    unfilled: list[str] = []
    bracketed: list[str] = []

    def number_for(token: str, clause: str) -> str | None:
        """As in Dealroom, a token belongs to the first parameter whose scope has the clause."""
        keys = (clause, fold(token)), (EVERY_CLAUSE, fold(token))
        found = [places[key] for key in keys if key in places]
        return by_parameter.get(parameters[min(found)].id) if found else None

    def marked(blank: re.Match[str], clause: str) -> str:
        token, in_braces = blank.groups()
        if in_braces is not None and ids.find(in_braces) is not None:
            bracketed.append(blank[0])
            return f"[{in_braces}]"
        if token is not None and (number := number_for(token, clause)):
            filled[number].append(clause)
            return f"{{{number}}}"
        if token is not None:
            unfilled.append(blank[0])
        return f"{blank[0][0]}{rewritten(blank[0][1:-1], clause)}{blank[0][-1]}"

    def rewritten(text: str, clause: str) -> str:
        return _BLANK.sub(lambda blank: marked(blank, clause), text)

    for clause in clauses:
        for option in clause.get("options", ()):
            if "text" in option:
                option["text"] = rewritten(option["text"], clause["id"])
    for number in numbers:
        token, where = quoted(f"[{number.parameter.token}]"), filled[number.id]
        if where:
            note(f"the clause {quoted(number.id)} fills {token} in {quoted_names(where)}")
        else:
            note(f"no text has {token}, so write {quoted(f'{{{number.id}}}')} where it belongs")
    if bracketed:
        cause = "as comity would fill in that clause's term"
        note(f"written in square brackets, {cause}: {quoted_names(bracketed)}")
    if unfilled:
        note(f"these blanks in the texts stay unfilled: {quoted_names(unfilled, MAX_CLAUSES)}")
