"""How an importer says what it left out or changed."""

import warnings
from collections.abc import Callable, Iterable

from comity_contracts.problems import quoted

Note = Callable[[str], object]

_LISTED_NAMES = 20


class ImportNote(UserWarning):
    """Something in an imported file has no exact counterpart in comity."""


def warn(note: str) -> None:
    warnings.warn(note, ImportNote, stacklevel=3)


def listed(names: Iterable[str]) -> str:
    """The first few of the distinct names, for a message."""
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - _LISTED_NAMES
    shown = ", ".join(map(quoted, distinct[:_LISTED_NAMES]))
    return f"{shown} and {rest:,} more" if rest > 0 else shown
