"""What a reader makes of a file: its data, every scalar as typed, and where each part stands."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from comity_contracts.limits import MAX_CANDIDATES, MAX_ENTRIES, MAX_PARTIES
from comity_contracts.problems import BadInput, ComityError, Path, Problem, visible

MAX_DEPTH = 32

TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"


def too_many(path: Path) -> str:
    limit = MAX_PARTIES if path in (("parties",), ("playbooks",)) else MAX_ENTRIES
    if len(path) == 2 and path[0] == "candidates":
        limit = MAX_CANDIDATES
    return f"has more entries than the limit of {limit}"


def refusal(name: str, line: int | None, cause: str, path: Path = ()) -> BadInput:
    """For a fault that leaves the rest of the file unreadable."""
    return BadInput([Problem(path, cause, source=f"{name}:{line}" if line else name)])


@contextmanager
def writing(name: str, *, is_first_try: bool = False) -> Iterator[None]:
    """A path that fails at the first try is bad input. Later, it is the disk that fails."""
    try:
        yield
    except OSError as error:
        refused = refusal(visible(name), None, f"cannot be written: {error.strerror}")
        raise refused if is_first_try else ComityError(str(refused)) from None


@dataclass(slots=True, repr=False)
class Document:
    data: object
    name: str = ""
    line_of: Callable[[Path], int] | None = None
    """The line of a path, or of as much of it as exists. Data from Python has no lines."""
    slips: list[Problem] = field(default_factory=list)
    """Faults that the data no longer shows, such as a repeated key."""

    def unwrapped(self, field: str) -> "Document":
        """What lies under `field`, if the file holds nothing else. Otherwise, itself."""
        if not (isinstance(self.data, dict) and self.data.keys() == {field} and self.line_of):
            return self
        line_of, slips = self.line_of, self.refusal([]).problems
        return Document(self.data[field], self.name, lambda path: line_of((field, *path)), [*slips])

    @contextmanager
    def located(self) -> Iterator[None]:
        """Gives the problems that are raised within their file and line, and refuses any slip."""
        try:
            yield
        except BadInput as error:
            raise self.refusal(error.problems) from None
        if self.slips:
            raise self.refusal([])

    def refusal(self, problems: Iterable[Problem]) -> BadInput:
        """The slips and `problems` together, each with its line, from the top of the file down."""
        if self.line_of is None:
            return BadInput(list(problems))
        placed = [
            each if each.source else each._replace(source=f"{self.name}:{self.line_of(each.path)}")
            for each in (*self.slips, *problems)
        ]
        return BadInput(sorted(placed, key=_line))


def _line(problem: Problem) -> int:
    """One from a file that this one names may have none."""
    line = problem.source.rpartition(":")[2]
    return int(line) if line.isdecimal() else 0
