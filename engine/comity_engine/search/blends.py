"""Weighted sums of allowances, which rule out far more than each one alone.

The tightest has as its weights the dual prices of the linear program in which combinations may be
mixed. They are found by column generation, in whole numbers. Any weights give a true bound, so
stopping early costs only speed.
"""

from collections.abc import Sequence
from operator import mul

from comity_engine.search.shortlist import Allowance, Shortlist
from comity_engine.search.work import Work, bulk

_WHOLE = 1 << 24
"""What the weights add up to, but for rounding."""
_MOST_STEPS = 1_000_000


def add_blends(shortlist: Shortlist, scales: Sequence[int]) -> int:
    """Adds the tightest blend, and others that lean to or from each need. Gives their number."""
    shortlist.narrow()
    needs = [n for n, each in enumerate(shortlist.allowances) if shortlist.at_risk(each)]
    needs = needs or list(range(len(scales)))
    if not shortlist.spans:
        return 0
    common = max([scales[need] for need in needs]) << 8
    units = [common // scales[need] for need in needs]
    allowances = [shortlist.allowances[need] for need in needs]
    weights = _tightest_weights(shortlist, allowances, units)
    scaled = [weight * unit for weight, unit in zip(weights, units, strict=True)]
    shortlist.allowances.append(shortlist.blend(allowances, scaled))
    shortlist.narrow()
    tightest = shortlist.allowances.pop()
    blends = [tightest]
    # Every blend has the same total weight, 64 wholes, so that their slacks can be compared.
    slight = max(1, 64 // (len(needs) + 1))
    for need, weight, unit in zip(needs, weights, units, strict=True):
        pair = tightest, shortlist.allowances[need]
        for lean in slight, min(48, 3 * slight):
            blends.append(shortlist.blend(pair, (64 - lean, lean * _WHOLE * unit)))
        if 0 < 2 * weight <= _WHOLE:
            rest = 64 * _WHOLE // (_WHOLE - weight)
            blends.append(shortlist.blend(pair, (rest, -rest * weight * unit)))
    blends[0] = shortlist.blend([tightest], [64])
    shortlist.allowances += blends
    return len(blends)


def _tightest_weights(
    shortlist: Shortlist, allowances: Sequence[Allowance], units: Sequence[int]
) -> list[int]:
    """`units` bring the allowances to one scale, and the weights apply on top of them."""
    work, count = shortlist.work, len(allowances)
    stop = work.spent + _MOST_STEPS
    slacks = [allowance.slack * unit for allowance, unit in zip(allowances, units, strict=True)]
    lift = max(slacks) + 1  # makes every cost positive
    by_point = list(zip(*[allowance.regrets for allowance in allowances], strict=True))
    places = [range(span.start, span.stop) for span in shortlist.spans]

    def cheapest(weights: list[int]) -> list[int]:
        """What the combination that is best by these weights costs in each allowance."""
        scaled = list(map(mul, weights, units))
        work.spend((len(by_point) * (4 + count) + len(places) * (8 + count)) * bulk(lift) ** 2)
        blended = [sum(map(mul, scaled, regrets)) for regrets in by_point]
        chosen = [by_point[min(span, key=blended.__getitem__)] for span in places]
        used = map(sum, zip(*chosen, strict=True))
        return [lift + u * unit - slack for u, unit, slack in zip(used, units, slacks, strict=True)]

    mixture = _Mixture(count, work)
    best = weights = [_WHOLE // count] * count
    lower = 0
    while True:
        costs = cheapest(weights)
        cost = sum(map(mul, weights, costs)) // sum(weights)
        if cost > lower:
            best, lower = weights, cost
        if lower > lift or work.spent > stop:
            return best
        improved = mixture.add(costs)
        total = sum(mixture.prices)
        prices = [price * _WHOLE // total for price in mixture.prices]
        upper = mixture.divisor // total
        if 256 * (upper - lower) <= lift - lower or (weights == prices and not improved):
            return best
        # Prices swing wildly at first, so stay near the best weights for as long as that helps.
        steadied = [(2 * old + new) // 3 for old, new in zip(best, prices, strict=True)]
        weights = steadied if improved and count > 2 else prices


class _Mixture:
    """The revised simplex method for: the largest sum of columns that stays within 1 in each row.

    All entries are whole numbers over one `divisor`.
    """

    def __init__(self, count: int, work: Work) -> None:
        self.work, self.divisor = work, 1
        self.columns: list[list[int]] = []
        self.prices = [0] * count
        self.rows = [[int(i == j) for j in range(count)] + [1] for i in range(count)]
        """The inverse of the basis, with each row's level at its end."""

    def add(self, column: list[int]) -> bool:
        """Solves again with one more column, and tells whether that changed anything."""
        self.columns.append(column)
        count, improved = len(column), False
        while True:
            size = 1 + self.divisor.bit_length() // 150
            self.work.spend((len(self.columns) * (4 + count) + 3 * count**2 * size) * size + 50)
            if (loss := min(self.prices)) < 0:
                slack = self.prices.index(loss)
                self._pivot([row[slack] for row in self.rows], loss)
            else:
                cost, column = min((sum(map(mul, self.prices, c)), c) for c in self.columns)
                if cost >= self.divisor:
                    return improved
                self._pivot([sum(map(mul, row, column)) for row in self.rows], cost - self.divisor)
            improved = True

    def _pivot(self, entering: list[int], loss: int) -> None:
        leaving, *others = (index for index, entry in enumerate(entering) if entry > 0)
        for index in others:
            if self.rows[index][-1] * entering[leaving] < self.rows[leaving][-1] * entering[index]:
                leaving = index
        pivot, pivot_row, divisor = entering[leaving], self.rows[leaving], self.divisor

        def eliminate(row: list[int], entry: int) -> list[int]:
            pairs = zip(row, pivot_row, strict=False)
            return [(mine * pivot - entry * theirs) // divisor for mine, theirs in pairs]

        self.rows = list(map(eliminate, self.rows, entering))
        self.rows[leaving] = pivot_row
        self.prices, self.divisor = eliminate(self.prices, loss), pivot
