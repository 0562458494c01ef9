"""A clause's points, in the words of the deal."""

from collections.abc import Sequence
from typing import Self

from comity.report.views import Value
from comity_contracts.deal import Clause
from comity_engine import PointClause, Story

_LISTED_OPTIONS = 6


class Wording:
    __slots__ = ("clause", "label", "line")

    def __init__(self, clause: Clause, line: PointClause) -> None:
        self.clause, self.line = clause, line
        self.label = clause.label or clause.id

    @classmethod
    def of(cls, story: Story, clause: int) -> Self:
        return cls(story.deal.clauses[clause], story.machine.deal.clauses[clause])

    def text(self, point: int) -> str:
        options = self.clause.options
        return (options and options[point].label) or self.line.value(point)

    def in_a_sentence(self, point: int) -> str:
        """An option goes in quotes, as it may be several words."""
        return f"'{self.text(point)}'" if self.clause.options else self.text(point)

    def value(self, point: int) -> Value:
        return Value(point, self.text(point))

    def with_unit(self, point: int) -> str:
        """A label is complete in itself."""
        text, unit = self.text(point), self.clause.unit
        return f"{text} {unit}" if unit and text == self.line.value(point) else text

    def span(self, low: int, high: int) -> str:
        form = "“{}”" if self.clause.options else "{}"
        return " to ".join(form.format(self.text(end)) for end in sorted({low, high}))

    def limits(self, acceptable: Sequence[int]) -> str:
        if len(acceptable) > self.line.last:
            return "anything"
        if isinstance(acceptable, range) and self.line.ordered:
            return self.span(acceptable[0], acceptable[-1])
        listed = ", ".join(self.span(point, point) for point in acceptable[:_LISTED_OPTIONS])
        rest = len(acceptable) - _LISTED_OPTIONS
        return f"{listed} and {rest} more" if rest > 0 else listed
