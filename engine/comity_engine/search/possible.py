"""What requirements leave possible for each party, and which of them conflict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from comity_engine.points.clause import PointClause
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.requirement import PointRequirement, all_met, named_clauses
from comity_engine.points.sets import Points
from comity_engine.rules.satisfaction import satisfaction
from comity_engine.rules.stake import Contest
from comity_engine.rules.standing import best_point, possible_within_limits
from comity_engine.search.encoding import Encoding
from comity_engine.search.solver import Allowed, constant
from comity_engine.search.work import Effort, Exhausted


@dataclass(slots=True, repr=False)
class Possible:
    totals: list[int]
    """By party. If requirements conflict, or nothing is proven, these take no notice of them."""
    proven: bool = True
    has_conflict: bool = False
    plainly: bool = False
    """Whether it took no search."""


def possible(
    contests: Sequence[Contest],
    playbooks: Sequence[PointPlaybook],
    requirements: Sequence[PointRequirement],
    effort: Effort,
) -> Possible:
    within_limits = possible_within_limits(contests, playbooks)
    if not requirements:
        return Possible(within_limits, plainly=True)
    totals, allowed, named = within_limits.copy(), None, named_clauses(requirements)
    clauses = [contest.clause for contest in contests]
    feasible = {clause: contests[clause].feasible for clause in named}
    for party, playbook in enumerate(playbooks):
        points = [best_point(contest, party)[0] for contest in contests]
        if all_met(requirements, points):
            continue
        unhindered = _total(contests, named, playbook, party, points)
        allowed = allowed or Allowed.with_effort(effort)
        encoding = Encoding(clauses, feasible, requirements, allowed)
        try:
            most = encoding.solver.maximum(encoding.total(contests, party, playbook.weights))
        except Exhausted:
            return Possible(within_limits, proven=False)
        if most is None:
            return Possible(within_limits, has_conflict=True)
        found = encoding.points(encoding.solver.latest or ())
        points = [found.get(clause, point) for clause, point in enumerate(points)]
        if not all_met(requirements, points) or most != _total(
            contests, named, playbook, party, points
        ):
            return Possible(within_limits, proven=False)
        totals[party] += most - unhindered
    return Possible(totals, plainly=allowed is None)


def _total(
    contests: Sequence[Contest],
    clauses: Sequence[int],
    playbook: PointPlaybook,
    party: int,
    points: Sequence[int],
) -> int:
    return sum(
        playbook.weights[c]
        * satisfaction(
            contests[c].clause, playbook.positions[c], party, points[c], contests[c].rules
        )
        for c in clauses
    )


def cannot_hold(
    clauses: Sequence[PointClause],
    points: Mapping[int, Points],
    requirements: Sequence[PointRequirement],
    allowed: Allowed,
) -> bool:
    """Whether it is proven, within the work `allowed`, that none of the points meet them all."""
    if not requirements or allowed.work <= 0:
        return False
    try:
        return Encoding(clauses, points, requirements, allowed).solver.maximum(constant(0)) is None
    except Exhausted:
        return False


def conflict(
    clauses: Sequence[PointClause],
    feasible: Sequence[Points],
    requirements: Sequence[PointRequirement],
) -> list[int]:
    """The places of some requirements that no feasible points meet together, if there are any.

    Unless the bound on work is met, any one fewer could be met.
    """
    allowed = Allowed.with_effort("usual")

    def in_conflict(places: list[int]) -> bool:
        some = [requirements[place] for place in places]
        points = {clause: feasible[clause] for clause in named_clauses(some)}
        return cannot_hold(clauses, points, some, allowed)

    def needed(given: list[int], open: list[int]) -> list[int]:
        """Of the `open` ones, which conflict together with those `given`, as few as still do."""
        if len(open) < 2:
            return open
        first, second = open[: len(open) // 2], open[len(open) // 2 :]
        if in_conflict(given + first):
            return needed(given, first)
        second = needed(given + first, second)
        return second if in_conflict(given + second) else needed(given + second, first) + second

    places = list(range(len(requirements)))
    return needed([], places) if in_conflict(places) else []
