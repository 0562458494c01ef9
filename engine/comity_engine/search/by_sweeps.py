"""The best combination of a table's points, by sweeps over the clauses.

Each sweep asks for more than the best combination so far has. A narrow one finds a good
combination cheaply, which tightens the bounds for the next; one that leaves nothing out is proof.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import gcd
from operator import add, mul, sub

from comity_engine.search.blends import add_blends
from comity_engine.search.climb import climb
from comity_engine.search.goal import Goal, Optimum
from comity_engine.search.shortlist import OutOfReach, Shortlist
from comity_engine.search.sweep import Sweep
from comity_engine.search.table import Picks, Table, Worth
from comity_engine.search.work import Exhausted, Work, bulk

_PLAIN_WIDTH = 1_500
_FIRST_WIDTH = 256
_MAX_WIDTH = 400_000
"""Bounds memory."""
_POLISH_STEPS = 2_000_000

Measure = tuple[int, int, int]
"""Minus the shortfall from the floors, and then the goal's measure. Higher is better."""


def by_sweeps(goal: Goal, table: Table, work: Work) -> Optimum:
    search = _Search(goal, table, work)
    try:
        search.prove()
        proven = table.complete
    except Exhausted:
        proven = False
        with suppress(Exhausted):
            search.polish(Work(min(_POLISH_STEPS, work.limit // 4)))
    return Optimum(table.terms(search.picks) if search.clears_floors else None, proven)


def _wider(width: int) -> int:
    """After a sweep that found nothing. Raises `Exhausted` if the next would only repeat it."""
    if width == _MAX_WIDTH:
        raise Exhausted
    return min(_MAX_WIDTH, 4 * width)


class _Search:
    def __init__(self, goal: Goal, table: Table, work: Work) -> None:
        self.goal, self.table, self.floors, self.work = goal, table, goal.floors, work
        parties, largest = len(goal.floors), max(goal.scales)
        work.count(parties**2 * largest.bit_length() // 16)
        self.measure_steps = (15 + 3 * parties) * bulk(goal.scale) * bulk(largest**9)
        self.picks = table.start
        self.totals = table.totals(table.start)
        self.best = self._measure(self.totals)
        self.width = _FIRST_WIDTH

    @property
    def clears_floors(self) -> bool:
        return self.best[0] == 0

    def prove(self) -> None:
        """Returns once `picks` is the optimum. Raises `Exhausted`."""
        worths, scales = self.table.worths, self.goal.scales
        # 1. A small deal is done before bounds would pay.
        small = sum(map(len, worths)) <= _PLAIN_WIDTH
        if small and self._take(self._sweep(worths, self._needs()), _PLAIN_WIDTH):
            return
        for picks in climb(self.table, scales, self._needs, self.work):
            self._consider(picks)
        # 2. Raise the smallest gain until it is shown to be the highest.
        strides = self._strides(worths)
        raised = self._raise(worths, scales, lambda: self._reachable(self._needs(1), strides))
        if raised or not self.clears_floors or self.goal.sole_party is not None:
            return
        # 3. Hold it there and raise the total, as if that were one more party.
        self.work.spend(sum(map(len, worths)) * self.measure_steps)
        worths = [[(*worth, self._total(worth)) for worth in points] for points in worths]
        scales = [*scales, self.goal.scale * len(scales)]
        held, stride = self._reachable(self._needs(), strides), self._strides(worths)[-1]

        def needs(more: int) -> list[int]:
            need = self.goal.total_need(self.best[2] + more)
            return [*held, need + (self._total(self.totals) - need) % stride]

        if self._raise(worths, scales, lambda: needs(1)):
            return
        # 4. Of the equally good, find the first: by listing them all, or by going straight for it.
        sweep = self._sweep(worths, needs(0), scales)
        width = max(_FIRST_WIDTH, self.width // 4)
        while not (self._take(sweep, width, by_ties=True) or self._take(sweep, width)):
            width = _wider(width)

    def _raise(
        self, worths: list[list[Worth]], scales: list[int], needs: Callable[[], list[int]]
    ) -> bool:
        """Sweeps for more until there is none. True if a complete sweep gave the optimum itself."""
        width = _FIRST_WIDTH
        while True:
            before = self.best
            sweep = self._sweep(worths, needs(), scales)
            while self.best == before:
                if self._take(sweep, width):
                    return self.best > before
                width = _wider(width) if self.best == before else min(_MAX_WIDTH, 2 * width)
                self.width = width

    def polish(self, work: Work) -> None:
        """Moves one clause at a time for as long as that helps. Raises `Exhausted`."""
        before = None
        while before != self.best:
            before = self.best
            for clause, worths in enumerate(self.table.worths):
                work.spend(len(worths) * self.measure_steps)
                rest = list(map(sub, self.totals, worths[self.picks[clause]]))
                for pick, worth in enumerate(worths):
                    totals = list(map(add, rest, worth))
                    if (measure := self._measure(totals)) > self.best:
                        self.picks = [*self.picks[:clause], pick, *self.picks[clause + 1 :]]
                        self.totals, self.best = totals, measure

    def _sweep(
        self, worths: list[list[Worth]], needs: list[int], scales: list[int] | None = None
    ) -> Sweep | None:
        """`None` if the needs are plainly out of reach. With `scales`, it is bounded by blends."""
        try:
            shortlist = Shortlist(worths, needs, self.work)
            blends = add_blends(shortlist, scales) if scales else 0
        except OutOfReach:
            return None
        return Sweep(shortlist, needs[: len(self.floors)], self.goal.margins, blends)

    def _take(self, sweep: Sweep | None, width: int, *, by_ties: bool = False) -> bool:
        """Takes the best that a sweep finds, and tells whether it is the best for those needs."""
        if sweep is None:
            return True
        states, complete = sweep.run(width, by_ties=by_ties)

        def rank(state: int) -> tuple[Measure, int]:
            return self._measure(sweep.totals(state)), sweep.tie_rank(state)

        if states:
            self.work.spend(len(states) * (self.measure_steps + len(self.floors) * sweep.bulk))
            self._consider(sweep.picks(max(states, key=rank)))
        return complete or (by_ties and bool(states))

    def _consider(self, picks: Picks) -> None:
        totals = self.table.totals(picks)
        measure = self._measure(totals)
        if measure > self.best or (measure == self.best and picks < self.picks):
            self.picks, self.totals, self.best = picks, totals, measure

    def _measure(self, totals: Sequence[int]) -> Measure:
        shortfall = min(0, *map(mul, map(sub, totals, self.floors), self.goal.units))
        return shortfall, *self.goal.measure(totals)

    def _total(self, totals: Sequence[int]) -> int:
        return sum(map(mul, totals, self.goal.units))

    def _needs(self, more: int = 0) -> list[int]:
        """What each party must have for the best smallest gain so far, plus `more`."""
        return self.goal.needs(self.best[1] + more) if self.clears_floors else list(self.floors)

    def _strides(self, worths: list[list[Worth]]) -> list[int]:
        """By party, a number that divides the difference between any two of its totals."""
        self.work.spend(sum(map(len, worths)) * len(self.floors))
        strides = [0] * len(worths[0][0])
        for points in worths:
            for party, column in enumerate(zip(*points, strict=True)):
                if strides[party] != 1:
                    strides[party] = gcd(strides[party], *[each - column[0] for each in column])
        return [stride or 1 for stride in strides]

    def _reachable(self, needs: list[int], strides: list[int]) -> list[int]:
        """Rounds each need up to a total that the party could have."""
        return [
            need + (total - need) % stride
            for need, total, stride in zip(needs, self.totals, strides, strict=True)
        ]
