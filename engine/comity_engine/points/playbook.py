"""Playbooks in the form that the rules read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from math import lcm

from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, Problems, quoted
from comity_engine.points.deal import PointDeal
from comity_engine.points.position import FULL, PointPosition, point_position
from comity_engine.points.requirement import PointRequirement, point_requirements
from comity_engine.points.sets import round_up


@dataclass(slots=True, repr=False)
class PointPlaybook:
    positions: list[PointPosition]
    """In the deal's order."""
    weights: list[int]
    """The priorities, scaled to whole numbers."""
    total_weight: int
    floor: int
    """The least weighted total of satisfaction that clears `walk_away`."""
    walk_away: Decimal | None
    requirements: list[PointRequirement]
    has_ranges: bool
    """Whether it writes any preference as a range."""

    def as_awarding(self) -> "PointPlaybook":
        positions = [replace(each, gaining_side=each.open_side) for each in self.positions]
        return replace(self, positions=positions)

    def says_the_same_as(self, other: "PointPlaybook") -> bool:
        """However each is spelled."""
        texts = [{each.text for each in book.requirements} for book in (self, other)]
        mine, others = ((book.positions, book.floor) for book in (self, other))
        return mine == others and texts[0] == texts[1]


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
    requirements = point_requirements(playbook.require, deal.clause_ids, deal.clauses, problems)
    problems.raise_any()
    ratios = [position.priority.as_integer_ratio() for position in positions]
    scale = lcm(*[denominator for _, denominator in ratios])
    weights = [numerator * scale // denominator for numerator, denominator in ratios]
    total, walk_away = sum(weights), playbook.walk_away
    has_ranges = any(isinstance(each.prefer, tuple) for each in playbook.positions.values())
    floor = floor_of(walk_away, FULL * total)
    return PointPlaybook(positions, weights, total, floor, walk_away, requirements, has_ranges)


def floor_of(walk_away: Decimal | None, full_total: int) -> int:
    numerator, denominator = (walk_away or 0).as_integer_ratio()
    return round_up(numerator * full_total, 100 * denominator)


def point_playbooks(
    deal: PointDeal, playbooks: Mapping[str, Playbook], *, but_for: int | None = None
) -> list[PointPlaybook]:
    """Every party's playbook, in the parties' order. Raises `BadInput`.

    The party that has candidates has none.
    """
    problems = Problems()
    keys = deal.parties.indexed({key: key for key in playbooks}, ("playbooks",), problems)
    checked = []
    for party, name in enumerate(deal.parties.names):
        if party == but_for:
            if party in keys:
                problems.add(("playbooks", keys[party]), "cannot be given beside its `candidates`")
            continue
        if party not in keys:
            problems.add(("playbooks",), f"lacks the party {quoted(name)}")
            continue
        with problems.caught("playbooks", keys[party]):
            checked.append(point_playbook(deal, playbooks[keys[party]]))
    problems.raise_any()
    return checked
