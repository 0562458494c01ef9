"""What a playbook leaves its owner open to, as the rules read it."""

from collections.abc import Iterator
from dataclasses import dataclass

from comity.report.sentences import listed, short_name
from comity.report.wording import Wording
from comity_contracts.deal import Deal
from comity_contracts.numbers import exact_number, number_text
from comity_contracts.playbook import Playbook, Position
from comity_engine import Date, Number, PointDeal, PointPosition, point_playbook

_LISTED_OPTIONS = 20


@dataclass(slots=True, repr=False)
class ClauseCommitment:
    label: str
    first_choice: str
    open_to: str
    firmness: int
    priority: str
    scores: str
    cautions: list[str]


@dataclass(slots=True, repr=False)
class Commitments:
    clauses: list[ClauseCommitment]
    requirements: list[str]
    walk_away: str | None


def commitments(deal: Deal, points: PointDeal, playbook: Playbook) -> Commitments:
    checked = point_playbook(points, playbook)
    written = points.clause_ids.all_indexed(playbook.positions, ())
    return Commitments(
        [
            _clause(wording, written[index], checked.positions[index])
            for index, wording in enumerate(map(Wording, deal.clauses, points.clauses))
        ],
        [each.text for each in checked.requirements],
        None if playbook.walk_away is None else number_text(playbook.walk_away),
    )


def _clause(wording: Wording, written: Position, position: PointPosition) -> ClauseCommitment:
    line, accepted = wording.line, position.acceptable
    if isinstance(line, Number):
        ends = position.preference if isinstance(written.prefer, tuple) else [position.aim] * 2
        first_choice, open_to = wording.stretch(*ends), wording.stretch(accepted[0], accepted[-1])
        cautions = list(_about_limits(wording, line, written, position))
    else:
        first_choice = wording.text(position.aim)
        open_to = listed([f"“{short_name(wording.text(p))}”" for p in accepted], _LISTED_OPTIONS)
        is_open = len(accepted) > line.last > 0
        cautions = ["You ruled out no option, so the terms can have any of them."] * is_open
    scores = [
        f"{short_name(wording.text(point))} {number_text(score)}"
        for point, score in enumerate(position.written_scores or ())
    ]
    return ClauseCommitment(
        *(wording.label, first_choice, open_to, position.firmness),
        *(number_text(position.priority), listed(scores, _LISTED_OPTIONS), cautions),
    )


def _about_limits(
    wording: Wording, line: Number, written: Position, position: PointPosition
) -> Iterator[str]:
    is_date = isinstance(line, Date)
    names = ("earliest date", "latest date") if is_date else ("minimum", "maximum")
    sides = (
        (written.min, 0, position.acceptable[0], "starts"),
        (written.max, line.last, position.acceptable[-1], "ends"),
    )
    for name, (typed, end, limit, verb) in zip(names, sides, strict=True):
        farthest = wording.with_unit(limit)
        if typed is None:
            if position.aim != end:
                yield f"You set no {name}, so the term can be {farthest}."
            continue
        yours = f"Your {name} of {typed if is_date else format(exact_number(typed), ',f')}"
        if limit == end:
            yield f"{yours} rules nothing out, as the clause {verb} at {farthest}."
        elif line.neighbours(typed, ()) != (limit, limit):
            yield f"{yours} lies between two steps, and counts as {farthest}."
