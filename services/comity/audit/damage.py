"""What is wrong with a line of a log."""

import json
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from comity_contracts.problems import ComityError, Path, printable, quoted, visible

_SHOWN_CHARACTERS = 300
_ABSENT: Any = object()


@dataclass(frozen=True, slots=True)
class Damage:
    """The first line of a negotiation that cannot be trusted."""

    line: int
    negotiation: str | None
    """Unset if the line is too broken to tell."""
    cause: str
    """Quotes nothing from a playbook but ids."""
    field: str | None = None
    says: str | None = None
    should_say: str | None = None

    def __str__(self) -> str:
        whose = "" if self.negotiation is None else f"negotiation {quoted(self.negotiation)}: "
        return f"line {self.line}: {whose}{self.cause}"


class Damaged(ComityError):
    """A line does not verify. The message is fit for a service's log; `damage` may not be."""

    def __init__(self, damage: Damage, *, is_newer: bool = False) -> None:
        """One that `is_newer` may be sound, but needs a later release."""
        super().__init__(str(damage))
        self.damage, self.is_newer = damage, is_newer


def shown(value: object) -> str:
    """A value as JSON that is short, and safe in a terminal."""
    if value is _ABSENT:
        return "nothing"
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > _SHOWN_CHARACTERS:
        text = text[:_SHOWN_CHARACTERS] + "…"
    return visible(text)


def first_difference(says: Any, should_say: Any, path: Path = ()) -> tuple[str, str, str] | None:
    """The first field in which two JSON values differ, and what each holds there."""
    parts: list[tuple[str | int, Any, Any]]
    if isinstance(says, dict) and isinstance(should_say, dict):
        keys = should_say | says
        parts = [(key, says.get(key, _ABSENT), should_say.get(key, _ABSENT)) for key in keys]
    elif isinstance(says, list) and isinstance(should_say, list):
        pairs = zip_longest(says, should_say, fillvalue=_ABSENT)
        parts = [(index, one, other) for index, (one, other) in enumerate(pairs)]
    elif says == should_say:
        return None
    else:
        return ".".join(printable(str(step)) for step in path), shown(says), shown(should_say)
    differences = (first_difference(one, other, (*path, step)) for step, one, other in parts)
    return next(filter(None, differences), None)
