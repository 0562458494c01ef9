"""CP-SAT, for whole numbers of any size.

The solver works in 64 bits. It is first given an inequality with larger figures in a rounded form
that admits a little more. Every answer is checked in exact arithmetic, and an inequality that it
breaks is then spelled out in full, a few digits at a time. So the answers are exact, both ways.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from math import gcd
from typing import NamedTuple

from comity_engine.points.conditions import Sum
from comity_engine.points.sets import round_up
from comity_engine.search import cp_sat
from comity_engine.search.cp_sat import Values
from comity_engine.search.work import AGAIN, Effort, Exhausted, NeedsTime

SOLVER_WORK = 8.0
"""In the solver's deterministic time, which counts steps and is meant to resemble seconds."""

_LARGEST = 2**60
_ROUNDED = 2**46
_LONG, _DIGIT = 2**16, 2**8
_WAYS = "cut_level: 0", "cut_level: 1", "search_branching: PSEUDO_COST_SEARCH"
"""One often settles at once what another never would, so they take ever longer turns."""
_FIRST_TURN, _LONGER = 0.25, 1.3


def term(variable: int, times: int = 1, plus: int = 0) -> Sum:
    return Sum(((variable, times),), plus)


def constant(number: int) -> Sum:
    return Sum((), number)


def minus(first: Sum, second: Sum) -> Sum:
    return Sum.of_all([first, second.times(-1)])


@dataclass(slots=True)
class Allowed:
    """The work that is left, for all the models of one search together."""

    work: float

    @classmethod
    def with_effort(cls, effort: Effort) -> "Allowed":
        if effort == "quick":
            raise NeedsTime
        return cls(SOLVER_WORK * (AGAIN if effort == "again" else 1))


class _Inequality(NamedTuple):
    not_negative: Sum
    when: int | None


