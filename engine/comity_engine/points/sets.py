"""Rising sets of points. A run is a `range`, so nothing here depends on how long it is."""

from bisect import bisect_left
from collections.abc import Sequence

Points = range | tuple[int, ...]


def _count_below(points: Points, point: int) -> int:
    if isinstance(points, range):
        return max(0, point - points.start)
    return bisect_left(points, point)


def between(points: Points, low: int, high: int) -> Points:
    """The points from `low` to `high`, both included."""
    if low > high:
        return ()
    return points[_count_below(points, low) : _count_below(points, high + 1)]


def around(points: Points, numerator: int, denominator: int = 1) -> Points:
    """The one or two points on either side of a spot. The nearest is always among them."""
    above = min(_count_below(points, -(-numerator // denominator)), len(points))
    return points[max(0, above - 1) : above + 1]


def nearest(points: Points, target: int) -> int:
    """Ties go to the lower point."""
    return min(around(points, target), key=lambda point: abs(point - target))


def shared(point_sets: Sequence[Points]) -> Points:
    """The points that lie in every set."""
    if point_sets.count(point_sets[0]) == len(point_sets):
        return point_sets[0]
    low = max([points[0] for points in point_sets])
    high = min([points[-1] for points in point_sets])
    with_gaps = [points for points in point_sets if isinstance(points, tuple)]
    if not with_gaps:
        return range(low, high + 1)
    return between(tuple(sorted(set(with_gaps[0]).intersection(*with_gaps[1:]))), low, high)


def within(point: int, low: int, high: int) -> int:
    """The point, moved in between two others if it lies outside them."""
    return low if point < low else high if point > high else point


def half_up(numerator: int, denominator: int) -> int:
    return (2 * numerator + denominator) // (2 * denominator)


def round_up(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)
