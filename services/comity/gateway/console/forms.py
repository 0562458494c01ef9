"""What the form for a playbook starts with."""

from dataclasses import dataclass, field

from comity_contracts.deal import Clause, Deal
from comity_contracts.numbers import number_text
from comity_engine import Number, PointClause, PointDeal, PointPlaybook

_SLIDER_CHARACTERS = 12
"""A browser's slider counts in floats, so a longer number can only be typed."""


@dataclass(slots=True)
class Scale:
    low: str
    high: str
    step: str

    @property
    def fits_a_slider(self) -> bool:
        whole = max(len(end.partition(".")[0]) for end in (self.low, self.high))
        decimals = max(len(each.partition(".")[2]) for each in (self.low, self.step))
        return whole + decimals <= _SLIDER_CHARACTERS


@dataclass(slots=True, repr=False)
class PositionForm:
    """Options are named by their ids, and numbers are text. Empty text is an empty field."""

    clause: Clause
    scale: Scale | None
    prefer: str = ""
    firmness: int = 3
    priority: str = "1"
    min: str = ""
    max: str = ""
    refused: set[str] = field(default_factory=set)
    scores: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True, repr=False)
class PlaybookForm:
    party: str
    positions: list[PositionForm]
    walk_away: str = ""


def empty_form(deal: Deal, points: PointDeal, party: str) -> PlaybookForm:
    return PlaybookForm(party, list(map(_empty, deal.clauses, points.clauses)))


def filled_form(deal: Deal, points: PointDeal, party: str, book: PointPlaybook) -> PlaybookForm:
    form = empty_form(deal, points, party)
    for index, line in enumerate(points.clauses):
        _fill(form.positions[index], line, book, index)
    if book.walk_away is not None:
        form.walk_away = number_text(book.walk_away)
    return form


def _empty(clause: Clause, line: PointClause) -> PositionForm:
    if isinstance(line, Number):
        return PositionForm(clause, Scale(line.value(0), line.value(line.last), line.step))
    return PositionForm(clause, None)


def _fill(form: PositionForm, line: PointClause, book: PointPlaybook, index: int) -> None:
    position = book.positions[index]
    form.prefer, form.firmness = line.value(position.aim), position.firmness
    form.priority = number_text(position.priority)
    if isinstance(line, Number):
        low, high = position.acceptable[0], position.acceptable[-1]
        form.min = line.value(low) if low > 0 else ""
        form.max = line.value(high) if high < line.last else ""
        return
    ids = line.options.names
    form.refused = {id for point, id in enumerate(ids) if point not in position.acceptable}
    if position.scores:
        form.scores = {id: f"{n / 100:g}" for id, n in zip(ids, position.scores, strict=True)}
