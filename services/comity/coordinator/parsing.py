"""Validating a command, in bounded time and memory however wrong it is.

Pydantic lists every fault, and a large record can hold a million: seconds, and a gigabyte. So a
large record is checked piece by piece, and refused at the first bad piece.
"""

from typing import Any, TypeVar

from comity.bus.records import Incoming
from comity.coordinator.refusals import Refuse
from comity_contracts.deal import Clause, Option
from comity_contracts.events import Layout
from comity_contracts.limits import MAX_CLAUSES, MAX_OPTIONS
from comity_contracts.model import VERSION, Model, Version, validate
from comity_contracts.playbook import Position
from comity_contracts.problems import BadInput

M = TypeVar("M", bound=Model)

_SMALL_BYTES = 2**16
_MOST_ENTRIES = max(MAX_CLAUSES, MAX_OPTIONS)
_DEEPEST = len(("deal", "clauses", 0, "options", 0, "bias"))
_NESTED = dict, list
_LEAST_OPTION_BYTES = len(b'{"id":"a"},')


class _Versioned(Model):
    version: Version


def parse(model: type[M], data: dict[str, Any], record: Incoming, layout: Layout) -> M:
    """Raises `BadInput` or `Refuse`. Checked pieces take their places in the record's `data`."""
    if len(record.value or b"") > _SMALL_BYTES:
        validate(_Versioned, {"version": data.get("version", VERSION)})
        _require_short_lists(data)
        _check_clauses(_part(_part(data, "deal", dict), "clauses", list), layout.max_record_bytes)
        positions = _part(_part(data, "playbook", dict), "positions", dict)
        for clause, position in positions.items():
            positions[clause] = _piece(Position, position, "playbook", "positions", clause)
    return validate(model, data)


def _require_short_lists(entries: dict[str, Any] | list[Any], *path: str | int) -> None:
    if (count := len(entries)) > _MOST_ENTRIES:
        raise BadInput.at(path, f"has {count} entries; no list may have over {_MOST_ENTRIES}")
    if len(path) < _DEEPEST:
        for step, inner in entries.items() if isinstance(entries, dict) else enumerate(entries):
            if isinstance(inner, _NESTED) and inner:
                _require_short_lists(inner, *path, step)


def _check_clauses(clauses: list[Any], limit: int) -> None:
    options_by_clause = [_part(clause, "options", list) for clause in clauses]
    if (least := _LEAST_OPTION_BYTES * sum(map(len, options_by_clause))) > limit:
        cause = f"its options take at least {least:,} bytes, and the limit is {limit:,}"
        raise Refuse("too_large", f"the deal is too large for the bus: {cause}")
    for index, options in enumerate(options_by_clause):
        path = "deal", "clauses", index
        options[:] = [_piece(Option, each, *path, "options", n) for n, each in enumerate(options)]
        clauses[index] = _piece(Clause, clauses[index], *path)


def _piece(model: type[Model], data: object, *path: str | int) -> object:
    """What is not spelled out is left for the whole to read."""
    try:
        return validate(model, data) if isinstance(data, dict) else data
    except BadInput as error:
        raise BadInput(error.under(*path)) from None


def _part(whole: object, name: str, kind: type) -> Any:
    """Empty where the shape is wrong, which validating the whole will report."""
    part = whole.get(name) if isinstance(whole, dict) else None
    return part if isinstance(part, kind) else kind()
