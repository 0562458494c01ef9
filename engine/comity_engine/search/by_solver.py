"""The best combination, by the solver: the smallest gain, then the total, then each tie."""

from collections.abc import Iterator, Sequence

from comity_engine.points.clause import Number
from comity_engine.points.conditions import Sum
from comity_engine.points.requirement import all_met, named_clauses
from comity_engine.rules.satisfaction import Combination
from comity_engine.search.candidates import candidates, centre, in_tie_order
from comity_engine.search.encoding import Encoding
from comity_engine.search.goal import Goal, Optimum
from comity_engine.search.solver import Allowed, constant, minus, term
from comity_engine.search.work import Exhausted

_TIES_AT_ONCE = 2**32


def by_solver(goal: Goal, known: list[int] | None, allowed: Allowed) -> Optimum:
    """`known` is the best combination so far that keeps every floor and requirement."""
    search = _Search(goal, allowed)
    for points in known, goal.stake.points:
        search.consider(points)
    try:
        search.prove()
    except Exhausted:
        search.consider(search.latest())
        return Optimum(search.best, False)
    return Optimum(search.best, True)


class _Search:
    def __init__(self, goal: Goal, allowed: Allowed) -> None:
        self.goal, contests = goal, goal.stake.contests
        self.best: list[int] | None = None
        self.measure = 0, 0
        named = named_clauses(goal.requirements)
        points: dict[int, Sequence[int]] = {}
        for clause, contest in enumerate(contests):
            points[clause] = contest.feasible if clause in named else candidates(goal, clause)
            if not isinstance(contest.clause, Number):
                points[clause] = [point for point, _ in in_tie_order(goal, clause, points[clause])]
        clauses = [contest.clause for contest in contests]
        self.encoding = Encoding(clauses, points, goal.requirements, allowed)
        self.solver = self.encoding.solver

    def prove(self) -> None:
        """Returns once `best` is the optimum, or there is none. Raises `Exhausted`."""
        goal, solver, stake = self.goal, self.solver, self.goal.stake
        totals = [
            self.encoding.total(stake.contests, party, playbook.weights)
            for party, playbook in enumerate(stake.playbooks)
        ]
        for total, floor in zip(totals, goal.floors, strict=True):
            solver.require(minus(total, constant(floor)))
        lows, highs = (goal.measure(ends) for ends in zip(*map(solver.bounds, totals), strict=True))

        level = solver.variable(self.measure[0] if self.best else lows[0], highs[0])
        for total, base, scale in zip(totals, goal.baseline, goal.scales, strict=True):
            gain = solver.ceiling(term(level, 2 * scale, -scale), 2 * goal.levels)
            solver.require(minus(minus(total, constant(base)), gain))
        if not self._raise(term(level)):
            return

        level = solver.variable(self.measure[1], highs[1])
        gains = zip(totals, goal.baseline, goal.units, strict=True)
        gain = Sum.of_all([minus(total, constant(base)).times(unit) for total, base, unit in gains])
        solver.require(minus(gain.times(2 * goal.levels), term(level, 2 * goal.scale, -goal.scale)))
        self._raise(term(level))

        for rank in self._tie_ranks():
            self._raise(rank.times(-1))

    def _raise(self, sum: Sum) -> bool:
        """False if no combination keeps every floor and requirement."""
        most = self.solver.maximum(sum)
        if most is None and self.best is None:
            return False
        if most is None or not self.consider(self.latest()):
            raise Exhausted  # the solver contradicts exact arithmetic, so nothing is proven
        return True

    def _tie_ranks(self) -> Iterator[Sum]:
        """Lower wins. Each ranks a few clauses, as digits of one number."""
        encoding, together, count = self.encoding, constant(0), 1
        for clause in range(len(self.goal.stake.points)):
            if clause in encoding.numbers:
                offset = minus(
                    encoding.numbers[clause].times(4), constant(centre(self.goal, clause))
                )
                rank = encoding.at_least(offset, offset.times(-1))
            else:
                chosen = encoding.options[clause].values()
                rank = Sum.of({variable: place for place, variable in enumerate(chosen)}, 0, 1)
            low, high = self.solver.bounds(rank)
            if together.terms and count * (high - low + 1) > _TIES_AT_ONCE:
                yield together
                together, count = constant(0), 1
            together = Sum.of_all([together.times(high - low + 1), rank])
            count *= high - low + 1
        yield together

    def latest(self) -> list[int] | None:
        if (values := self.solver.latest) is None:
            return None
        return [point for _, point in sorted(self.encoding.points(values).items())]

    def consider(self, points: list[int] | None) -> bool:
        """Takes a combination that keeps every floor and requirement, unless it is worse."""
        stake = self.goal.stake
        if points is None or not all_met(self.goal.requirements, points):
            return False
        totals = Combination(stake.contests, stake.playbooks, points).totals
        measure = self.goal.measure(totals)
        if any(map(int.__lt__, totals, self.goal.floors)) or (self.best and measure < self.measure):
            return False
        self.best, self.measure = points, measure
        return True
