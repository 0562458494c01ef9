"""Which requirements cannot hold together. Only who holds the playbooks in question may know."""

from collections.abc import Mapping
from dataclasses import dataclass

from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.requirement import named_clauses
from comity_engine.points.sets import Points, shared
from comity_engine.search.possible import conflict


@dataclass(slots=True, repr=False)
class Conflict:
    requirements: list[tuple[int | None, str]]
    """As few as will do, each with its party. A public one has none."""
    limits: dict[int, Points]
    """By clause, what the parties' limits leave of it, if the conflict needs those limits."""


def conflict_among(deal: PointDeal, playbooks: Mapping[int, PointPlaybook]) -> Conflict | None:
    """Among the public requirements and those of some playbooks, within those playbooks' limits."""
    owned = [(None, each) for each in deal.requirements] + [
        (party, each) for party, book in playbooks.items() for each in book.requirements
    ]
    whole: list[Points] = [range(clause.last + 1) for clause in deal.clauses]
    feasible = [
        # Where limits leave no point, that is the reason for no deal, and requirements are not.
        shared([line, *[book.positions[clause].acceptable for book in playbooks.values()]]) or line
        for clause, line in enumerate(whole)
    ]
    places = conflict(deal.clauses, feasible, [requirement for _, requirement in owned])
    if not places:
        return None
    found = [owned[place][1] for place in places]
    limited = [clause for clause in named_clauses(found) if feasible[clause] != whole[clause]]
    if limited and conflict(deal.clauses, whole, found):
        limited = []
    return Conflict(
        [(owned[place][0], owned[place][1].text) for place in places],
        {clause: feasible[clause] for clause in limited},
    )
