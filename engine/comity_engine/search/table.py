"""What each point that enters the search is worth to each party."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import ge, mul, sub

from comity_engine.points.clause import Number
from comity_engine.points.sets import Points, nearest
from comity_engine.search.candidates import (
    SAMPLED_POINTS,
    candidates,
    evenly_spaced,
    in_tie_order,
    nearest_aims,
)
from comity_engine.search.goal import Goal
from comity_engine.search.work import Work

MAX_CELLS = 500_000
"""Points times parties. A larger deal is searched on a sample of its points."""
MAX_NUMBER_POINTS = 2_500
"""Of all numbers together. With more, the table holds a sample of each, and the solver decides."""

Worth = tuple[int, ...]
"""By party: satisfaction times weight. Each party counts in its own scale."""
Picks = list[int]
"""A combination: by clause, a place in the table's list of points."""


@dataclass(slots=True, repr=False)
class Table:
    points: list[list[int]]
    """By clause, in the order that breaks ties. Points that cannot be in an optimum are gone."""
    worths: list[list[Worth]]
    start: Picks
    """At least as good for everybody as the `stake` outcome, on each clause that is not pinned."""
    complete: bool
    """False for a sample, which proves nothing."""

    def totals(self, picks: Picks) -> list[int]:
        chosen = [worths[pick] for worths, pick in zip(self.worths, picks, strict=True)]
        return list(map(sum, zip(*chosen, strict=True)))

    def terms(self, picks: Picks) -> list[int]:
        return [points[pick] for points, pick in zip(self.points, picks, strict=True)]


def tabulate(goal: Goal, work: Work) -> Table:
    """Takes no notice of requirements."""
    stake, parties = goal.stake, len(goal.floors)
    entering = [candidates(goal, clause) for clause in range(len(stake.points))]
    rooms = _rooms(goal, list(map(len, entering)))
    work.count(sum(rooms) * (12 * parties + 20))
    table = Table([], [], [], True)
    weights = zip(*[book.weights for book in stake.playbooks], strict=True)
    for clause, (points, by_party) in enumerate(zip(entering, weights, strict=True)):
        if len(points) > rooms[clause]:
            points, table.complete = _sample(goal, clause, points, rooms[clause]), False
        firsts: dict[Worth, int] = {}
        for point, each in in_tie_order(goal, clause, points):
            firsts.setdefault(tuple(map(mul, by_party, each)), point)
        worths = _unbeaten(list(firsts), goal.margins)
        table.worths.append(worths)
        table.points.append([firsts[worth] for worth in worths])
        at_stake = tuple(map(mul, by_party, stake.by_clause[clause]))
        if at_stake not in worths:
            at_stake = next((each for each in worths if all(map(ge, each, at_stake))), worths[0])
        table.start.append(worths.index(at_stake))
    return table


def _rooms(goal: Goal, sizes: list[int]) -> list[int]:
    """By clause, how many of its points the table takes."""
    stake, most = goal.stake, MAX_CELLS // len(goal.floors)
    if sum(sizes) <= min(most, MAX_NUMBER_POINTS):
        return sizes
    room = _room(sizes, most)
    rooms = [min(room, size) for size in sizes]
    numbers = [c for c, contest in enumerate(stake.contests) if isinstance(contest.clause, Number)]
    if stake.rules.every_point and sum([sizes[clause] for clause in numbers]) > MAX_NUMBER_POINTS:
        for clause in numbers:
            rooms[clause] = min(rooms[clause], SAMPLED_POINTS)
    return rooms


def _room(sizes: list[int], points: int) -> int:
    """The most points that any one clause may have, if all together may have `points`."""
    for done, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - done) > points:
            return points // (len(sizes) - done)
        points -= size
    return max(sizes)


def _sample(goal: Goal, clause: int, points: Points, room: int) -> Points:
    marks = {goal.stake.points[clause], *evenly_spaced(nearest_aims(goal, clause), room - 1)}
    marks = {nearest(points, mark) for mark in marks}
    return tuple(sorted(marks.union(evenly_spaced(points, room - len(marks)))))


def _unbeaten(worths: list[Worth], margins: Sequence[int]) -> list[Worth]:
    """Leaves out worths that another betters by a margin, or wins a tie with and at least equals.

    For two parties that is all of them. For more, comparing every pair costs more than it saves.
    """
    kept: list[int] = []
    recent = -1 if len(margins) == 2 else -6
    for place in sorted(range(len(worths)), key=worths.__getitem__, reverse=True):
        worth = worths[place]
        for other in kept[recent:]:
            rival = worths[other]
            if all(map(ge, rival, worth)) and (
                other < place or any(map(ge, map(sub, rival, worth), margins))
            ):
                break
        else:
            kept.append(place)
    return [worths[place] for place in sorted(kept)]
