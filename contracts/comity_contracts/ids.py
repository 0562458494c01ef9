"""Finding what an id refers to, whatever its outer spaces, letter case and Unicode form."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import TypeVar
from unicodedata import category, normalize

from comity_contracts.problems import BadInput, Path, Problem, Problems, nearest_name, quoted

T = TypeVar("T")

_PLAIN_SIGNS = str.maketrans("\u2010\u2011\u2012\u2013\u2212‘’ʼ“”", "-----'''\"\"")


def fold(name: str) -> str:
    name = name.strip()
    return name.lower() if name.isascii() else normalize("NFD", normalize("NFD", name).casefold())


def as_seen(name: str) -> str:
    """The same for ids that look the same."""
    shown = name if name.isprintable() else "".join(c for c in name if category(c) != "Cf")
    return fold(" ".join(shown.translate(_PLAIN_SIGNS).split()))


def look_alikes(kind: str, names: Sequence[str], path: Path) -> Iterator[Problem]:
    """The ids that differ from an earlier one, but in nothing that a reader would see."""
    joined = "".join(names)
    if joined.isascii() and joined.isprintable() and "  " not in joined:
        return
    first_use: dict[str, str] = {}
    for index, name in enumerate(names):
        first = first_use.setdefault(as_seen(name), name)
        if fold(first) != fold(name):
            cause = (
                f"{quoted(name)} looks the same as the {kind} {quoted(first)}; ids must differ "
                "in more than invisible characters and the kind of a space, a dash or a quote"
            )
            yield Problem((*path, index), cause)


class Ids:
    """The parties of a deal, its clauses, or the options of a choice, each with its index."""

    __slots__ = ("_folded", "_spelled", "kind", "names")

    def __init__(self, kind: str, names: Sequence[str]) -> None:
        self.kind = kind
        self.names = names
        self._spelled = dict(zip(names, count()))
        folded = list(map(fold, names))
        self._folded = self._spelled if folded == names else dict(zip(folded, count()))

    def clashes(self, path: Path) -> list[Problem]:
        """The ids that are empty, or that could not be told from an earlier one."""
        if len(self._folded) == len(self.names) and "" not in self._folded:
            return []
        problems = []
        first_use: dict[str, int] = {}
        for index, name in enumerate(self.names):
            first = first_use.setdefault(fold(name), index)
            if not name.strip():
                problems.append(Problem((*path, index), f"the {self.kind}'s id is empty"))
            elif first != index:
                cause = (
                    f"{quoted(name)} repeats the {self.kind} {quoted(self.names[first])}; "
                    "ids must differ in more than spaces, letter case and Unicode form"
                )
                problems.append(Problem((*path, index), cause))
        return problems

    def find(self, name: str) -> int | None:
        index = self._spelled.get(name)
        return self._folded.get(fold(name)) if index is None else index

    def index(self, name: str, path: Path, *, sealed: bool = False) -> int:
        """`sealed` keeps the name out of a refusal, as it may be a misspelt preference."""
        index = self.find(name)
        if index is None:
            cause = f"is not a known {self.kind}"
            in_full = f"{quoted(name)} {cause}; {nearest_name(name, self.names)}"
            raise BadInput.at(path, cause, in_full) if sealed else BadInput.at(path, in_full)
        return index

    def indexed(self, by_name: Mapping[str, T], path: Path, problems: Problems) -> dict[int, T]:
        """A mapping by index instead of by id. Unknown and repeated ids go to `problems`."""
        spelled = self._spelled
        if by_name.keys() <= spelled.keys():  # the usual case, in which none can repeat
            return {spelled[name]: value for name, value in by_name.items()}
        by_index: dict[int, T] = {}
        for name, value in by_name.items():
            index = self.find(name)
            if index is None:
                cause = f"is not a known {self.kind}; {nearest_name(name, self.names)}"
                problems.add((*path, name), cause)
            elif index in by_index:
                cause = f"names the {self.kind} {quoted(self.names[index])} a second time"
                problems.add((*path, name), cause)
            else:
                by_index[index] = value
        return by_index

    def all_indexed(self, by_name: Mapping[str, T], path: Path) -> dict[int, T]:
        """The same, but it raises `BadInput`."""
        problems = Problems()
        by_index = self.indexed(by_name, path, problems)
        problems.raise_any()
        return by_index
