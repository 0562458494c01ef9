"""What a requirement says about a combination of points, in whole numbers and without `not`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import gcd, lcm

from comity_engine.points.clause import Choice

Combined = Sequence[int]
"""A point for every clause."""


@dataclass(frozen=True, slots=True)
class Sum:
    """(`constant` + each term × its coefficient) / `divisor`, in lowest terms.

    A term is the point of a clause, given by the clause's index, or a product.
    """

    terms: tuple[tuple["int | Product", int], ...]
    constant: int
    divisor: int = 1

    @classmethod
    def of(cls, terms: Mapping["int | Product", int], constant: int, divisor: int) -> "Sum":
        common = gcd(constant, divisor, *terms.values())
        reduced = tuple((term, times // common) for term, times in terms.items() if times)
        return cls(reduced, constant // common, divisor // common)

    @classmethod
    def of_all(cls, parts: Sequence["Sum"]) -> "Sum":
        divisor, constant = lcm(*[part.divisor for part in parts]), 0
        terms: dict[int | Product, int] = {}
        for part in parts:
            factor = divisor // part.divisor
            constant += factor * part.constant
            for term, times in part.terms:
                terms[term] = terms.get(term, 0) + factor * times
        return cls.of(terms, constant, divisor)

    def times(self, numerator: int, denominator: int = 1) -> "Sum":
        terms = {term: times * numerator for term, times in self.terms}
        return Sum.of(terms, self.constant * numerator, self.divisor * denominator)

    def numerator(self, points: Combined) -> int:
        return self.constant + sum(
            times * (points[term] if isinstance(term, int) else term.value(points))
            for term, times in self.terms
        )

    def clauses(self) -> Iterator[int]:
        for term, _ in self.terms:
            if isinstance(term, int):
                yield term
            else:
                yield from term.left.clauses()
                yield from term.right.clauses()


@dataclass(frozen=True, slots=True)
class Product:
    """Of two sums with a divisor of 1."""

    left: Sum
    right: Sum
    largest: int
    """No value is farther from 0."""

    def value(self, points: Combined) -> int:
        return self.left.numerator(points) * self.right.numerator(points)


@dataclass(slots=True)
class NotNegative:
    sum: Sum

    def holds(self, points: Combined) -> bool:
        return self.sum.numerator(points) >= 0

    def opposite(self) -> "NotNegative":
        terms = tuple((term, -times) for term, times in self.sum.terms)
        return NotNegative(Sum(terms, -1 - self.sum.constant))


@dataclass(slots=True)
class Among:
    """A choice has one of some options, or with `wanted` false, none of them."""

    clause: int
    options: frozenset[int]
    wanted: bool = True

    def holds(self, points: Combined) -> bool:
        return (points[self.clause] in self.options) == self.wanted

    def opposite(self) -> "Among":
        return Among(self.clause, self.options, not self.wanted)


@dataclass(slots=True)
class Alike:
    """Two choices have options of the same id, or with `wanted` false, they do not."""

    clauses: tuple[int, int]
    choices: tuple[Choice, Choice]
    wanted: bool = True

    def match(self, point: int) -> int | None:
        """The second choice's option that is spelled as this one of the first."""
        return self.choices[1].options.find(self.choices[0].value(point))

    def holds(self, points: Combined) -> bool:
        return (self.match(points[self.clauses[0]]) == points[self.clauses[1]]) == self.wanted

    def opposite(self) -> "Alike":
        return Alike(self.clauses, self.choices, not self.wanted)


@dataclass(slots=True)
class AllOf:
    parts: list["Condition"]

    def holds(self, points: Combined) -> bool:
        return all(part.holds(points) for part in self.parts)

    def opposite(self) -> "AnyOf":
        return AnyOf([part.opposite() for part in self.parts])


@dataclass(slots=True)
class AnyOf:
    parts: list["Condition"]

    def holds(self, points: Combined) -> bool:
        return any(part.holds(points) for part in self.parts)

    def opposite(self) -> AllOf:
        return AllOf([part.opposite() for part in self.parts])


Condition = NotNegative | Among | Alike | AllOf | AnyOf
