"""What the parts of a requirement mean, and which of them go together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd
from typing import NamedTuple

from comity_contracts.dates import exact_date
from comity_contracts.ids import Ids
from comity_contracts.limits import MAX_DIGITS, MAX_PRODUCT
from comity_contracts.numbers import exact_number
from comity_contracts.problems import nearest_name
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
_MOST_TERMS = 20_000
"""Over all operations of one requirement. Each copies its terms, and a sum may have a thousand."""
_is_digit_group = re.compile(r"0[0-9]{2}").fullmatch
_may_be_thousands = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}").fullmatch


class Misfit(Exception):
    def __init__(self, cause: str, typed: "Typed | None" = None, hint: str = "") -> None:
        """`typed` is the word at fault, if one is. Neither it nor the hint goes into a log."""
        super().__init__(cause)
        self.cause, self.typed, self.hint = cause, typed, hint


class Typed(NamedTuple):
    text: str
    start: int


@dataclass(slots=True)
class _Amount:
    sum: Sum
    is_date: bool = False
    in_doubt: Typed | None = None
    """A figure in it such as 150.000, whose point could mark thousands."""


@dataclass(slots=True)
class _Chosen:
    index: int
    choice: Choice
    typed: Typed


Value = _Amount | _Chosen | Typed | Condition
"""Text in quotes is an option's id or a date, depending on what it is compared with."""


