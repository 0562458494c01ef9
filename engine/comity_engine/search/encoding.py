"""A deal's points, requirements and satisfaction as the solver's variables and inequalities."""

from collections.abc import Iterable, Mapping, Sequence

from comity_engine.points.clause import Number, PointClause
from comity_engine.points.conditions import (
    Alike,
    AllOf,
    Among,
    AnyOf,
    Condition,
    NotNegative,
    Product,
    Sum,
)
from comity_engine.points.requirement import PointRequirement
from comity_engine.rules.satisfaction import length, satisfaction
from comity_engine.rules.stake import Contest
from comity_engine.search.cp_sat import Values
from comity_engine.search.solver import Allowed, Solver, constant, minus, term


class Encoding:
    def __init__(
        self,
        clauses: Sequence[PointClause],
        points: Mapping[int, Sequence[int]],
        requirements: Iterable[PointRequirement],
        allowed: Allowed,
    ) -> None:
        """`points` are by clause, and a number's are a run. Other clauses stay out of the model."""
        self.solver = solver = Solver(allowed)
        self.numbers: dict[int, Sum] = {}
        """By clause, its point."""
        self.options: dict[int, dict[int, int]] = {}
        """By clause and point, the variable that is 1 if it is chosen."""
        for clause, given in points.items():
            if isinstance(clauses[clause], Number):
                # Counting from the first point keeps a narrow stretch of a long number small.
                self.numbers[clause] = solver.number(given[0], given[-1])
            else:
                self.options[clause] = dict(zip(given, solver.one_of(len(given)), strict=True))
        self._products: dict[Product, Sum] = {}
        for requirement in requirements:
            self._require(requirement.condition, None)

    def points(self, values: Values) -> dict[int, int]:
        points = {clause: point.numerator(values) for clause, point in self.numbers.items()}
        for clause, options in self.options.items():
            [points[clause]] = [point for point, chosen in options.items() if values[chosen]]
        return points

    def total(self, contests: Sequence[Contest], party: int, weights: Sequence[int]) -> Sum:
        """A sum that can be the party's weighted total over the model's clauses, and no more."""
        return Sum.of_all(
            [
                self._satisfaction(clause, contests[clause], party).times(weights[clause])
                for clause in (*self.numbers, *self.options)
                if weights[clause]
            ]
        )

    def allows_other_than(self, points: Sequence[int], guide: Sum) -> bool:
        """Raises `Exhausted`."""
        differences: list[Condition] = [
            Among(clause, frozenset([points[clause]]), wanted=False) for clause in self.options
        ]
        for clause in self.numbers:
            rise = minus(term(clause), constant(points[clause]))
            differences += NotNegative(rise).opposite(), NotNegative(rise.times(-1)).opposite()
        differs = self.solver.variable(0, 1)
        self._require(AnyOf(differences), differs)
        return self.solver.allows(differs, guide)

    def at_least(self, *sums: Sum) -> Sum:
        """One that can be the largest of the sums, and cannot be less."""
        solver = self.solver
        lows, highs = zip(*map(solver.bounds, sums), strict=True)
        rivals = [each for each, high in zip(sums, highs, strict=True) if high > max(lows)]
        if not rivals:
            return constant(max(lows))
        if len(rivals) == 1 and solver.bounds(rivals[0])[0] == max(lows):
            return rivals[0]
        largest = solver.number(max(lows), max(highs))
        for each in sums:
            solver.require(minus(largest, each))
        return largest

    def _satisfaction(self, index: int, contest: Contest, party: int) -> Sum:
        clause, position, rules = contest.clause, contest.positions[party], contest.rules
        if index in self.options:
            by_variable = {
                chosen: satisfaction(clause, position, party, point, rules)
                for point, chosen in self.options[index].items()
            }
            least = min(by_variable.values())
            return Sum.of({chosen: each - least for chosen, each in by_variable.items()}, least, 1)
        left, point = constant(rules.full), self.numbers[index]

        def taken(distance: Sum, whole: int) -> Sum:
            """Satisfaction is rounded up, so what a distance takes from it is rounded down."""
            return self.solver.ceiling(
                minus(distance.times(rules.full), constant(whole - 1)), whole
            )

        if side := -position.gaining_side:
            # It falls at least as steeply as it rises, so the larger loss is always the true one.
            distance = minus(point, constant(position.aim)).times(side)
            lengths = length(clause, position, side), clause.last or 1
            return minus(left, self.at_least(*[taken(distance, whole) for whole in lengths]))
        for side, end in (-1, position.low), (1, position.high):
            distance = self.at_least(constant(0), minus(point, constant(end)).times(side))
            left = minus(left, taken(distance, length(clause, position, side)))
        return left

    def _require(self, condition: Condition, when: int | None) -> None:
        solver = self.solver
        match condition:
            case AllOf(parts):
                for part in parts:
                    self._require(part, when)
            case AnyOf(parts):
                holds = [solver.variable(0, 1) for _ in parts]
                solver.require_any(holds, when)
                for part, variable in zip(parts, holds, strict=True):
                    self._require(part, variable)
            case NotNegative(sum):
                solver.require(self._sum(sum), when)
            case Among(clause, listed, wanted):
                options = self.options[clause].items()
                solver.require_any([v for p, v in options if (p in listed) == wanted], when)
            case Alike(clauses=(first, second), wanted=wanted):
                for point, chosen in self.options[first].items():
                    match = condition.match(point)
                    other = None if match is None else self.options[second].get(match)
                    matched = constant(0) if other is None else term(other)
                    allowed = matched if wanted else minus(constant(1), matched)
                    solver.require(minus(allowed, term(chosen)), when)

    def _sum(self, sum: Sum) -> Sum:
        """Its numerator, in variables."""
        parts = [self._term(each).times(times) for each, times in sum.terms]
        return Sum.of_all([constant(sum.constant), *parts])

    def _term(self, part: int | Product) -> Sum:
        if isinstance(part, int):
            return self.numbers[part]
        if part not in self._products:
            self._products[part] = term(
                self.solver.product(*map(self._sum, (part.left, part.right)))
            )
        return self._products[part]
