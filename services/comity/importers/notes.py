"""How an importer says what it left out or changed."""

import warnings
from collections.abc import Callable, Iterable

from comity.report.sentences import listed
from comity_contracts.problems import quoted

OnNote = Callable[[str], object]

_LISTED_NAMES = 20


class ImportNote(UserWarning):
    """Something in an imported file has no exact counterpart in comity."""


def warn(note: str) -> None:
    warnings.warn(note, ImportNote, stacklevel=3)


def quoted_names(names: Iterable[str], most: int = _LISTED_NAMES) -> str:
    """The first few of the distinct names, for a message."""
    return listed([quoted(name) for name in dict.fromkeys(names)], most)