class Expressions:
    """Each method raises `Misfit`."""

    def __init__(self, ids: Ids, clauses: Sequence[PointClause]) -> None:
        self._ids, self._clauses = ids, clauses
        self.named: set[int] = set()
        self._terms = 0

    def clause(self, name: Typed) -> Value:
        if (index := self._ids.find(name.text)) is None:
            raise Misfit("is not a known clause", name, self._what_was_meant(name.text))
        self.named.add(index)
        clause = self._clauses[index]
        if isinstance(clause, Choice):
            return _Chosen(index, clause, name)
        value = Sum.of({index: clause.step_units}, clause.min_units, 10**clause.decimals)
        return _Amount(value, isinstance(clause, Date))

    def _what_was_meant(self, name: str) -> str:
        choices = (clause for clause in self._clauses if isinstance(clause, Choice))
        if any(choice.options.find(name) is not None for choice in choices):
            return "an option's id goes in quotes"
        if name[:1].isdigit():
            return "write a number with no separators or unit, and an id in backticks"
        if name.lower() == "if":
            return "write a condition as {if: …, then: …}"
        hint = nearest_name(name, self._ids.names)
        is_plain = all(each.isidentifier() for each in self._ids.names)
        return hint if is_plain else f"{hint}, and an id that is not a plain word goes in backticks"

    def refuse_if_an_id(self, hyphenated: Typed) -> None:
        if self._ids.find(hyphenated.text) is not None:
            raise Misfit("reads as a subtraction; put the clause's id in backticks", hyphenated)

    def number(self, typed: Typed) -> Value:
        if _is_digit_group(typed.text):
            raise Misfit("reads as part of a number; write one with no separators", typed)
        try:
            value = Sum((), *exact_number(typed.text).as_integer_ratio())
        except ValueError as error:
            raise Misfit(str(error), typed) from None
        return _Amount(value, in_doubt=typed if _may_be_thousands(typed.text) else None)

    def date(self, typed: Typed) -> _Amount:
        try:
            return _Amount(Sum((), exact_date(typed.text).toordinal()), is_date=True)
        except ValueError as error:
            raise Misfit(str(error), typed) from None

    def condition(self, value: Value) -> Condition:
        if isinstance(value, _Amount | _Chosen | Typed):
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
        self._require_no_doubt([amount for _, amount in amounts])
        in_doubt = next((amount.in_doubt for _, amount in amounts if amount.in_doubt), None)
        return _Amount(_within_limit(total), bool(dates), in_doubt)

    def product(self, left: Value, right: Value) -> Value:
        amounts = self._amount(left), self._amount(right)
        if any(amount.is_date for amount in amounts):
            raise Misfit("a date cannot be multiplied; the days between two dates can")
        first, second = sorted((amount.sum for amount in amounts), key=lambda each: len(each.terms))
        if not first.terms:
            in_doubt = None if second.terms else amounts[0].in_doubt or amounts[1].in_doubt
            product = second.times(first.constant, first.divisor)
            return _Amount(_within_limit(product), in_doubt=in_doubt)
        (first_size, first_whole), (second_size, second_whole) = _whole(first), _whole(second)
        # In one order, so that the solver sees that a * b * c is c * b * a.
        whole, *factors = sorted(
            [*_factors(first_whole), *_factors(second_whole)],
            key=lambda factor: (-self._largest(factor), repr(factor)),
        )
        for factor in factors:
            if (largest := self._largest(whole) * self._largest(factor)) > MAX_PRODUCT:
                way_out = "narrow the clauses, or give them larger steps"
                raise Misfit(f"the product could pass the limit of 10^17 steps; {way_out}")
            whole = Sum(((Product(whole, factor, largest), 1),), 0)
        product = whole.times(first_size * second_size, first.divisor * second.divisor)
        return _Amount(_within_limit(product))

    def compare(self, left: Value, sign: str, right: Value) -> Condition:
        if sign == "!=":
            return self.compare(left, "==", right).opposite()
        if isinstance(left, _Chosen) or isinstance(right, _Chosen):
            if sign != "==":
                raise Misfit("a choice has no more or less; use ==, != or in ['a', 'b']")
            if isinstance(left, _Chosen) and isinstance(right, _Chosen):
                return Alike((left.index, right.index), (left.choice, right.choice))
            return (
                self.among(left, [right])
                if isinstance(left, _Chosen)
                else self.among(right, [left])
            )
        lower, upper = self._amount(left), self._amount(right)
        if lower.is_date != upper.is_date:
            raise Misfit("a date compares only with a date, such as 2027-04-01")
        self._require_no_doubt([lower, upper])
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

    def _require_no_doubt(self, amounts: Sequence[_Amount]) -> None:
        """Beside an amount that can reach 1,000, a figure such as 1.500 could be 1500."""
        for doubted in [amount for amount in amounts if amount.in_doubt][:1]:
            others = (amount.sum for amount in amounts if amount is not doubted)
            if any(self._largest(other) >= 1000 * other.divisor for other in others):
                cause = "is ambiguous: its point could mark thousands or decimals"
                raise Misfit(f"{cause}; write 1500 or 1.5000, not 1.500", doubted.in_doubt)

    def _amount(self, value: Value) -> _Amount:
        if isinstance(value, _Amount):
            self._terms += len(value.sum.terms)
            if self._terms > _MOST_TERMS:
                raise Misfit("uses a long sum too many times; simplify it")
            return value
        if isinstance(value, _Chosen):
            raise Misfit("is a choice, not a number", value.typed)
        if not isinstance(value, Typed):
            raise Misfit("is true or false, not a number")
        try:
            return self.date(value)
        except Misfit:
            cause = "is in quotes, so it goes only with a choice, or with a date if it is one"
            raise Misfit(cause, value) from None

    def _largest(self, whole: Sum) -> int:
        """Of its numerator. It counts for 2 at least, which bounds how deeply products nest."""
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


def _factors(whole: Sum) -> list[Sum]:
    match whole:
        case Sum(((Product(left, right), 1),), 0):
            return [*_factors(left), right]
    return [whole]


def _within_limit(part: Sum) -> Sum:
    if max(part.divisor, abs(part.constant), *[abs(n) for _, n in part.terms]) > _LARGEST_FIGURE:
        raise Misfit(f"comes to a figure of more than {4 * MAX_DIGITS} digits")
    return part


def _option(choice: Choice, value: Value) -> int:
    if not isinstance(value, Typed):
        raise Misfit("a choice compares only with an option's id in quotes, or with another choice")
    if (point := choice.options.find(value.text)) is None:
        raise Misfit("is not a known option", value, nearest_name(value.text, choice.options.names))
    return point
