"""Validating a command, in bounded time and memory however wrong it is.

The contracts stop at the first faulty part of a deal or playbook. What they cannot bound, such as
a million unknown fields, is ruled out here first.
"""

from typing import Any

from comity.bus.records import Incoming
from comity.coordinator.refusals import Refuse
from comity_contracts.events import Layout
from comity_contracts.limits import MAX_ENTRIES
from comity_contracts.model import M, Model, validate
from comity_contracts.problems import BadInput
from comity_contracts.versions import WIRE_VERSION, WireVersion

_SMALL_BYTES = 2**16
_DEEPEST = len(("deal", "clauses", 0, "options", 0, "bias"))
_NESTED = dict, list
_LEAST_OPTION_BYTES = len(b'{"id":"a"},')


class _Versioned(Model):
    version: WireVersion


def parse(model: type[M], data: dict[str, Any], record: Incoming, layout: Layout) -> M:
    """Raises `BadInput` or `Refuse`."""
    if len(record.value or b"") > _SMALL_BYTES:
        validate(_Versioned, {"version": data.get("version", WIRE_VERSION)})
        _require_short_lists(data)
        _require_few_options(_part(_part(data, "deal", dict), "clauses", list), layout)
    return validate(model, data)


def _require_short_lists(entries: dict[str, Any] | list[Any], *path: str | int) -> None:
    if (count := len(entries)) > MAX_ENTRIES:
        raise BadInput.at(path, f"has {count} entries; no list may have over {MAX_ENTRIES}")
    if len(path) < _DEEPEST:
        for step, inner in entries.items() if isinstance(entries, dict) else enumerate(entries):
            if isinstance(inner, _NESTED) and inner:
                _require_short_lists(inner, *path, step)


def _require_few_options(clauses: list[Any], layout: Layout) -> None:
    least = _LEAST_OPTION_BYTES * sum(len(_part(clause, "options", list)) for clause in clauses)
    if least > (limit := layout.max_record_bytes):
        cause = f"its options take at least {least:,} bytes, and the limit is {limit:,}"
        raise Refuse("too_large", f"the deal is too large for the bus: {cause}")


def _part(whole: object, name: str, kind: type) -> Any:
    """Empty where the shape is wrong, which validating the whole will report."""
    part = whole.get(name) if isinstance(whole, dict) else None
    return part if isinstance(part, kind) else kind()
