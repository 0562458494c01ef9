"""What the form for a playbook starts with."""

from dataclasses import dataclass, field
from decimal import Decimal

from comity.gateway.console.requirement_help import RequirementHelp, requirement_help
from comity.report.wording import PLACEHOLDER, Wording
from comity_contracts.deal import Clause, Deal, Policy
from comity_contracts.numbers import number_text
from comity_contracts.playbook import Playbook, Position
from comity_contracts.requirement import Requirement, requirement_text
from comity_engine import Date, Number, PointDeal, PointPosition, point_playbook

_SLIDER_CHARACTERS = 12
"""A browser's slider counts in floats, so a longer number can only be typed."""


@dataclass(slots=True)
class Scale:
    """A number's or a date's line, as inputs take it."""

    low: str
    high: str
    step: str
    is_date: bool

    @property
    def step_for_people(self) -> str:
        return f"{Decimal(self.step):,f}"

    @property
    def fits_a_slider(self) -> bool:
        whole = max(len(end.partition(".")[0]) for end in (self.low, self.high))
        decimals = max(len(each.partition(".")[2]) for each in (self.low, self.step))
        return not self.is_date and whole + decimals <= _SLIDER_CHARACTERS


@dataclass(slots=True, repr=False)
class PositionForm:
    """Options are named by their ids, and numbers are text. Empty text is an empty field."""

    clause: Clause
    wording: Wording
    scale: Scale | None
    prefer: str = ""
    prefer_up_to: str = ""
    """Set if the preference is written as a range."""
    firmness: int = 3
    priority: str = "1"
    min: str = ""
    max: str = ""
    refused: set[str] = field(default_factory=set)
    scores: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True, repr=False)
class PlaybookForm:
    party: str
    points: PointDeal
    positions: list[PositionForm]
    public_requirements: list[str]
    help: RequirementHelp
    policy: Policy
    rigidity_cost: str
    walk_away: str = ""
    requirements: list[Requirement] = field(default_factory=list)

    @property
    def can_be_charged(self) -> bool:
        """The fairness pass never runs on a lone choice."""
        return bool(self.positions[1:] or self.positions[0].scale)

    def pieces(self, text: str) -> list[tuple[str, bool]]:
        """A clause's text before there are terms. Each `{id}` becomes its label, marked True."""
        pieces = []
        for index, piece in enumerate(PLACEHOLDER.split(text.strip())):
            clause = self.points.clause_ids.find(piece) if index % 2 else None
            typed = f"{{{piece}}}" if index % 2 else piece
            label = typed if clause is None else self.positions[clause].wording.label
            pieces.append((label, clause is not None))
        return pieces


def empty_form(deal: Deal, points: PointDeal, party: str) -> PlaybookForm:
    wordings = list(map(Wording, deal.clauses, points.clauses))
    return PlaybookForm(
        party=party,
        points=points,
        positions=[PositionForm(each.clause, each, _scale(each)) for each in wordings],
        public_requirements=list(map(requirement_text, deal.require or ())),
        help=requirement_help(wordings),
        policy=deal.settings.policy,
        rigidity_cost=number_text(deal.settings.rigidity_cost),
    )


def filled_form(deal: Deal, points: PointDeal, party: str, playbook: Playbook) -> PlaybookForm:
    """Read back, it means the same as the playbook."""
    form, checked = empty_form(deal, points, party), point_playbook(points, playbook)
    for index, written in points.clause_ids.all_indexed(playbook.positions, ()).items():
        _fill(form.positions[index], written, checked.positions[index])
    if playbook.walk_away is not None:
        form.walk_away = number_text(playbook.walk_away)
    form.requirements = playbook.require or []
    return form


def _scale(wording: Wording) -> Scale | None:
    if not isinstance(line := wording.line, Number):
        return None
    return Scale(line.value(0), line.value(line.last), line.step, isinstance(line, Date))


def _fill(form: PositionForm, written: Position, position: PointPosition) -> None:
    line = form.wording.line
    form.prefer, form.firmness = line.value(position.aim), position.firmness
    form.priority = number_text(position.priority)
    if isinstance(line, Number):
        if isinstance(written.prefer, tuple):
            form.prefer, form.prefer_up_to = map(line.value, position.preference)
        # A limit counts even at the clause's own end.
        form.min = "" if written.min is None else line.value(position.acceptable[0])
        form.max = "" if written.max is None else line.value(position.acceptable[-1])
        return
    ids = line.options.names
    form.refused = {id for point, id in enumerate(ids) if point not in position.acceptable}
    if position.written_scores:
        form.scores = dict(zip(ids, map(number_text, position.written_scores), strict=True))
