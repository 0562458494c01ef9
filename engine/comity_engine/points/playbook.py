"""Playbooks in the form that the rules read."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from math import lcm

from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, Problems, quoted
from comity_engine.points.deal import PointDeal
from comity_engine.points.position import PointPosition, point_position


@dataclass(slots=True, repr=False)
class PointPlaybook:
    positions: list[PointPosition]
    """In the deal's order."""
    weights: list[int]
    """The priorities, scaled to whole numbers."""
    total_weight: int
    floor: int
    """The least weighted total, in hundredths, that clears `walk_away`."""
    walk_away: Decimal | None


def point_playbook(deal: PointDeal, playbook: Playbook) -> PointPlaybook:
    """Checks a playbook against its deal. Raises `BadInput`."""
    problems = Problems()
    keys = deal.clause_ids.indexed(
        {key: key for key in playbook.positions}, ("positions",), problems
    )
    positions = []
    for index, clause in enumerate(deal.clauses):
        if index not in keys:
            problems.add(("positions",), f"lacks the clause {quoted(clause.id)}")
            continue
        try:
            positions.append(point_position(clause, playbook.positions[keys[index]]))
        except BadInput as error:
            problems.add_all(error.under("positions", keys[index]))
    if playbook.positions and not any(each.priority for each in playbook.positions.values()):
        problems.add(("positions",), "at least one priority must be above 0")
    problems.raise_any()
    ratios = [position.priority.as_integer_ratio() for position in positions]
    scale = lcm(*[denominator for _, denominator in ratios])
    weights = [numerator * scale // denominator for numerator, denominator in ratios]
    walk_away, denominator = (playbook.walk_away or 0).as_integer_ratio()
    floor = -(-100 * walk_away * sum(weights) // denominator)
    return PointPlaybook(positions, weights, sum(weights), floor, playbook.walk_away)


def point_playbooks(deal: PointDeal, playbooks: Mapping[str, Playbook]) -> list[PointPlaybook]:
    """Every party's playbook, by the party's index. Raises `BadInput`."""
    problems = Problems()
    keys = deal.parties.indexed({key: key for key in playbooks}, ("playbooks",), problems)
    checked = []
    for party, name in enumerate(deal.parties.names):
        if party not in keys:
            problems.add(("playbooks",), f"lacks the party {quoted(name)}")
            continue
        with problems.caught("playbooks", keys[party]):
            checked.append(point_playbook(deal, playbooks[keys[party]]))
    problems.raise_any()
    return checked
