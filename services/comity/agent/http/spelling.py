"""A gateway refuses a number such as 3.500, as a person may have meant thousands. No agent does."""

from collections.abc import Collection
from typing import Any

from comity_contracts.events import DraftEvent, InboxEvent, Invitation, QueryEvent
from comity_contracts.ids import fold
from comity_contracts.numbers import as_thousands


def unambiguous(event: InboxEvent, fields: dict[str, Any]) -> dict[str, Any]:
    """A reply's fields, with a fourth decimal on each such number. Options' ids stay the same."""
    if isinstance(event, QueryEvent) and "offers" in fields:
        numbers = {fold(ask.clause) for ask in event.asks if ask.kind == "number"}
        return fields | {"offers": _by_clause(fields["offers"], numbers)}
    if isinstance(event, Invitation | DraftEvent) and "playbook" in fields:
        numbers = {fold(clause.id) for clause in event.deal.clauses if not clause.options}
        positions = _by_clause(fields["playbook"]["positions"], numbers)
        return fields | {"playbook": fields["playbook"] | {"positions": positions}}
    return fields


def _by_clause(values: dict[str, Any], numbers: Collection[str]) -> dict[str, Any]:
    return {id: _padded(each) if fold(id) in numbers else each for id, each in values.items()}


def _padded(value: object) -> object:
    if isinstance(value, dict):
        return {name: _padded(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_padded, value))
    text = str(value)
    return f"{text.strip()}0" if as_thousands(text) else value
