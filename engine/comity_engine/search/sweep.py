"""One pass over the clauses, keeping the partial combinations that can still meet the needs.

A partial combination, a *state*, is one long whole number:

    | 1 slack | 1 slack | … | first clause's pick | second clause's pick | … |

Each allowance has a field for what is left of its slack, under a guard bit that an overdraft
clears. Picks count down from all ones. So one subtraction takes a point, one mask tests every
bound, and of two states that are worth the same the larger wins the tie.
"""

from collections.abc import Sequence

from comity_engine.search.candidates import evenly_spaced
from comity_engine.search.shortlist import Shortlist
from comity_engine.search.table import Picks
from comity_engine.search.work import bulk


class Sweep:
    def __init__(
        self, shortlist: Shortlist, needs: Sequence[int], margins: Sequence[int], blends: int
    ) -> None:
        """The shortlist's allowances start with the parties' `needs` and end with the blends."""
        self.shortlist, self.needs, self.work = shortlist, needs, shortlist.work
        self.margins, allowances = margins, shortlist.allowances
        self.pick_fields: list[tuple[int, int]] = []
        costs = [0] * len(shortlist.picks)
        shift = 0
        for span in reversed(shortlist.spans):
            bits = (span.stop - span.start - 1).bit_length()
            self.pick_fields.append((shift, (1 << bits) - 1))
            costs[span] = range(0, (span.stop - span.start) << shift, 1 << shift)
            shift += bits
        self.pick_fields.reverse()
        self.pick_bits, self.start, self.guards = shift, (1 << shift) - 1, 0
        self.fields: list[tuple[int, int]] = []
        for allowance in reversed(allowances):
            self.work.spend(len(costs) * (2 + bulk(self.start)) + 5 * len(shortlist.spans))
            # Any regret above the slack is as fatal as the next, and a capped one fits the field.
            fatal = allowance.slack + 1
            costs = [
                cost | (regret if regret < fatal else fatal) << shift
                for cost, regret in zip(costs, allowance.regrets, strict=True)
            ]
            guard = 2 << fatal.bit_length()
            self.fields.append((shift, guard - 1))
            self.start |= (guard | allowance.slack) << shift
            self.guards |= guard << shift
            shift += guard.bit_length()
        self.fields.reverse()
        self.costs, self.bulk = costs, bulk(self.start)
        self.blend_fields = self.fields[len(allowances) - blends :]
        self.blends = allowances[len(allowances) - blends :]
        self.spans = sorted(shortlist.spans, key=self._weight, reverse=True)

    def _weight(self, span: slice) -> int:
        """Clear-cut and weighty clauses go first, so that states multiply late and die early."""
        regrets = (sorted(blend.regrets[span]) for blend in self.blends)
        return sum([3 * rising[1] + rising[-1] for rising in regrets])

    def run(self, width: int, *, by_ties: bool = False) -> tuple[list[int], bool]:
        """The states that meet the needs, and whether those are all.

        A clause tries about `width` states at most; without blends, the sweep gives up at that.
        `by_ties` goes in the deal's order and leaves out only states that lose ties to the rest.
        """
        spans, guards = self.shortlist.spans if by_ties else self.spans, self.guards
        states, complete = [self.start], True
        for span in spans:
            costs = self.costs[span]
            room = max(2, width // (len(costs) * self.bulk))
            if len(states) > room:
                complete = False
                if not self.blends:
                    return [], False
                states = self._first(states, room) if by_ties else self._roomiest(states, room)
            self.work.spend(len(states) * len(costs) * (1 + self.bulk) // 2 + 20)
            states = [
                after
                for cost in costs
                for state in states
                if (after := state - cost) & guards == guards
            ]
            self.work.spend(len(states) * (len(states).bit_length() // 4 + self.bulk))
            states = self._unbeaten(states)
        return states, complete

    def totals(self, state: int) -> list[int]:
        """By party, what a finished state is worth."""
        fields = zip(self.needs, self.fields, strict=False)
        return [need + (state >> shift & mask) for need, (shift, mask) in fields]

    def tie_rank(self, state: int) -> int:
        """Higher wins."""
        return state & (1 << self.pick_bits) - 1

    def picks(self, state: int) -> Picks:
        shortlist = self.shortlist
        picks = shortlist.settled.copy()
        for clause, span, (shift, mask) in zip(
            shortlist.clauses, shortlist.spans, self.pick_fields, strict=True
        ):
            picks[clause] = shortlist.picks[span.start + (~state >> shift & mask)]
        return picks

    def _unbeaten(self, states: list[int]) -> list[int]:
        """One state for each worth; between two parties, only those on the frontier, or so near
        to it that they may tie."""
        if len(self.needs) > 2:
            bits = self.fields[len(self.needs) - 1][0]
            return list({state >> bits: state for state in sorted(states)}.values())
        (top, _), (shift, mask) = self.fields[:2]
        field, ties = mask << shift, (1 << self.pick_bits) - 1
        first_margin, second_margin = self.margins[0], self.margins[1] << shift
        kept: list[int] = []
        highest, holder = -second_margin, 0
        for state in sorted(states, reverse=True):
            if (second := state & field) > highest:
                highest, holder = second, state
            elif (
                second + second_margin <= highest
                or (holder >> top) - (state >> top) >= first_margin
                or (kept[-1] & field >= second and kept[-1] & ties > state & ties)
            ):
                continue
            kept.append(state)
        return kept

    def _first(self, states: list[int], count: int) -> list[int]:
        self.work.spend(len(states) * (4 + self.bulk))
        return sorted(states, key=self.tie_rank)[-count:]

    def _roomiest(self, states: list[int], count: int) -> list[int]:
        """The states whose tightest blend has the most slack left, by quickselect.

        Slack is compared coarsely, and near equals are thinned evenly, to keep them varied.
        """
        grain, guards = (self.blends[0].slack >> 9) + 1, self.guards
        grain = min(grain, *[mask // 2 for _, mask in self.blend_fields])
        ones = sum([1 << shift for shift, _ in self.blend_fields])
        kept: list[int] = []
        while True:
            self.work.spend((len(states) + len(self.blend_fields)) * (2 + self.bulk) + 20)
            pivot = states[len(states) // 2]
            least = min([pivot >> shift & mask for shift, mask in self.blend_fields])
            low = (least - least % grain) * ones
            high = low + grain * ones
            above, level, below = [], [], []
            for state in states:
                if (state - low) & guards != guards:
                    below.append(state)
                elif (state - high) & guards == guards:
                    above.append(state)
                else:
                    level.append(state)
            if len(above) > count:
                states = above
            elif len(above) + len(level) >= count:
                return [*kept, *above, *evenly_spaced(level, count - len(above))]
            else:
                kept += above + level
                states, count = below, count - len(above) - len(level)
