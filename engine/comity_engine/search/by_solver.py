"""The best combination, by the solver: the smallest gain, then the total, then each tie."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import ge

from comity_engine.points.clause import Number
from comity_engine.points.conditions import Sum
from comity_engine.points.requirement import named_clauses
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


def meeting_requirements(goal: Goal) -> dict[int, int]:
    """Points for the clauses that they name, with a high total share. Empty if none are found."""
    contests = goal.stake.contests
    named = {clause: contests[clause].feasible for clause in named_clauses(goal.requirements)}
    clauses, allowed = [contest.clause for contest in contests], Allowed.with_effort("usual")
    encoding = Encoding(clauses, named, goal.requirements, allowed)
    shares = [
        encoding.total(contests, party, playbook.weights).times(goal.units[party])
        for party, playbook in enumerate(goal.stake.playbooks)
    ]
    with suppress(Exhausted):
        encoding.solver.maximum(Sum.of_all(shares))
    return encoding.points(values) if (values := encoding.solver.latest) else {}


class _Search:
    def __init__(self, goal: Goal, allowed: Allowed) -> None:
        self.goal, contests = goal, goal.stake.contests
        self.best: list[int] | None = None
        self.measure = 0, 0
        named = named_clauses(goal.requirements)
        points: dict[int, Sequence[int]] = {}
        for clause, contest in enumerate(contests):
            entering = (
                contest.feasible
                if clause in named or goal.earlier_floor
                else candidates(goal, clause)
            )
            points[clause] = entering
            if not isinstance(contest.clause, Number):
                points[clause] = [point for point, _ in in_tie_order(goal, clause, entering)]
        clauses = [contest.clause for contest in contests]
        self.encoding = Encoding(clauses, points, goal.requirements, allowed)
        self.solver = self.encoding.solver

    def prove(self) -> None:
        """Returns once `best` is the optimum, or there is none. Raises `Exhausted`."""
        goal, solver, stake = self.goal, self.solver, self.goal.stake
        gains = []
        for party, playbook in enumerate(stake.playbooks):
            total = self.encoding.total(stake.contests, party, playbook.weights)
            solver.require(minus(total, constant(goal.floors[party])))
            gains.append(minus(total, constant(goal.baseline[party])))
        if earlier := goal.earlier_floor:
            contests, playbook = earlier.contests(stake.contests), earlier.playbook
            total = self.encoding.total(contests, earlier.party, playbook.weights)
            solver.require(minus(total, constant(playbook.floor)))
        if goal.sole_party is not None:
            self._prove_highest(gains[goal.sole_party], goal.units[goal.sole_party])
            return
        lowest, highest = goal.measure([0] * len(gains)), goal.measure(goal.scales)

        level = solver.variable(self.measure[0] if self.best else lowest[0], highest[0])
        for gain, scale in zip(gains, goal.scales, strict=True):
            solver.require(minus(gain.times(2 * goal.levels), term(level, 2 * scale, -scale)))
        smallest = solver.maximum(term(level))
        if smallest is None and self.best is None:
            return
        reached = self.consider(latest := self.latest())
        if latest is None or reached is None or not smallest == reached[0] == self.measure[0]:
            raise Exhausted  # the solver contradicts exact arithmetic, so nothing is proven
        # Most hard deals have one optimum, and one proof of that saves a proof for each later step.
        if latest == self.best and not self.encoding.allows_other_than(latest, term(level)):
            return

        level = solver.variable(self.measure[1], highest[1])
        together = Sum.of_all(list(map(Sum.times, gains, goal.units)))
        needed = term(level, 2 * goal.scale, -goal.scale)
        solver.require(minus(together.times(2 * goal.levels), needed))
        measure = smallest, solver.maximum(term(level))

        ranks = [solver.maximum(rank.times(-1)) for rank in self._tie_ranks()]
        if None in ranks or self.consider(self.latest()) != measure or self.measure != measure:
            raise Exhausted

    def _prove_highest(self, gain: Sum, unit: int) -> None:
        most = self.solver.maximum(gain)
        if most is None and self.best is None:
            return
        reached = self.consider(self.latest())
        if most is None or reached is None or not most * unit == reached[0] == self.measure[0]:
            raise Exhausted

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

    def consider(self, points: list[int] | None) -> tuple[int, int] | None:
        """Gives the measure if it keeps every floor and requirement, and takes it unless worse."""
        goal, stake = self.goal, self.goal.stake
        if points is None or not goal.allows(points):
            return None
        totals = Combination(stake.contests, stake.playbooks, points).totals
        if not all(map(ge, totals, goal.floors)):
            return None
        measure = goal.measure(totals)
        if self.best is None or measure >= self.measure:
            self.best, self.measure = points, measure
        return measure
