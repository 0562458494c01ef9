"""How parties are compared: by their shares of what is possible, and a charge for rigidity.

Both follow from other parties' limits, so no party is ever shown them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from comity_engine.points.clause import Choice
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.position import Hundredths
from comity_engine.points.sets import half_up, within
from comity_engine.rules.satisfaction import satisfaction
from comity_engine.rules.stake import FIRM, Contest


@dataclass(slots=True, repr=False)
class Standings:
    """Each list is by party."""

    possible: list[int]
    """The highest weighted total of satisfaction that the party can have."""
    charges: list[Fraction | int]

    def shares(self, totals: Sequence[int]) -> list[Hundredths]:
        return Standings(self.possible, [0] * len(totals)).of(totals)

    def of(self, totals: Sequence[int]) -> list[Hundredths]:
        standings = []
        for total, possible, charge in zip(totals, self.possible, self.charges, strict=True):
            if not possible:
                total = possible = 1
            hundredths = 10_000 * total * charge.denominator + 100 * charge.numerator * possible
            standings.append(half_up(hundredths, possible * charge.denominator))
        return standings

    def worst_off(self, totals: Sequence[int]) -> tuple[Hundredths, int]:
        """Higher is fairer: the lowest standing, and then fewer parties at it."""
        each = self.of(totals)
        lowest = min(each)
        return lowest, -each.count(lowest)


def best_point(contest: Contest, party: int) -> tuple[int, int]:
    """A feasible point that suits a party best, and its satisfaction there."""
    clause, position, feasible = contest.clause, contest.positions[party], contest.feasible
    if position.scores and position.aim in feasible:
        return position.aim, position.scores[position.aim]
    rules, point = contest.rules, within(position.aim, feasible[0], feasible[-1])
    if position.gaining_side:
        point = feasible[0 if position.gaining_side < 0 else -1]
    value = satisfaction(clause, position, party, point, rules)
    if isinstance(clause, Choice) and (value < rules.full or point not in feasible):
        values = [satisfaction(clause, position, party, each, rules) for each in feasible]
        value = max(values)
        point = feasible[values.index(value)]
    return point, value


def possible_within_limits(
    contests: Sequence[Contest], playbooks: Sequence[PointPlaybook]
) -> list[int]:
    """What is possible if no requirement stands in the way."""
    rules = contests[0].rules
    if not rules.shares:
        return [rules.full * playbook.total_weight for playbook in playbooks]
    possible = [0] * len(playbooks)
    for party, playbook in enumerate(playbooks):
        for clause, weight in enumerate(playbook.weights):
            possible[party] += weight and weight * best_point(contests[clause], party)[1]
    return possible


def charge(playbook: PointPlaybook, disputed: Sequence[int], cost: Decimal) -> Fraction | int:
    """Firmness is a budget that averages 3. Who spends more is treated as that much better off."""
    beyond = [playbook.positions[c].firmness - FIRM for c in disputed if playbook.weights[c]]
    if sum(beyond) <= 0:
        return 0
    numerator, denominator = cost.as_integer_ratio()
    return Fraction(numerator * sum(beyond), denominator * len(beyond))
