"""The six rules that decide a clause on its own. The first that applies decides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from comity_contracts.outcome import Rule
from comity_engine.points.clause import Choice
from comity_engine.points.sets import Points, around, between
from comity_engine.rules.satisfaction import Combination, satisfactions_at
from comity_engine.rules.stake import BasisPoints, Contest
from comity_engine.rules.standing import Standings


@dataclass(slots=True)
class Ruling:
    point: int
    rule: Rule
    converged: bool
    leader: int | None
    tied: Sequence[int] = ()
    """The points between which the rule cannot choose, if there are several."""


def rule_on(contest: Contest, common_offer: tuple[int, int], similar: BasisPoints) -> Ruling:
    """`common_offer` is the range that lies in every offer; its ends cross if there is none."""
    zone, wishes = between(contest.feasible, *common_offer), contest.wishes
    if not (contest.spread or zone):  # a term that was kept from the last draft
        return Ruling(contest.feasible[0], "limits", False, None)
    if not contest.spread:
        # The whole zone suits everybody fully, so only a gain past an aim makes one point fairer.
        near = _nearest_mean(zone, wishes)
        is_tied = len(near) > 1 and any(each.gaining_side for each in contest.positions)
        return Ruling(near[0], "unanimous", True, None, near if is_tied else ())
    if not contest.dissenters:
        point = wishes[0] if contest.clause.ordered else contest.feasible[0]
        return Ruling(point, "limits", bool(zone), None)
    leader = contest.top if contest.margin >= similar else None
    if len(zone) == 1:
        return Ruling(zone[0], "overlap", True, leader)

    firm = [] if leader is None else contest.firm_dissenters()
    rule: Rule = "balanced" if leader is None else "compromise" if firm else "winner"
    candidates, leaders = zone or contest.feasible, wishes[contest.top]
    best: Sequence[int]
    if not contest.clause.ordered:
        best = highest_merit(contest, _merit(rule, contest.top, firm))
    elif rule == "balanced":
        best = _balanced(contest, candidates)
    elif rule == "winner":
        best = _nearest_mean(candidates, [leaders])
    else:
        best = _compromise(candidates, leaders, [wishes[party] for party in firm])
    return Ruling(best[0], rule, bool(zone), leader, best if len(best) > 1 else ())


def break_ties(rulings: Sequence[Ruling], combination: Combination, standings: Standings) -> None:
    """Moves each tied clause, once, to the point that is best for the worst-off party."""
    for clause, ruling in enumerate(rulings):
        if ruling.tied:
            each = [standings.worst_off(combination.totals_with(clause, p)) for p in ruling.tied]
            ruling.point = ruling.tied[each.index(max(each))]
            combination.move(clause, ruling.point)


def _lowest(points: Points, rank: Callable[[int], Any]) -> list[int]:
    ranks = list(map(rank, points))
    return _ranked(points, ranks, min(ranks))


def _ranked(points: Points, ranks: list[Any], rank: object) -> list[int]:
    """Every point that has a certain rank."""
    return [point for point, each in zip(points, ranks, strict=True) if each == rank]


def _nearest_mean(points: Points, spots: Sequence[int]) -> Sequence[int]:
    if len(points) == 1:
        return points
    total, count = sum(spots), len(spots)
    return _lowest(around(points, total, count), lambda point: abs(point * count - total))


def _balanced(contest: Contest, candidates: Points) -> list[int]:
    """The least one-sided candidates between the wishes; then the nearest to their mean."""
    wishes = contest.wishes
    total, count = sum(wishes), len(wishes)
    pool = between(candidates, min(wishes), max(wishes)) or candidates
    biases = contest.clause.biases if isinstance(contest.clause, Choice) else {}
    if not biases:
        pool = around(pool, total, count)

    def rank(point: int) -> tuple[int, int, int]:
        return (
            max(map(abs, biases[point].values())) if point in biases else 0,
            abs(point * count - total),
            abs(point - wishes[contest.top]) if contest.margin > 0 else 0,
        )

    return _lowest(pool, rank)


def _compromise(candidates: Points, leaders: int, firm_dissenters: list[int]) -> list[int]:
    """The candidates nearest the spot 30% of the way from the leader to the firm dissenters."""
    count = len(firm_dissenters)
    spot, scale = 7 * leaders * count + 3 * sum(firm_dissenters), 10 * count
    return _lowest(
        around(candidates, spot, scale),
        lambda point: (abs(point * scale - spot), abs(point - leaders)),
    )


Merit = Callable[[Sequence[int]], int]


def _merit(rule: Rule, leader: int, firm: list[int]) -> Merit:
    if rule == "balanced":
        return min
    if rule == "winner":
        return itemgetter(leader)
    # The leader's own figure keeps what is picked a tuple, and is made up for in its weight.
    weight, picked = 7 * len(firm) - 3, itemgetter(leader, *firm)
    return lambda each: weight * each[leader] + 3 * sum(picked(each))


def highest_merit(contest: Contest, merit: Merit) -> list[int]:
    """The best feasible options of an unordered choice. Total satisfaction breaks ties."""
    by_point = satisfactions_at(contest, contest.feasible)
    merits = list(map(merit, by_point))
    if merits.count(highest := max(merits)) == 1:
        return [contest.feasible[merits.index(highest)]]
    ranks = list(zip(merits, map(sum, by_point), strict=True))
    return _ranked(contest.feasible, ranks, max(ranks))
