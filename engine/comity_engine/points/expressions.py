"""What the parts of a requirement mean, and which of them go together."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd

from comity_contracts.dates import exact_date
from comity_contracts.ids import Ids
from comity_contracts.limits import MAX_DIGITS, MAX_PRODUCT
from comity_contracts.numbers import exact_number
from comity_contracts.problems import nearest_name, quoted
from comity_engine.points.clause import Choice, Date, PointClause
from comity_engine.points.conditions import (
    Alike,
    AllOf,
    Among,
    AnyOf,
    Condition,
    NotNegative,
    Product,
    Sum,
)

_LARGEST_FIGURE = 10 ** (4 * MAX_DIGITS)


class Misfit(Exception):
    """Its arguments are the cause, and perhaps the same again with the offending words."""


@dataclass(slots=True)
class _Amount:
    sum: Sum
    is_date: bool = False


@dataclass(slots=True)
class _Chosen:
    index: int
    choice: Choice


Value = _Amount | _Chosen | str | Condition
"""Text in quotes is an option's id or a date, depending on what it is compared with."""


class Expressions:
    """Each method raises `Misfit`."""

    def __init__(self, ids: Ids, clauses: Sequence[PointClause]) -> None:
        self._ids, self._clauses = ids, clauses
        self.named: set[int] = set()

    def clause(self, name: str) -> Value:
        if (index := self._ids.find(name)) is None:
            cause = "is not a known clause"
            hint = nearest_name(name, self._ids.names)
            way_out = "an option goes in quotes, and an id that is not a plain word in backticks"
            raise Misfit(cause, f"{quoted(name)} {cause}; {hint}; {way_out}")
        self.named.add(index)
        clause = self._clauses[index]
        if isinstance(clause, Choice):
            return _Chosen(index, clause)
        value = Sum.of({index: clause.step_units}, clause.min_units, 10**clause.decimals)
        return _Amount(value, isinstance(clause, Date))

    def refuse_if_an_id(self, hyphenated: str) -> None:
        if self._ids.find(hyphenated) is not None:
            cause = "reads as a subtraction; put the clause's id in backticks"
            raise Misfit(cause, f"{quoted(hyphenated)} {cause}")

    def number(self, text: str) -> Value:
        try:
            return _Amount(Sum((), *exact_number(text).as_integer_ratio()))
        except ValueError as error:
            raise Misfit(str(error), f"{quoted(text)} {error}") from None

    def date(self, text: str) -> _Amount:
        try:
            return _Amount(Sum((), exact_date(text).toordinal()), is_date=True)
        except ValueError as error:
            raise Misfit(str(error), f"{quoted(text)} {error}") from None

    def condition(self, value: Value) -> Condition:
        if isinstance(value, _Amount | _Chosen | str):
            raise Misfit("is neither true nor false; compare it with something")
        return value

    def sum(self, parts: list[tuple[int, Value]]) -> Value:
        """Each part comes with its sign."""
        amounts = [(sign, self._amount(value)) for sign, value in parts]
        total = Sum.of_all([amount.sum.times(sign) for sign, amount in amounts])
        dates = sum(sign for sign, amount in amounts if amount.is_date)
        if dates not in (0, 1):
            raise Misfit("a date takes days, or is taken from another date; nothing else adds up")
        if dates and total.divisor != 1:
            raise Misfit("only whole days can be added to a date")
        return _Amount(_within_limit(total), bool(dates))

    def product(self, left: Value, right: Value) -> Value:
        amounts = self._amount(left), self._amount(right)
        if any(amount.is_date for amount in amounts):
            raise Misfit("a date cannot be multiplied; the days between two dates can")
        first, second = sorted((amount.sum for amount in amounts), key=lambda each: len(each.terms))
        if not first.terms:
            return _Amount(_within_limit(second.times(first.constant, first.divisor)))
        (first_size, first_whole), (second_size, second_whole) = _whole(first), _whole(second)
        largest = self._largest(first_whole) * self._largest(second_whole)
        if largest > MAX_PRODUCT:
            way_out = "narrow the clauses, or give them larger steps"
            raise Misfit(f"the product could pass the limit of 10^17 steps; {way_out}")
        terms = {Product(first_whole, second_whole, largest): first_size * second_size}
        return _Amount(
            _within_limit(Sum.of(dict(terms.items()), 0, first.divisor * second.divisor))
        )

    def compare(self, left: Value, sign: str, right: Value) -> Condition:
        if sign == "!=":
            return self.compare(left, "==", right).opposite()
        if isinstance(left, _Chosen) or isinstance(right, _Chosen):
            if sign != "==":
                raise Misfit("a choice has no more or less; use ==, != or in ['a', 'b']")
            if isinstance(left, _Chosen) and isinstance(right, _Chosen):
                return _alike(left, right)
            return (
                self.among(left, [right])
                if isinstance(left, _Chosen)
                else self.among(right, [left])
            )
        lower, upper = self._amount(left), self._amount(right)
        if lower.is_date != upper.is_date:
            raise Misfit("a date compares only with a date, such as 2027-04-01")
        rise = Sum.of_all([upper.sum, lower.sum.times(-1)])
        at_most, at_least = NotNegative(rise), NotNegative(rise.times(-1))
        if sign == "==":
            return AllOf([at_most, at_least])
        return {"<=": at_most, ">=": at_least, "<": at_least.opposite(), ">": at_most.opposite()}[
            sign
        ]

    def among(self, value: Value, listed: list[Value]) -> Condition:
        if not isinstance(value, _Chosen):
            return AnyOf([self.compare(value, "==", each) for each in listed])
        return Among(value.index, frozenset(_option(value.choice, each) for each in listed))

    def _amount(self, value: Value) -> _Amount:
        if isinstance(value, _Amount):
            return value
        if isinstance(value, _Chosen):
            cause = "is a choice, not a number"
            raise Misfit(cause, f"{quoted(value.choice.id)} {cause}")
        if not isinstance(value, str):
            raise Misfit("is true or false, not a number")
        try:
            return self.date(value)
        except Misfit:
            cause = "is in quotes, so it goes only with a choice, or with a date if it is one"
            raise Misfit(cause, f"{quoted(value)} {cause}") from None

    def _largest(self, whole: Sum) -> int:
        """A product counts for 2 at least, which also bounds how deeply products nest."""
        return max(
            2,
            abs(whole.constant)
            + sum(
                abs(times) * (self._clauses[term].last if isinstance(term, int) else term.largest)
                for term, times in whole.terms
            ),
        )


def _whole(part: Sum) -> tuple[int, Sum]:
    """The largest number that divides its numerator, and what is left of that."""
    size = gcd(part.constant, *[times for _, times in part.terms])
    return size, Sum.of(dict(part.terms), part.constant, size)


def _within_limit(part: Sum) -> Sum:
    if max(part.divisor, abs(part.constant), *[abs(n) for _, n in part.terms]) > _LARGEST_FIGURE:
        raise Misfit(f"comes to a figure of more than {4 * MAX_DIGITS} digits")
    return part


def _option(choice: Choice, value: Value) -> int:
    if not isinstance(value, str):
        raise Misfit("a choice compares only with an option's id in quotes, or with another choice")
    if (point := choice.options.find(value)) is None:
        cause = "is not a known option"
        raise Misfit(cause, f"{quoted(value)} {cause}; {nearest_name(value, choice.options.names)}")
    return point


def _alike(left: _Chosen, right: _Chosen) -> Alike:
    return Alike((left.index, right.index), (left.choice, right.choice))
