"""Which requirements cannot hold together. Only who holds the playbooks in question may know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from comity_engine.points.clause import Number
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.requirement import PointRequirement, named_clauses
from comity_engine.points.sets import Points, shared
from comity_engine.search.possible import cannot_hold, conflict
from comity_engine.search.solver import Allowed


@dataclass(slots=True, repr=False)
class Conflict:
    requirements: list[tuple[int | None, str]]
    """As few as will do, each with its party. A public one has none."""
    limits: dict[int, Points]
    """By clause, the points that are left by those limits which the conflict needs."""


def owned_requirements(
    deal: PointDeal, playbooks: Mapping[int, PointPlaybook]
) -> list[tuple[int | None, PointRequirement]]:
    """The public ones, which have no party, and then each party's."""
    return [(None, each) for each in deal.requirements] + [
        (party, each)
        for party in deal.listed_parties
        if party in playbooks
        for each in playbooks[party].requirements
    ]


def conflict_among(deal: PointDeal, playbooks: Mapping[int, PointPlaybook]) -> Conflict | None:
    """Among the public requirements and those of some playbooks, within those playbooks' limits."""
    if not (owned := owned_requirements(deal, playbooks)):
        return None
    whole: list[Points] = [range(clause.last + 1) for clause in deal.clauses]
    feasible = [
        # Where limits leave no point, that is the reason for no deal, and requirements are not.
        shared([line, *[book.positions[clause].acceptable for book in playbooks.values()]]) or line
        for clause, line in enumerate(whole)
    ]
    places = conflict(deal.clauses, feasible, [requirement for _, requirement in owned])
    if not places:
        return None
    return Conflict(
        [(owned[place][0], owned[place][1].text) for place in places],
        _needed_limits(deal, feasible, [owned[place][1] for place in places]),
    )


def _needed_limits(
    deal: PointDeal, feasible: Sequence[Points], conflicting: Sequence[PointRequirement]
) -> dict[int, Points]:
    """Lifts each limit in turn, and puts it back unless the requirements are still in conflict."""
    allowed = Allowed.with_effort("usual")
    points = {clause: feasible[clause] for clause in named_clauses(conflicting)}

    def lift(clause: int, wider: range) -> None:
        lifted = points | {clause: wider}
        if lifted != points and cannot_hold(deal.clauses, lifted, conflicting, allowed):
            points[clause] = wider

    for clause in list(points):
        line = deal.clauses[clause]
        if isinstance(line, Number):
            lift(clause, range(points[clause][-1] + 1))
            lift(clause, range(points[clause][0], line.last + 1))
        else:
            lift(clause, range(line.last + 1))
    return {c: left for c, left in points.items() if len(left) <= deal.clauses[c].last}