class Solver:
    def __init__(self, allowed: Allowed) -> None:
        self.latest: Values | None = None
        """The last values that were found to meet everything, even if work then ran out."""
        self._allowed = allowed
        self._bounds: list[tuple[int, int]] = []
        self._constraints: list[str] = []
        self._rounded: list[_Inequality] = []
        self._is_too_large = False
        self._first_way = 0

    def variable(self, low: int, high: int) -> int:
        self._bounds.append((low, high))
        self._is_too_large |= max(-low, high) > _LARGEST
        return len(self._bounds) - 1

    def number(self, low: int, high: int) -> Sum:
        """A long range is split into digits, as the solver may narrow one a step at a time."""
        span, place = high - low, 1
        digits: list[tuple[int, int]] = []
        while span // place > (_DIGIT if digits else _LONG):
            digits.append((self.variable(0, _DIGIT - 1), place))
            place *= _DIGIT
        number = Sum((*digits, (self.variable(0, span // place), place)), low)
        self.require(minus(constant(high), number))
        return number

    def bounds(self, sum: Sum) -> tuple[int, int]:
        low = high = sum.constant
        for variable, times in sum.terms:
            assert isinstance(variable, int)
            least, most = self._bounds[variable][:: 1 if times > 0 else -1]
            low, high = low + times * least, high + times * most
        return low, high

    def one_of(self, how_many: int) -> list[int]:
        """So many new variables, of which one is 1 and the rest are 0."""
        variables = [self.variable(0, 1) for _ in range(how_many)]
        self._add(cp_sat.exactly_one(variables))
        return variables

    def require_any(self, variables: Iterable[int], when: int | None) -> None:
        self._add(cp_sat.any_of(variables), when)

    def product(self, left: Sum, right: Sum) -> int:
        self._first_way = _WAYS.index("cut_level: 1")  # only cuts bound a product well
        factors = [self._equal_to(left), self._equal_to(right)]
        corners = [a * b for a in self._bounds[factors[0]] for b in self._bounds[factors[1]]]
        product = self.variable(min(corners), max(corners))
        self._add(cp_sat.product(product, *factors))
        return product

    def require(self, not_negative: Sum, when: int | None = None) -> None:
        """Always, or `when` a variable is 1."""
        if self.bounds(not_negative)[0] >= 0:
            return
        reduced = _reduced(not_negative)
        if (size := self._size(reduced)) > _LARGEST:
            self._rounded.append(_Inequality(reduced, when))
            # The variable with the widest range would magnify its rounding most, so it gets none.
            _, widest = max(reduced.terms, key=lambda each: self._size(Sum(((each[0], 1),), 0)))
            factor = abs(widest) * _ROUNDED // size
            divisor = abs(widest) if factor else size // _ROUNDED
            whole, rest = _divided(reduced.times(factor or 1), divisor)
            reduced = Sum(whole.terms, whole.constant + self.bounds(rest)[1] // divisor)
        self._add_linear(reduced, when)

    def ceiling(self, numerator: Sum, divisor: int) -> Sum:
        """A sum that can be the fraction rounded up, and cannot be less."""
        whole, rest = _divided(numerator, divisor)
        low, high = (round_up(end, divisor) for end in self.bounds(rest))
        if low == high:
            return Sum(whole.terms, whole.constant + low)
        carry = self.number(low, high)
        self.require(minus(carry.times(divisor), rest))
        return Sum.of_all([whole, carry])

    def maximum(self, sum: Sum) -> int | None:
        """It holds from then on. `None` if nothing meets the model. Raises `Exhausted`."""
        guide = _reduced(sum)
        if is_rounded := (size := self._size(guide)) > _LARGEST:
            guide = _divided(guide, size // _ROUNDED)[0]
        if self._solve(guide) is None:
            return None
        while True:
            most = sum.numerator(self.latest or ())
            self.require(minus(sum, constant(most)))
            if not is_rounded:
                return most
            is_higher = self.variable(0, 1)
            self.require(minus(sum, constant(most + 1)), is_higher)
            if not self.allows(is_higher, guide):
                return most

    def allows(self, variable: int, guide: Sum) -> bool:
        """Whether a variable can be 1. From then on it is 0. Raises `Exhausted`.

        With no objective to `guide` it, the solver rules far less out.
        """
        self._bounds[variable] = 1, 1
        values = self._solve(guide)
        self._bounds[variable] = 0, 0
        return values is not None

    def _solve(self, objective: Sum) -> Values | None:
        best, work = None, _FIRST_TURN
        for turn in count(self._first_way):
            way = f"{_WAYS[turn % len(_WAYS)]} random_seed: {turn}"
            while True:
                values, is_settled = self._run(objective, best, way, work)
                if values is None or not self._tighten(values):
                    break
            if values is not None:
                best = self.latest = values
            if is_settled:
                break
            work *= _LONGER
        return best

    def _tighten(self, values: Values) -> bool:
        """Spells out the inequalities that the values break, and tells whether there were any."""
        broken = [
            each
            for each in self._rounded
            if (each.when is None or values[each.when]) and each.not_negative.numerator(values) < 0
        ]
        for each in broken:
            self._rounded.remove(each)
            self._spell_out(*each)
        return bool(broken)

    def _spell_out(self, not_negative: Sum, when: int | None) -> None:
        while (size := self._size(not_negative)) > _LARGEST:
            plain = Sum(tuple((variable, 1) for variable, _ in not_negative.terms), 1)
            divisor = min(2 * size // _LARGEST + 1, _LARGEST // (2 * self._size(plain) + 2))
            if divisor < 2:
                raise Exhausted
            not_negative = self.ceiling(not_negative.times(-1), divisor).times(-1)
        self._add_linear(not_negative, when)

    def _run(
        self, objective: Sum, to_beat: Values | None, way: str, work: float
    ) -> tuple[Values | None, bool]:
        """Any values that it found, and whether it is sure that none are better."""
        constraints, allowed = self._constraints.copy(), self._allowed
        if to_beat is not None:
            better = minus(objective, constant(objective.numerator(to_beat) + 1))
            constraints.append(cp_sat.constraint(cp_sat.linear(better)))
        text = cp_sat.model_text(self._bounds, constraints, objective.times(-1))
        allowed.work -= cp_sat.work_to_read(text)
        if allowed.work <= 0 or self._is_too_large:
            raise Exhausted
        run = cp_sat.run(text, way, min(work, allowed.work))
        allowed.work -= run.work
        return run.values, run.is_settled

    def _equal_to(self, sum: Sum) -> int:
        variable = self.variable(*self.bounds(sum))
        self._add_linear(minus(sum, term(variable)), None, exactly=True)
        return variable

    def _add_linear(self, sum: Sum, when: int | None, *, exactly: bool = False) -> None:
        self._is_too_large |= self._size(sum) > 4 * _LARGEST
        self._add(cp_sat.linear(sum, exactly=exactly), when)

    def _add(self, constraint: str, when: int | None = None) -> None:
        self._constraints.append(cp_sat.constraint(constraint, when))

    def _size(self, sum: Sum) -> int:
        """No part of the sum is farther from 0."""
        size = abs(sum.constant)
        for variable, times in sum.terms:
            assert isinstance(variable, int)
            low, high = self._bounds[variable]
            size += abs(times) * max(1, -low, high)
        return size


def _divided(sum: Sum, divisor: int) -> tuple[Sum, Sum]:
    """The whole part, and the remainder."""
    whole = Sum.of({each: n // divisor for each, n in sum.terms}, sum.constant // divisor, 1)
    return whole, Sum.of({each: n % divisor for each, n in sum.terms}, sum.constant % divisor, 1)


def _reduced(sum: Sum) -> Sum:
    """One with smaller figures that has the same sign, and orders all values alike."""
    divisor = gcd(*[times for _, times in sum.terms]) or max(1, abs(sum.constant))
    return _divided(sum, divisor)[0]
