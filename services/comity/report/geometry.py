"""Where things lie in a chart, in percent of its width: it stretches, and its text does not."""

from math import ceil
from typing import NamedTuple

from comity.report.views import ClauseView, FrontierView, OfferView

_ROOM_FOR_A_DIGIT = 3.5
_THINNEST = 0.4


class Box(NamedTuple):
    x: float
    width: float
    label: int | None = None

    @property
    def middle(self) -> float:
        return round(self.x + self.width / 2, 1)


def box(clause: ClauseView, low: int, high: int) -> Box:
    """Each point has a cell of equal width. This covers those from `low` to `high`."""
    first, cells = clause.low.point, clause.high.point - clause.low.point + 1
    start, stop = (100 * min(max(end - first, 0), cells) / cells for end in (low, high + 1))
    return Box(round(start, 1), round(stop - start, 1))


def widenings(clause: ClauseView, offer: OfferView) -> list[Box]:
    """What each round added to an offer, with the round's number where there is room for it."""
    boxes = []
    low, high = offer.preference
    for step in offer.widenings:
        for start, stop in (step.low, low - 1), (high + 1, step.high):
            if start <= stop:
                x, width, _ = box(clause, start, stop)
                fits = width >= _ROOM_FOR_A_DIGIT * len(str(step.round))
                boxes.append(Box(x, max(width, _THINNEST), step.round if fits else None))
        low, high = step.low, step.high
    return boxes


def ruled_out(clause: ClauseView, offer: OfferView) -> list[Box]:
    """The stretches outside a party's limits."""
    if offer.acceptable is None:
        return []
    starts = [clause.low.point] + [high + 1 for _, high in offer.acceptable]
    stops = [low - 1 for low, _ in offer.acceptable] + [clause.high.point]
    boxes = (box(clause, start, stop) for start, stop in zip(starts, stops, strict=True))
    return [each for each in boxes if each.width > 0]


class Axis(NamedTuple):
    """Satisfaction, from one round figure to another."""

    ticks: range

    def at(self, satisfaction: float) -> float:
        low, high = self.ticks[0], self.ticks[-1]
        return round(100 * (satisfaction - low) / (high - low), 1)

    def down(self, satisfaction: float) -> float:
        """From the top, as SVG counts."""
        return round(100 - self.at(satisfaction), 1)


def axis(frontier: FrontierView, party: int) -> Axis:
    shown = [pair[party] for pair in frontier.points]
    shown += [mark.satisfaction[party] for mark in frontier.marks]
    lowest = min(*shown, frontier.floors[party] or 100, 90)
    step = 10 if lowest >= 40 else 20
    highest = max(100, ceil(max(shown, default=0)))  # a party that awards a tender can pass 100
    return Axis(range(int(lowest) // step * step, highest + step, step))
