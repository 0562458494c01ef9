"""The public offers on one clause, and the peer info that follows from them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from comity_engine.points.position import PointPosition


@dataclass(slots=True, repr=False)
class PeerInfo:
    party: int
    overlap: int
    distance: int
    group: int
    concessions: int


class Offers:
    """Each list holds one entry per party. An offer starts as the preference and only widens."""

    __slots__ = ("concessions", "final", "groups", "highs", "lows", "spread")

    def __init__(self, positions: Sequence[PointPosition]) -> None:
        self.lows: list[int] = []
        self.highs: list[int] = []
        self.groups: list[int] = []
        for position in positions:
            self.lows.append(position.low)
            self.highs.append(position.high)
            self.groups.append(position.flexibility)
        self.spread = max(0, max(self.lows) - min(self.highs))
        self.concessions = [0] * len(positions)
        self.final = [False] * len(positions)

    @property
    def concession(self) -> int:
        """In points: a quarter of the spread, rounded up."""
        return -(-self.spread // 4)

    @property
    def common(self) -> tuple[int, int]:
        """The range that lies in every offer. Its ends cross if there is none."""
        return max(self.lows), min(self.highs)

    def answer(self, party: int, offer: tuple[int, int] | None) -> None:
        """An offer that was asked to widen and stays as it is becomes final."""
        if offer is None or offer == (self.lows[party], self.highs[party]):
            self.final[party] = True
        else:
            self.lows[party], self.highs[party] = offer
            self.concessions[party] += 1

    def movable(self) -> list[PeerInfo]:
        """Peer info for the parties that are not final and do not yet touch every other offer.

        Sorted ends and their running sums give each party's figures without a look at every pair.
        """
        lows, highs = sorted(self.lows), sorted(self.highs)
        if lows[-1] <= highs[0]:
            return []
        low_sums, high_sums = [0, *accumulate(lows)], [0, *accumulate(highs)]
        count = len(lows)
        peers = []
        for party, final in enumerate(self.final):
            if final:
                continue
            low, high = self.lows[party], self.highs[party]
            below = bisect_left(highs, low)
            above = count - bisect_right(lows, high)
            if below or above:
                gaps_below = below * low - high_sums[below]
                gaps_above = low_sums[count] - low_sums[count - above] - above * high
                overlap = count - 1 - below - above
                group, concessions = self.groups[party], self.concessions[party]
                peers.append(PeerInfo(party, overlap, gaps_below + gaps_above, group, concessions))
        return peers
