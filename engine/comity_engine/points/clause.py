"""A clause as a line of points 0..last, and the way between points and the deal's own values."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from comity_contracts.dates import LAST_DAY, date_text, exact_date
from comity_contracts.deal import Clause, Option
from comity_contracts.ids import Ids
from comity_contracts.limits import MAX_STEPS
from comity_contracts.numbers import exact_number, number_text
from comity_contracts.problems import BadInput, Path, Problems, quoted
from comity_engine.points.sets import half_up

Thousandths = int
Biases = Mapping[int, Mapping[int, Thousandths]]
"""By point, then party. What is missing is 0."""


@dataclass(slots=True)
class Choice:
    id: str
    last: int
    ordered: bool
    biases: Biases
    options: Ids

    def bias(self, point: int, party: int) -> Thousandths:
        by_party = self.biases.get(point)
        return by_party.get(party, 0) if by_party else 0

    def value(self, point: int) -> str:
        return self.options.names[point]

    def point(self, value: str, path: Path) -> int:
        return self.options.index(value, path, sealed=True)


@dataclass(slots=True)
class Number:
    id: str
    last: int
    decimals: int
    min_units: int
    """A unit is 10 ** -decimals."""
    step_units: int

    ordered = True

    def bias(self, point: int, party: int) -> Thousandths:
        return 0

    def value(self, point: int) -> str:
        return self._text(self.min_units + point * self.step_units)

    @property
    def step(self) -> str:
        return self._text(self.step_units)

    def _text(self, units: int) -> str:
        return number_text(Decimal(f"{units}e-{self.decimals}")) if self.decimals else str(units)

    def _ratio(self, value: str) -> tuple[int, int]:
        return exact_number(value).as_integer_ratio()

    def neighbours(self, value: str, path: Path) -> tuple[int, int]:
        """The points at or just below and at or just above a value, even off the line's ends."""
        try:
            numerator, denominator = self._ratio(value)
        except ValueError as error:
            raise BadInput.at(path, str(error), f"{quoted(value)} {error}") from None
        below, rest = divmod(
            numerator * 10**self.decimals - self.min_units * denominator,
            self.step_units * denominator,
        )
        return below, below + (rest > 0)

    def point(self, value: str, path: Path) -> int:
        below, above = self.neighbours(value, path)
        if below < 0 or above > self.last:
            cause = f"is outside the clause's range, {self.value(0)} to {self.value(self.last)}"
            raise BadInput.at(path, cause, f"{value.strip()} {cause}")
        if below != above:
            cause = "is not on the clause's grid"
            hint = f"the nearest values are {self.value(below)} and {self.value(above)}"
            raise BadInput.at(path, cause, f"{value.strip()} {cause}; {hint}")
        return below


class Date(Number):
    """A number that counts days."""

    __slots__ = ()

    def value(self, point: int) -> str:
        return date_text(min(LAST_DAY, self.min_units + point * self.step_units))

    def _ratio(self, value: str) -> tuple[int, int]:
        return exact_date(value).toordinal(), 1


PointClause = Choice | Number


def point_clause(clause: Clause, parties: Ids) -> PointClause:
    """Raises `BadInput`, with paths that start inside the clause."""
    if clause.options is None:
        return _number(clause)
    return _choice(clause, clause.options, parties)


def _choice(clause: Clause, options: list[Option], parties: Ids) -> Choice:
    ids = Ids("option", [option.id for option in options])
    problems = Problems(ids.clashes(("options",)))
    for field, value in ("min", clause.min), ("max", clause.max), ("step", clause.step):
        if value is not None:
            problems.add((field,), "belongs to a number, but this clause has options")
    biases = {}
    for point, option in enumerate(options):
        if option.bias:
            by_party = parties.indexed(option.bias, ("options", point, "bias"), problems)
            biases[point] = {party: _thousandths(bias) for party, bias in by_party.items()}
    problems.raise_any()
    return Choice(clause.id, len(options) - 1, clause.ordered, biases, ids)


@lru_cache(maxsize=4096)
def _thousandths(bias: Decimal) -> Thousandths:
    """Halves round away from zero."""
    numerator, denominator = bias.as_integer_ratio()
    size = half_up(1000 * abs(numerator), denominator)
    return -size if numerator < 0 else size


def _number(clause: Clause) -> Number:
    if clause.min is None or clause.max is None:
        raise BadInput.at((), "needs either `options`, or both `min` and `max`")
    if not clause.ordered:
        raise BadInput.at(("ordered",), "only a choice can be unordered, and this is a number")
    ends, step_size = (clause.min, clause.max), clause.step or Decimal(1)
    kind = Number if isinstance(clause.min, Decimal) else Date
    if isinstance(clause.max, Decimal) != (kind is Number):
        raise BadInput.at(("max",), f"must be a {kind.__name__.lower()}, as `min` is")
    if kind is Date and step_size != int(step_size):
        raise BadInput.at(("step",), "must be a whole number of days")
    values = [end if isinstance(end, Decimal) else Decimal(end.toordinal()) for end in ends]
    values.append(step_size)
    decimals = max(len(number_text(value).partition(".")[2]) for value in values)
    ratios = (value.as_integer_ratio() for value in values)
    low, high, step = (numerator * 10**decimals // denominator for numerator, denominator in ratios)
    last, rest = divmod(high - low, step)
    number = kind(clause.id, last, decimals, low, step)
    given = number_text(clause.max) if isinstance(clause.max, Decimal) else clause.max
    if last < 0:
        raise BadInput.at(("max",), f"{given} is below `min`, which is {number.value(0)}")
    if last > MAX_STEPS:
        raise BadInput.at((), f"has {last + 1:,} points, and the limit is 10^15; use a larger step")
    if rest:
        hint = f"the nearest values are {number.value(last)} and {number.value(last + 1)}"
        raise BadInput.at(("max",), f"{given} is not on the clause's grid; {hint}")
    return number
