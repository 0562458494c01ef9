"""The fairness pass: while one party is far behind, flip a close clause its way."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from comity_contracts.deal import Settings
from comity_engine.points.clause import Number
from comity_engine.points.sets import between, nearest, round_up
from comity_engine.rules.clause_rules import highest_merit
from comity_engine.rules.satisfaction import Combination, length, offset
from comity_engine.rules.stake import Contest
from comity_engine.rules.standing import Standings


@dataclass(slots=True)
class Flip:
    clause: int
    disadvantaged: int
    favoured: int
    start: int
    stop: int


def clauses_in_the_pass(contests: Sequence[Contest]) -> list[int]:
    """The disputed clauses, or none if the pass does not run."""
    disputed = [index for index, contest in enumerate(contests) if contest.dissenters]
    if len(disputed) != 1:
        return disputed
    alone = contests[disputed[0]]
    has_limit = any(position.has_limit for position in alone.positions)
    return disputed if has_limit and isinstance(alone.clause, Number) else []


def fairness_pass(
    combination: Combination, disputed: list[int], standings: Standings, settings: Settings
) -> list[Flip]:
    """Moves `combination`, and gives the flips in the order they were made."""
    if not disputed:
        return []
    allowed_gap, gap_scale = settings.fairness_gap.as_integer_ratio()
    total_stakes = list(
        map(sum, zip(*[combination.contests[c].stakes for c in disputed], strict=True))
    )
    swings_by_pair: dict[tuple[int, int], list[int]] = {}
    flips: dict[int, Flip] = {}
    while True:
        each = standings.of(combination.totals)
        excess = (max(each) - min(each)) * gap_scale - 100 * allowed_gap
        if excess <= 0:
            break
        disadvantaged = each.index(min(each))
        favoured = max(range(len(each)), key=lambda party: (each[party], total_stakes[party]))
        pair, worst = (disadvantaged, favoured), (min(each), -each.count(min(each)))
        if pair not in swings_by_pair:
            swings_by_pair[pair] = _swing_clauses(combination, disputed, *pair, settings)
        for clause in swings_by_pair[pair]:
            if clause in flips:
                continue
            start = combination.points[clause]
            stop = _flip_stop(combination, standings, clause, pair, excess, gap_scale)
            if stop != start and standings.worst_off(combination.totals_with(clause, stop)) > worst:
                combination.move(clause, stop)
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
    standings: Standings,
    clause: int,
    pair: tuple[int, int],
    excess: int,
    scale: int,
) -> int:
    """Where a flip ends: toward its goal, and no farther than closes `excess / scale`."""
    contest, start = combination.contests[clause], combination.points[clause]
    disadvantaged = pair[0]
    if not contest.clause.ordered:
        return highest_merit(contest, itemgetter(disadvantaged))[0]
    goal = nearest(contest.feasible, contest.wishes[disadvantaged])
    sides = offset(contest.positions[disadvantaged], start), goal - start
    rate, divisor = 0, 1  # the hundredths of standing that one point closes
    for party, side in zip(pair, sides, strict=True):
        if possible := standings.possible[party]:
            whole = 10_000 * combination.rules.full * combination.playbooks[party].weights[clause]
            per = possible * length(contest.clause, contest.positions[party], side)
            rate, divisor = rate * per + whole * divisor, divisor * per
    if not rate:
        return goal
    needed = round_up(excess * divisor, rate * scale)
    if needed >= abs(goal - start):
        return goal
    if goal > start:
        return between(contest.feasible, start + needed, goal)[0]
    return between(contest.feasible, goal, start - needed)[-1]
