"""What each point that enters the search is worth to each party."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import ge, mul
from typing import TypeVar

from comity_engine.points.clause import Number
from comity_engine.points.sets import nearest
from comity_engine.rules.fairness import Combination
from comity_engine.rules.satisfaction import satisfactions
from comity_engine.rules.stake import Contest
from comity_engine.search.work import Work

NUMBER_POINTS = 201
MAX_CELLS = 500_000
"""Points times parties. A larger deal is searched on a sample of its points."""

Worth = tuple[int, ...]
"""By party: satisfaction times weight. Each party counts in its own scale, its total weight."""
Picks = list[int]
"""A combination: by clause, a place in the table's list of points."""

T = TypeVar("T")


@dataclass(slots=True, repr=False)
class Table:
    points: list[list[int]]
    """By clause, in the order that breaks ties. Points that cannot be in an optimum are gone."""
    worths: list[list[Worth]]
    scales: list[int]
    start: Picks
    """At least as good for everybody as the `stake` outcome."""
    complete: bool
    """False for a sample, which proves nothing."""

    def totals(self, picks: Picks) -> list[int]:
        chosen = [worths[pick] for worths, pick in zip(self.worths, picks, strict=True)]
        return list(map(sum, zip(*chosen, strict=True)))

    def terms(self, picks: Picks) -> list[int]:
        return [points[pick] for points, pick in zip(self.points, picks, strict=True)]


def tabulate(stake: Combination, work: Work, *, stake_first: bool = False) -> Table:
    """With `stake_first`, ties go to the `stake` outcome's points."""
    parties = len(stake.playbooks)
    sizes = [_most_points(contest) for contest in stake.contests]
    work.count(min(MAX_CELLS // parties, sum(sizes)) * (12 * parties + 20))
    entering = list(map(_entering, stake.contests, stake.points))
    room = _room(list(map(len, entering)), MAX_CELLS // parties)
    table = Table([], [], [book.total_weight for book in stake.playbooks], [], True)
    weights = zip(*[book.weights for book in stake.playbooks], strict=True)
    for contest, at, points, by_party in zip(
        stake.contests, stake.points, entering, weights, strict=True
    ):
        if len(points) > room:
            points, table.complete = _sample(contest, at, points, room), False
        preferences = [position.prefer for position in contest.positions]
        ranked = []
        for point in points:
            each = satisfactions(contest, point)
            worth = tuple(map(mul, by_party, each))
            if point == at:
                at_stake = worth
            moves = stake_first and point != at
            ranked.append((moves, -min(each), -sum(each), -preferences.count(point), point, worth))
        ranked.sort()
        firsts: dict[Worth, int] = {}
        for entry in ranked:
            firsts.setdefault(entry[-1], entry[-2])
        beaten = _beaten(sorted(firsts, reverse=True))
        worths = [worth for worth in firsts if worth not in beaten]
        table.worths.append(worths)
        table.points.append([firsts[worth] for worth in worths])
        if at_stake in beaten:
            at_stake = next(worth for worth in worths if all(map(ge, worth, at_stake)))
        table.start.append(worths.index(at_stake))
    return table


def _most_points(contest: Contest) -> int:
    """How many points enter the search, give or take a long number's marks."""
    feasible = len(contest.feasible)
    return min(feasible, NUMBER_POINTS) if isinstance(contest.clause, Number) else feasible


def _entering(contest: Contest, at_stake: int) -> Sequence[int]:
    if len(contest.feasible) == _most_points(contest):
        return contest.feasible
    marks = {at_stake, *_nearest_preferences(contest)}
    spaced = evenly_spaced(range(min(marks), max(marks) + 1), NUMBER_POINTS)
    return sorted(marks.union(spaced))


def _nearest_preferences(contest: Contest) -> list[int]:
    preferences = {position.prefer for position in contest.positions}
    return sorted({nearest(contest.feasible, preference) for preference in preferences})


def _room(sizes: list[int], points: int) -> int:
    """The most points that any one clause may have, if all together may have `points`."""
    for done, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - done) > points:
            return points // (len(sizes) - done)
        points -= size
    return max(sizes)


def _sample(contest: Contest, at_stake: int, points: Sequence[int], room: int) -> list[int]:
    marks = {at_stake, *evenly_spaced(_nearest_preferences(contest), room - 1)}
    return sorted(marks.union(evenly_spaced(points, room - len(marks))))


def _beaten(falling: list[Worth]) -> set[Worth]:
    """Worths that another equals or betters for everybody: all of them for two parties, else some.

    Comparing every pair would cost more than it saves.
    """
    beaten = set()
    rivals: list[Worth] = []
    recent = -1 if len(falling[0]) == 2 else -6
    for worth in falling:
        for rival in rivals[recent:]:
            if all(map(ge, rival, worth)):
                beaten.add(worth)
                break
        else:
            rivals.append(worth)
    return beaten


def evenly_spaced(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` items, from the first to the last; places are rounded down."""
    if len(items) <= count:
        return items
    return [items[(len(items) - 1) * step // max(1, count - 1)] for step in range(count)]
