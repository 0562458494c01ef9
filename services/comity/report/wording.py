"""A clause's points, in the words of the deal and as people write amounts."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Self

from comity.report.views import Value
from comity_contracts.deal import Clause, Deal
from comity_contracts.ids import Ids
from comity_engine import Date, Number, PointClause, PointDeal, Story

_LISTED_OPTIONS = 6
_YEARS = range(1900, 2201)
MAX_FILLED_CHARACTERS = 1_000_000
"""For a whole deal. A long label that is named many times could otherwise fill the memory."""

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


class Wording:
    __slots__ = ("clause", "label", "line")

    def __init__(self, clause: Clause, line: PointClause) -> None:
        self.clause, self.line = clause, line
        self.label = clause.label or clause.id

    @classmethod
    def of(cls, story: Story, clause: int) -> Self:
        return cls(story.deal.clauses[clause], story.machine.deal.clauses[clause])

    @classmethod
    def by_id(cls, deal: Deal, points: PointDeal) -> dict[str, Self]:
        """In the deal's order."""
        pairs = zip(deal.clauses, points.clauses, strict=True)
        return {clause.id: cls(clause, line) for clause, line in pairs}

    @property
    def is_amount(self) -> bool:
        return type(self.line) is Number

    def text(self, point: int) -> str:
        """An option's label, a date, or an amount without its unit."""
        options, line = self.clause.options, self.line
        if isinstance(line, Number) and not isinstance(line, Date):
            if self._is_year(line):
                return line.value(point)
            return _amount(line.min_units + point * line.step_units, line.decimals)
        return (options and options[point].label) or line.value(point)

    def _is_year(self, line: Number) -> bool:
        """A contract that ends in "2,027" would be wrong, and an amount of 2027 is still right."""
        ends = line.min_units, line.min_units + line.last * line.step_units
        return not (self.clause.unit or line.decimals) and all(end in _YEARS for end in ends)

    def value(self, point: int) -> Value:
        return Value(point, self.text(point))

    def with_unit(self, point: int) -> str:
        """A label is complete in itself."""
        text, unit, options = self.text(point), self.clause.unit, self.clause.options
        is_label = options and text != options[point].id
        return f"{text} {unit}" if unit and not is_label else text

    def brief(self, point: int) -> str:
        """For a table in a terminal, where an option's id is short enough and its label is not."""
        return self.line.value(point) if self.clause.options else self.text(point)

    def term(self, value: str) -> str:
        """A term as JSON has it, for such a table: `brief`, and an amount with its unit."""
        return value if self.clause.options else self.with_unit(self.line.point(value, ()))

    def distance(self, steps: int) -> str:
        """How far apart two points are."""
        line, unit = self.line, self.clause.unit
        if isinstance(line, Number) and not isinstance(line, Date):
            return _amount(steps * line.step_units, line.decimals) + (f" {unit}" if unit else "")
        count, noun = (
            (steps * line.step_units, "day") if isinstance(line, Date) else (steps, "option")
        )
        return f"{count:,} {noun}{'s' * (count != 1)}"

    def span(self, low: int, high: int) -> str:
        form = "“{}”" if self.clause.options else "{}"
        return " to ".join(form.format(self.text(end)) for end in sorted({low, high}))

    def stretch(self, low: int, high: int) -> str:
        """For a sentence: an amount has its unit, and an option, which may be long, quotes."""
        ends, unit = [self.text(end) for end in sorted({low, high})], self.clause.unit
        if self.clause.options:
            return " to ".join(f"'{end}'" for end in ends)
        return " to ".join(ends) + (f" {unit}" if unit else "")

    def in_a_sentence(self, point: int) -> str:
        return self.stretch(point, point)

    def without_unit(self, point: int) -> str:
        """For sentences that name many points of one clause."""
        return self.in_a_sentence(point) if self.clause.options else self.text(point)

    def beyond(self, upward: bool) -> str:
        """The word for what lies on one side of a point."""
        return (("below", "above") if self.is_amount else ("before", "after"))[upward]

    def limits(self, acceptable: Sequence[int]) -> str:
        if len(acceptable) > self.line.last:
            return "anything"
        if isinstance(acceptable, range) and self.line.ordered:
            return self.span(acceptable[0], acceptable[-1])
        listed = ", ".join(self.span(point, point) for point in acceptable[:_LISTED_OPTIONS])
        rest = len(acceptable) - _LISTED_OPTIONS
        return f"{listed} and {rest} more" if rest > 0 else listed


def _amount(units: int, decimals: int) -> str:
    """Exact at any size: formatting a `Decimal` that was read from text does not round it."""
    return f"{Decimal(f'{units}e-{decimals}'):,f}"


def agreed_texts(wordings: Sequence[Wording], terms: Sequence[int]) -> list[list[str]]:
    """By clause: its text, then the agreed option's, with each `{id}` filled in."""
    ids = Ids("clause", [wording.clause.id for wording in wordings])
    agreed = list(map(Wording.with_unit, wordings, terms))
    room = MAX_FILLED_CHARACTERS

    def filled(placeholder: re.Match[str]) -> str:
        nonlocal room
        clause = ids.find(placeholder[1])
        if clause is None or len(agreed[clause]) > room:
            return placeholder[0]
        room -= len(agreed[clause])
        return agreed[clause]

    def texts(clause: Clause, term: int) -> list[str]:
        written = clause.text, clause.options[term].text if clause.options else None
        return [PLACEHOLDER.sub(filled, text.strip()) for text in written if text]

    return [texts(wording.clause, term) for wording, term in zip(wordings, terms, strict=True)]
