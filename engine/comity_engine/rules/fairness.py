"""The fairness pass: while one party is far behind, flip a close clause its way."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import ge, itemgetter

from comity_contracts.deal import Settings
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.position import Hundredths
from comity_engine.points.sets import between, nearest
from comity_engine.rules.clause_rules import highest_merit
from comity_engine.rules.satisfaction import FULL, overall, satisfactions, weighted_totals
from comity_engine.rules.stake import Contest


@dataclass(slots=True)
class Flip:
    clause: int
    disadvantaged: int
    favoured: int
    start: int
    stop: int


class Combination:
    """A point for every clause, and the satisfaction that follows, kept up as the points move."""

    __slots__ = ("by_clause", "contests", "overall", "playbooks", "points", "totals")

    def __init__(
        self, contests: Sequence[Contest], playbooks: Sequence[PointPlaybook], points: list[int]
    ) -> None:
        self.contests, self.playbooks, self.points = contests, playbooks, points
        self.by_clause = list(map(satisfactions, contests, points))
        self.totals = weighted_totals(playbooks, self.by_clause)
        self.overall = overall(playbooks, self.totals)

    def clears_floors(self) -> bool:
        return all(map(ge, self.totals, [playbook.floor for playbook in self.playbooks]))

    def move_if_fairer(self, clause: int, point: int) -> bool:
        """Moves a clause if that raises the lowest satisfaction, or leaves fewer parties at it."""
        before, after = self.by_clause[clause], satisfactions(self.contests[clause], point)
        totals = [
            total + playbook.weights[clause] * (new - old)
            for total, playbook, old, new in zip(
                self.totals, self.playbooks, before, after, strict=True
            )
        ]
        moved = overall(self.playbooks, totals)
        if _worst_off(moved) <= _worst_off(self.overall):
            return False
        self.points[clause], self.by_clause[clause] = point, after
        self.totals, self.overall = totals, moved
        return True


def _worst_off(each: list[Hundredths]) -> tuple[Hundredths, int]:
    lowest = min(each)
    return lowest, -each.count(lowest)


def fairness_pass(combination: Combination, settings: Settings) -> list[Flip]:
    """Moves `combination`, and gives the flips in the order they were made."""
    disputed = [index for index, contest in enumerate(combination.contests) if contest.dissenters]
    if len(disputed) < 2:
        return []
    allowed_gap, gap_scale = settings.fairness_gap.as_integer_ratio()
    total_stakes = list(
        map(sum, zip(*[combination.contests[c].stakes for c in disputed], strict=True))
    )
    swings_by_pair: dict[tuple[int, int], list[int]] = {}
    flips: dict[int, Flip] = {}
    while True:
        each = combination.overall
        excess = (max(each) - min(each)) * gap_scale - 100 * allowed_gap
        if excess <= 0:
            break
        disadvantaged = each.index(min(each))
        favoured = max(range(len(each)), key=lambda party: (each[party], total_stakes[party]))
        pair = disadvantaged, favoured
        if pair not in swings_by_pair:
            swings_by_pair[pair] = _swing_clauses(combination, disputed, *pair, settings)
        for clause in swings_by_pair[pair]:
            if clause in flips:
                continue
            start = combination.points[clause]
            stop = _flip_stop(combination, clause, *pair, excess, gap_scale)
            if stop != start and combination.move_if_fairer(clause, stop):
                flips[clause] = Flip(clause, disadvantaged, favoured, start, stop)
                break
        else:
            break
    return list(flips.values())


def _swing_clauses(
    combination: Combination,
    disputed: list[int],
    disadvantaged: int,
    favoured: int,
    settings: Settings,
) -> list[int]:
    """The clauses close enough to flip, weakest first."""
    contests = combination.contests
    mine, theirs = (
        combination.playbooks[disadvantaged].weights,
        combination.playbooks[favoured].weights,
    )
    weight = sum([mine[c] for c in disputed])
    leads = [
        mine[c] * (contests[c].stakes[favoured] - contests[c].stakes[disadvantaged])
        for c in disputed
    ]
    weighted_rigidity = max(0, sum(leads))
    swing_margin, scale = settings.swing_margin.as_integer_ratio()
    # margin < swing_margin + rigidity, with both sides multiplied out
    bound = 10_000 * swing_margin * weight + weighted_rigidity * scale
    swings = [c for c in disputed if mine[c] and contests[c].margin * weight * scale < bound]
    # Two ratios that differ do so by at least 1 / weight², so this whole number keeps their order.
    return sorted(swings, key=lambda c: (theirs[c] * weight**2 // mine[c], contests[c].margin))


def _flip_stop(
    combination: Combination,
    clause: int,
    disadvantaged: int,
    favoured: int,
    excess: int,
    scale: int,
) -> int:
    """Where a flip ends: toward its goal, and no farther than closes `excess / scale`."""
    contest, start = combination.contests[clause], combination.points[clause]
    if not contest.clause.ordered:
        return highest_merit(contest, itemgetter(disadvantaged))
    goal = nearest(contest.feasible, contest.positions[disadvantaged].prefer)
    mine, theirs = combination.playbooks[disadvantaged], combination.playbooks[favoured]
    share = mine.weights[clause] * theirs.total_weight + theirs.weights[clause] * mine.total_weight
    share_scale = mine.total_weight * theirs.total_weight
    needed = -(-excess * contest.clause.last * share_scale // (FULL * share * scale))
    if needed >= abs(goal - start):
        return goal
    if goal > start:
        return between(contest.feasible, start + needed, goal)[0]
    return between(contest.feasible, goal, start - needed)[-1]
