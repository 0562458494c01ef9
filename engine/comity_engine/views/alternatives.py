"""What might have been: the result under each policy, and how near a no-deal came.

All of it follows from sealed positions, so it is for the operator's eyes alone.
"""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, get_args

from comity_contracts.deal import Policy
from comity_contracts.outcome import Outcome
from comity_engine.journal.story import Story
from comity_engine.negotiation.outcome import resolved
from comity_engine.negotiation.resolution import under_policy
from comity_engine.points.sets import Points, shared
from comity_engine.rules.satisfaction import Combination
from comity_engine.search.frontier import Frontier, frontier
from comity_engine.search.goal import Goal
from comity_engine.search.optimum import optimum
from comity_engine.views.approval import follows_counters
from comity_engine.views.conflict import Conflict, conflict_among, owned_requirements


class LimitMiss(NamedTuple):
    """A clause on which the limits leave no point."""

    clause: int
    sides: list[tuple[int, list[int]]]
    """Two: a point with the parties that go no higher, and one with those that go no lower.
    Or else one: the lowest option that the fewest refuse, with those who do."""


@dataclass(slots=True, repr=False)
class FloorMiss:
    combination: Combination
    """The one whose largest shortfall is smallest."""
    shortfalls: dict[int, Fraction]
    """By party: its floor minus its unrounded satisfaction, where that is above 0."""
    proven: bool


class Alternatives:
    def __init__(self, story: Story) -> None:
        self._machine, self._resolution = story.machine, story.resolution

    def by_policy(self) -> dict[Policy, Outcome]:
        """What each makes of the same final offers. Empty if bargaining gave no deal."""
        machine, own, outcomes = self._machine, self._resolution, {}
        for policy in get_args(Policy) if own else ():
            assert own is not None
            other = own if policy == machine.deal.settings.policy else under_policy(own, policy)
            outcomes[policy] = resolved(machine.id, machine.deal, machine.round.number, other)
        return outcomes

    def frontier(self, most: int = 200) -> Frontier | None:
        """`None` unless two parties came to a resolution, with requirements that can be met."""
        resolution = self._resolution
        if (
            resolution is None
            or resolution.possible.has_conflict
            or len(self._machine.playbooks) != 2
        ):
            return None
        return frontier(resolution.by_stake, resolution.requirements, most)

    def conflict(self) -> Conflict | None:
        """`None` unless requirements were the reason for no deal."""
        if self._resolution is None or self._resolution.reason != "requirements":
            return None
        return conflict_among(self._machine.deal, dict(enumerate(self._machine.playbooks)))

    def broken_by_stake(self) -> list[tuple[int | None, str]]:
        """The requirements that the `stake` outcome breaks, each with its party, if it has one."""
        if self._resolution is None:
            return []
        owned = owned_requirements(self._machine.deal, dict(enumerate(self._machine.playbooks)))
        points = self._resolution.by_stake.points
        return [(party, each.text) for party, each in owned if not each.condition.holds(points)]

    def shortfalls_by_stake(self) -> dict[int, Fraction]:
        """By party, how far the `stake` outcome leaves it below its floor, if at all."""
        return self._shortfalls(self._resolution.by_stake) if self._resolution else {}

    def was_kept(self, clause: int) -> bool:
        """Whether it has one feasible point only because no counter reopened it."""
        if self._resolution is None or not self._machine.drafts:
            return False
        contest = self._resolution.contests[clause]
        return len(contest.feasible) < len(shared([own.acceptable for own in contest.positions]))

    def raised_floors(self) -> dict[int, Fraction]:
        """By party: what the first draft gave it, or in a tender what another bid would."""
        if self._resolution is None:
            return {}
        stake, written = self._resolution.by_stake, self._machine.playbooks
        return {
            party: _out_of_100(book.floor, stake, party)
            for party, book in enumerate(stake.playbooks)
            if book.floor > written[party].floor
        }

    def has_floor_from_bid(self, party: int) -> bool:
        """Whether a raised floor is another bid. A first draft's is never lower, so it prevails."""
        machine, tender = self._machine, self._machine.tender
        is_from_draft = follows_counters(machine) and not machine.approvals[party]
        return tender is not None and party == tender.awarding and not is_from_draft

    def limit_misses(self) -> list[LimitMiss]:
        """One for each blocked clause."""
        machine, misses = self._machine, []
        # Limits that a counter set apart block nothing, as such a counter is discarded.
        may_block = machine.playbooks and not machine.drafts
        for index, clause in enumerate(machine.deal.clauses if may_block else ()):
            limits = [playbook.positions[index].acceptable for playbook in machine.playbooks]
            if not shared(limits):
                misses.append(LimitMiss(index, _sides(limits, clause.ordered)))
        return misses

    def floor_miss(self) -> FloorMiss | None:
        """`None` unless the search ended with no combination that clears every floor."""
        resolution = self._resolution
        if resolution is None or resolution.reason in (None, "requirements"):
            return None
        stake = resolution.by_stake
        floors = [playbook.floor for playbook in stake.playbooks]
        full = [stake.rules.full * playbook.total_weight for playbook in stake.playbooks]
        best = optimum(Goal(stake, resolution.requirements, [0] * len(floors), full, floors))
        if best.points is None:
            return None
        nearest = Combination(stake.contests, stake.playbooks, best.points)
        return FloorMiss(nearest, self._shortfalls(nearest), best.proven)

    def _shortfalls(self, terms: Combination) -> dict[int, Fraction]:
        raised = self.raised_floors()
        return {
            party: raised.get(party, Fraction(book.walk_away or 0))
            - _out_of_100(total, terms, party)
            for party, (book, total) in enumerate(zip(terms.playbooks, terms.totals, strict=True))
            if total < book.floor
        }


def _out_of_100(total: int, terms: Combination, party: int) -> Fraction:
    return Fraction(100 * total, terms.rules.full * terms.playbooks[party].total_weight)


def _sides(limits: list[Points], ordered: bool) -> list[tuple[int, list[int]]]:
    low, high = min([points[-1] for points in limits]), max([points[0] for points in limits])
    if ordered and low < high:
        return [
            (low, [party for party, points in enumerate(limits) if points[-1] == low]),
            (high, [party for party, points in enumerate(limits) if points[0] == high]),
        ]
    # A number's limits have no gaps, so this is a choice, and its points can be counted.
    accepted = Counter(point for points in limits for point in points)
    point = min(accepted, key=lambda point: (-accepted[point], point))
    return [(point, [party for party, points in enumerate(limits) if point not in points])]
