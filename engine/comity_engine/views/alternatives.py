"""What might have been: the result under each policy, and how near a no-deal came.

All of it follows from sealed positions, so it is for the operator's eyes alone.
"""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import get_args

from comity_contracts.deal import Policy
from comity_engine.journal.story import Story
from comity_engine.negotiation.resolution import Resolution, under_policy
from comity_engine.points.clause import PointClause
from comity_engine.points.sets import Points, shared
from comity_engine.rules.fairness import Combination
from comity_engine.search.optimum import optimum
from comity_engine.search.table import tabulate
from comity_engine.search.work import Work


def by_policy(story: Story) -> dict[Policy, Resolution]:
    """Each policy's resolution of the same final offers. Empty if bargaining gave no deal."""
    if (own := story.resolution) is None:
        return {}
    return {
        policy: own if policy == story.deal.settings.policy else under_policy(own, policy)
        for policy in get_args(Policy)
    }


@dataclass(slots=True, repr=False)
class LimitsApart:
    """On an ordered clause, some parties accept only points above all that others accept."""

    clause: int
    low: int
    low_parties: list[int]
    """They go no higher than `low`."""
    high: int
    high_parties: list[int]
    """They go no lower than `high`."""


@dataclass(slots=True, repr=False)
class OptionRefused:
    """Every option is refused by somebody. This is the lowest that the fewest refuse."""

    clause: int
    point: int
    parties: list[int]


def limit_misses(story: Story) -> list[LimitsApart | OptionRefused]:
    """One for each blocked clause."""
    negotiation = story.negotiation
    if not (negotiation.end and negotiation.end.blocked):
        return []
    misses = []
    for index, clause in enumerate(negotiation.deal.clauses):
        limits = [playbook.positions[index].acceptable for playbook in negotiation.playbooks]
        if not shared(limits):
            misses.append(_miss(index, clause, limits))
    return misses


def _miss(index: int, clause: PointClause, limits: list[Points]) -> LimitsApart | OptionRefused:
    low, high = min([points[-1] for points in limits]), max([points[0] for points in limits])
    if clause.ordered and low < high:
        low_parties = [party for party, points in enumerate(limits) if points[-1] == low]
        high_parties = [party for party, points in enumerate(limits) if points[0] == high]
        return LimitsApart(index, low, low_parties, high, high_parties)
    # A number's limits have no gaps, so this is a choice, and its points can be counted.
    accepted = Counter(point for points in limits for point in points)
    point = min(accepted, key=lambda point: (-accepted[point], point))
    return OptionRefused(
        index, point, [p for p, points in enumerate(limits) if point not in points]
    )


@dataclass(slots=True, repr=False)
class FloorMiss:
    combination: Combination
    """The combination whose largest shortfall is smallest."""
    shortfalls: dict[int, Fraction]
    """By party: `walk_away` minus its unrounded satisfaction, where that is above 0."""
    proven: bool


def floor_miss(story: Story) -> FloorMiss | None:
    """`None` unless the search ended with no combination that clears every floor."""
    if story.resolution is None or story.resolution.reason is None:
        return None
    stake, work = story.resolution.by_stake, Work()
    floors = [playbook.floor for playbook in stake.playbooks]
    nearest = optimum(tabulate(stake, work), floors, [0] * len(floors), work)
    combination = Combination(stake.contests, stake.playbooks, nearest.points)
    shortfalls = {
        party: Fraction(book.walk_away or 0) - Fraction(total, 100 * book.total_weight)
        for party, (book, total) in enumerate(zip(stake.playbooks, combination.totals, strict=True))
        if total < book.floor
    }
    return FloorMiss(combination, shortfalls, nearest.proven)
