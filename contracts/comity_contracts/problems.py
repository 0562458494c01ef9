"""Faults in input: each has a place, a cause, and a form that is safe to send or log."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import lru_cache
from heapq import nsmallest
from itertools import pairwise
from typing import NamedTuple, Self
from unicodedata import normalize

Path = tuple[str | int, ...]

MAX_PROBLEMS = 200
"""Checking stops here, so that a file with a million faults is refused as quickly as any other."""

_QUOTED_CHARACTERS = 80
_LIKELY_NAMES = 10


class ComityError(Exception):
    """The base of every error that comity raises on purpose."""


class Problem(NamedTuple):
    path: Path
    cause: str
    """Quotes nothing from a playbook but the ids of clauses and fields."""
    private_cause: str = ""
    """The same with the offending values, for the eyes of the playbook's owner alone."""
    source: str = ""
    """The file and line, where there is one."""

    def describe(self, *, private: bool) -> str:
        place = ".".join(printable(str(step)) for step in self.path)
        cause = self.private_cause if private and self.private_cause else self.cause
        return ": ".join(part for part in (self.source, place, cause) if part)


class BadInput(ComityError, ValueError):
    """Input that was refused, with everything that is wrong with it."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = tuple(problems[:MAX_PROBLEMS])

    @classmethod
    def at(cls, path: Path, cause: str, private_cause: str = "") -> Self:
        return cls([Problem(path, cause, private_cause)])

    def under(self, *path: str | int) -> list[Problem]:
        """The problems, as seen from a document that holds the faulty part at `path`."""
        return [problem._replace(path=path + problem.path) for problem in self.problems]

    def __str__(self) -> str:
        lines = [problem.describe(private=True) for problem in self.problems]
        if len(lines) == MAX_PROBLEMS:
            lines.append(f"checking stopped after {MAX_PROBLEMS} problems")
        return "\n".join(lines)

    @property
    def sealed(self) -> str:
        """The first few problems without a playbook's values: fit for a refusal or a log."""
        return "; ".join(problem.describe(private=False) for problem in self.problems[:10])


class Problems(list[Problem]):
    """Gathers the faults of an input, so that they can all be mended at once."""

    def add(self, path: Path, cause: str, private_cause: str = "") -> None:
        self.add_all([Problem(path, cause, private_cause)])

    def add_all(self, found: Iterable[Problem]) -> None:
        """Gives up on the input once there are too many."""
        self.extend(found)
        if len(self) >= MAX_PROBLEMS:
            raise BadInput(self)

    @contextmanager
    def caught(self, *path: str | int) -> Iterator[None]:
        """Adds those that a block raises about the part at `path`."""
        try:
            yield
        except BadInput as error:
            self.add_all(error.under(*path))

    def raise_any(self) -> None:
        if self:
            raise BadInput(self)


@contextmanager
def inside(*path: str | int) -> Iterator[None]:
    """Gives the problems that a block raises their place in the whole document."""
    try:
        yield
    except BadInput as error:
        raise BadInput(error.under(*path)) from None


def visible(text: str) -> str:
    """Users' text with its control characters spelled out, so that a terminal obeys none."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def printable(text: str) -> str:
    """Users' text, short and `visible`."""
    return visible(text[:_QUOTED_CHARACTERS] + "…" if len(text) > _QUOTED_CHARACTERS else text)


def quoted(value: object) -> str:
    return f"'{printable(str(value))}'"


def nearest_name(name: str, names: Iterable[str]) -> str:
    """The end of a message about an unknown name: what was probably meant."""
    by_lower_case = {_plain(known): known for known in names}
    typed = _plain(name)
    likely = list(by_lower_case)
    if len(likely) > _LIKELY_NAMES:
        # difflib takes up to a millisecond a name, so a rougher measure picks a few for it.
        pairs = _letter_pairs(typed)
        likely = nsmallest(
            _LIKELY_NAMES, likely, lambda known: (pairs ^ _letter_pairs(known)).bit_count()
        )
    match = get_close_matches(typed, likely, n=1, cutoff=0)
    return f"the nearest is {quoted(by_lower_case[match[0]])}" if match else "there are none"


def _plain(name: str) -> str:
    return normalize("NFKC", name[:_QUOTED_CHARACTERS]).strip().lower()


@lru_cache(maxsize=2048)
def _letter_pairs(name: str) -> int:
    """A set of bits, one for each pair of neighbouring letters."""
    return sum({1 << (ord(left) * 61 + ord(right)) % 1021 for left, right in pairwise(f" {name} ")})
