"""How content each party is with a term, and with the whole deal."""

from collections.abc import Sequence
from operator import ge, mul

from comity_engine.points.clause import Number, PointClause
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.position import Hundredths, PointPosition
from comity_engine.points.sets import half_up
from comity_engine.rules.stake import Contest
from comity_engine.rules.versions import Rules


def length(clause: PointClause, position: PointPosition, side: int) -> int:
    """What a distance from the preference is measured against: below it if `side` is negative."""
    if side and isinstance(clause, Number):
        return (position.room_below if side < 0 else position.room_above) or clause.last or 1
    return clause.last or 1


def offset(position: PointPosition, point: int) -> int:
    """The distance from the preference, negative below it."""
    return point - position.low if point < position.low else max(0, point - position.high)


def satisfaction(
    clause: PointClause, position: PointPosition, party: int, point: int, rules: Rules
) -> int:
    """100 × (1 − distance / length + 0.15 × bias), within 0..100; or the party's score.

    Past the aim of a party that awards a tender, it is 100 × (1 + distance / last).
    """
    if position.scores:
        return position.scores[point]
    away, bias = offset(position, point), clause.bias(point, party)
    if not away and bias >= 0:
        if position.gaining_side and (past := (point - position.aim) * position.gaining_side) > 0:
            return rules.full + rules.rounded(rules.full * past, clause.last)
        return rules.full
    whole = length(clause, position, away)
    if away and not clause.ordered:
        away = whole
    # A thousandth of bias is worth 3 / 20,000.
    part = 20_000 * (whole - abs(away)) + 3 * bias * whole
    return min(rules.full, max(0, rules.rounded(rules.full * part, 20_000 * whole)))


def satisfactions(contest: Contest, point: int) -> list[int]:
    clause, rules = contest.clause, contest.rules
    return [
        position.scores[point]
        if position.scores
        else satisfaction(clause, position, party, point, rules)
        for party, position in enumerate(contest.positions)
    ]


def satisfactions_at(contest: Contest, points: Sequence[int]) -> list[tuple[int, ...]]:
    """The same for many points, by point."""
    clause, rules, by_party = contest.clause, contest.rules, []
    for party, position in enumerate(contest.positions):
        if not (scores := position.scores):
            by_party.append([satisfaction(clause, position, party, p, rules) for p in points])
        else:
            is_all = isinstance(points, range) and len(points) == len(scores)
            by_party.append(scores if is_all else [scores[point] for point in points])
    return list(zip(*by_party, strict=True))


def own_satisfactions(
    deal: PointDeal, playbook: PointPlaybook, party: int, points: Sequence[int], rules: Rules
) -> tuple[int, list[int]]:
    """One party's weighted total with some terms, and its satisfaction by clause."""
    by_clause = zip(deal.clauses, playbook.positions, points, strict=True)
    each = [satisfaction(clause, own, party, point, rules) for clause, own, point in by_clause]
    return sum(map(mul, playbook.weights, each)), each


def shown(total: int, weight: int, rules: Rules) -> Hundredths:
    """A weighted total of satisfaction, as people are shown it."""
    return half_up(10_000 * total, rules.full * weight)


class Combination:
    """A point for every clause, and the satisfaction that follows, kept up as the points move."""

    __slots__ = ("by_clause", "contests", "playbooks", "points", "rules", "totals")

    def __init__(
        self, contests: Sequence[Contest], playbooks: Sequence[PointPlaybook], points: list[int]
    ) -> None:
        self.contests, self.playbooks, self.points = contests, playbooks, points
        self.rules = contests[0].rules
        self.by_clause = list(map(satisfactions, contests, points))
        self.totals: list[int] = [
            sum(map(mul, playbook.weights, own))
            for playbook, own in zip(playbooks, zip(*self.by_clause, strict=True), strict=True)
        ]
        """By party: its unrounded overall satisfaction, times its total weight."""

    @property
    def overall(self) -> list[Hundredths]:
        return self.overall_for(self.totals)

    def overall_for(self, totals: Sequence[int]) -> list[Hundredths]:
        by_party = zip(totals, self.playbooks, strict=True)
        return [shown(total, playbook.total_weight, self.rules) for total, playbook in by_party]

    def with_clause(self, clause: int, party: int) -> Hundredths:
        return shown(self.by_clause[clause][party], 1, self.rules)

    def clears_floors(self) -> bool:
        return all(map(ge, self.totals, [playbook.floor for playbook in self.playbooks]))

    def totals_with(self, clause: int, point: int) -> list[int]:
        """What they would be after a move."""
        before, after = self.by_clause[clause], satisfactions(self.contests[clause], point)
        return [
            total + playbook.weights[clause] * (new - old)
            for total, playbook, old, new in zip(
                self.totals, self.playbooks, before, after, strict=True
            )
        ]

    def move(self, clause: int, point: int) -> None:
        self.totals = self.totals_with(clause, point)
        self.points[clause] = point
        self.by_clause[clause] = satisfactions(self.contests[clause], point)
