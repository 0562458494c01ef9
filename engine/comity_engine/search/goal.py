"""What a search looks for: within floors and requirements, the smallest gain, then the total."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import lcm
from operator import mul, sub
from typing import Self

from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.requirement import PointRequirement, all_met
from comity_engine.points.sets import half_up, round_up
from comity_engine.rules.satisfaction import Combination
from comity_engine.rules.stake import Contest
from comity_engine.rules.standing import possible_within_limits

MILLIONTHS = 100 * 10**6
"""In a whole share. Gains are ranked in these, so that rounding far below them decides nothing."""


@dataclass(slots=True, repr=False)
class EarlierFloor:
    """A floor that is measured by a playbook which its party has since replaced."""

    party: int
    playbook: PointPlaybook

    def contests(self, present: Sequence[Contest]) -> list[Contest]:
        """As far as this party's satisfaction goes."""
        by_clause = zip(present, self.playbook.positions, strict=True)
        return [replace(each, positions=[own] * len(each.positions)) for each, own in by_clause]

    def is_cleared(self, present: Sequence[Contest], points: list[int]) -> bool:
        playbooks = [self.playbook] * len(present[0].positions)
        totals = Combination(self.contests(present), playbooks, points).totals
        return totals[self.party] >= self.playbook.floor


class Goal:
    """Each list is by party, and counts in that party's weighted totals of satisfaction."""

    def __init__(
        self,
        stake: Combination,
        requirements: Sequence[PointRequirement],
        floors: Sequence[int],
        possible: Sequence[int],
        baseline: Sequence[int] | None = None,
        stake_first: bool = False,
    ) -> None:
        """Gains are shares of the `possible`, less the `baseline`."""
        self.stake, self.requirements, self.floors = stake, requirements, floors
        self.stake_first = stake_first
        """Whether ties go to the `stake` outcome's points."""
        self.earlier_floor: EarlierFloor | None = None
        self.sole_party: int | None = None
        """Set if only this party's total counts, so that any terms with its highest will do."""
        self.pinned: dict[int, int] = {}
        """By clause, the only point that may be tried. Nothing is proven with any."""
        self.scales = [each or 1 for each in possible]
        # A party for which nothing is possible has its whole share with a total of 0.
        self.baseline = baseline or [0 if each else -1 for each in possible]
        self.scale = lcm(*self.scales)
        self.units = [self.scale // scale for scale in self.scales]
        """These bring all parties' gains to one `scale`."""
        self.levels = MILLIONTHS if stake.rules.every_point else self.scale
        self.margins = [round_up(scale, self.levels) for scale in self.scales]
        """Terms that give a party so much more, and nobody less, are sure to rank higher."""

    @classmethod
    def highest_total(
        cls, start: Combination, requirements: Sequence[PointRequirement], party: int
    ) -> Self:
        """That of one party, exactly: a bid becomes a floor, and floors are compared exactly."""
        possible = possible_within_limits(start.contests, start.playbooks)
        # The others start so far ahead that the smallest gain is always this party's.
        baseline = [0 if each == party else -2 * (most or 1) for each, most in enumerate(possible)]
        goal = cls(
            start, requirements, [each.floor for each in start.playbooks], possible, baseline
        )
        goal.sole_party, goal.levels, goal.margins = party, goal.scale, [1] * len(possible)
        return goal

    def allows(self, points: list[int]) -> bool:
        """Whether they meet all but the parties' own floors."""
        floor = self.earlier_floor
        is_cleared = floor is None or floor.is_cleared(self.stake.contests, points)
        return is_cleared and all_met(self.requirements, points)

    def measure(self, totals: Sequence[int]) -> tuple[int, int]:
        """The levels of the smallest gain and of the total gain. Higher is better."""
        gains = list(map(mul, map(sub, totals, self.baseline), self.units))
        scale, levels = self.scale, self.levels
        if levels == scale:
            return min(gains), sum(gains)
        return half_up(min(gains) * levels, scale), half_up(sum(gains) * levels, scale)

    def least_gain(self, level: int) -> int:
        return round_up((2 * level - 1) * self.scale, 2 * self.levels)

    def needs(self, level: int) -> list[int]:
        """What each party must have for the smallest gain to reach a level."""
        gain = self.least_gain(level)
        return [
            max(floor, base + round_up(gain, unit))
            for floor, base, unit in zip(self.floors, self.baseline, self.units, strict=True)
        ]

    def total_need(self, level: int) -> int:
        """What the totals, each times its unit, must add up to for the total gain to reach one."""
        return self.least_gain(level) + sum(map(mul, self.baseline, self.units))


@dataclass(slots=True, repr=False)
class Optimum:
    points: list[int] | None
    """`None` if no combination was found that keeps every floor and requirement."""
    proven: bool
    """That these are the best points, or that there are none."""
