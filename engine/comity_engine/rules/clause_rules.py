"""The five rules that decide a clause on its own. The first that applies decides."""

from collections.abc import Callable
from dataclasses import dataclass

from comity_contracts.outcome import Rule
from comity_engine.points.clause import Choice
from comity_engine.points.position import Hundredths
from comity_engine.points.sets import Points, around, between, nearest
from comity_engine.rules.satisfaction import satisfactions
from comity_engine.rules.stake import BasisPoints, Contest
from comity_engine.rules.versions import Rules


@dataclass(slots=True)
class Ruling:
    point: int
    rule: Rule
    converged: bool
    leader: int | None


def rule_on(
    contest: Contest, common_offer: tuple[int, int], similar: BasisPoints, rules: Rules
) -> Ruling:
    """`common_offer` is the range that lies in every offer; its ends cross if there is none."""
    preferred = contest.positions[contest.top].prefer
    if not contest.dissenters:
        return Ruling(preferred, "unanimous", True, None)
    leader = contest.top if contest.margin >= similar else None
    zone = between(contest.feasible, *common_offer)
    if len(zone) == 1:
        return Ruling(zone[0], "overlap", True, leader)

    firm = contest.firm_dissenters(rules)
    rule: Rule = "balanced" if leader is None else "compromise" if firm else "winner"
    candidates = zone or contest.feasible
    if not contest.clause.ordered:
        point = highest_merit(contest, _merit(rule, contest.top, firm))
    elif rule == "balanced":
        point = _balanced(contest, candidates)
    elif rule == "winner":
        point = nearest(candidates, preferred)
    else:
        point = _compromise(candidates, preferred, [contest.positions[p].prefer for p in firm])
    return Ruling(point, rule, bool(zone), leader)


def _balanced(contest: Contest, candidates: Points) -> int:
    """The least one-sided candidate between the preferences; then the nearest to their mean."""
    preferences = [position.prefer for position in contest.positions]
    total, count = sum(preferences), len(preferences)
    pool = between(candidates, min(preferences), max(preferences)) or candidates
    biases = contest.clause.biases if isinstance(contest.clause, Choice) else {}
    if not biases:
        pool = around(pool, total, count)

    def rank(point: int) -> tuple[int, int, int]:
        return (
            max(map(abs, biases[point].values())) if point in biases else 0,
            abs(point * count - total),
            abs(point - preferences[contest.top]) if contest.margin > 0 else 0,
        )

    return min(pool, key=rank)


def _compromise(candidates: Points, leaders: int, firm_dissenters: list[int]) -> int:
    """The candidate nearest the spot 30% of the way from the leader to the firm dissenters."""
    count = len(firm_dissenters)
    spot, scale = 7 * leaders * count + 3 * sum(firm_dissenters), 10 * count
    return min(
        around(candidates, spot, scale),
        key=lambda point: (abs(point * scale - spot), abs(point - leaders)),
    )


Merit = Callable[[list[Hundredths]], int]


def _merit(rule: Rule, leader: int, firm: list[int]) -> Merit:
    if rule == "balanced":
        return min
    if rule == "winner":
        return lambda each: each[leader]
    return lambda each: 7 * len(firm) * each[leader] + 3 * sum([each[party] for party in firm])


def highest_merit(contest: Contest, merit: Merit) -> int:
    """The best feasible option of an unordered choice. Ties: total satisfaction, then lower."""

    def rank(point: int) -> tuple[int, int]:
        each = satisfactions(contest, point)
        return merit(each), sum(each)

    return max(contest.feasible, key=rank)
