"""A party's position on one clause, checked against that clause and turned into points."""

from dataclasses import dataclass
from decimal import Decimal

from comity_contracts.playbook import Position
from comity_contracts.problems import BadInput, Problems, quoted
from comity_engine.points.clause import Choice, Number, PointClause
from comity_engine.points.sets import Points, round_up

Hundredths = int

FULL = 100 * 10**9
"""A satisfaction of 100, which is counted to nine decimals."""


@dataclass(slots=True, repr=False)
class PointPosition:
    aim: int
    low: int
    high: int
    """The preference: every point from `low` to `high` suits the party fully."""
    room_below: int | None
    room_above: int | None
    """From that end of the preference to the party's limit. `None` if it has none on that side."""
    firmness: int
    acceptable: Points
    priority: Decimal
    scores: list[int] | None
    """The satisfaction with each option."""
    written_scores: list[Decimal] | None
    open_side: int = 0
    """With one `prefer` and one limit, the side that has none: -1 below the aim, or 1 above."""
    gaining_side: int = 0
    """The same for a party that awards a tender, whose satisfaction goes on rising there."""

    @property
    def preference(self) -> tuple[int, int]:
        return self.low, self.high

    @property
    def flexibility(self) -> int:
        return 5 - self.firmness

    @property
    def has_limit(self) -> bool:
        return self.room_below is not None or self.room_above is not None


def point_position(clause: PointClause, position: Position) -> PointPosition:
    """Raises `BadInput`, with paths that start inside the position."""
    problems = Problems()
    firmness = position.firmness or (3 if position.priority else 1)
    if not position.priority and firmness != 1:
        cause = "must be 1 or left out, as a clause with priority 0 does not matter to the party"
        problems.add(("firmness",), "does not go with the priority", cause)
    try:
        acceptable = _acceptable(clause, position)
    except BadInput as error:
        problems += error.problems
        acceptable = range(clause.last + 1)
    try:
        scores = _scores(clause, position)
        if isinstance(position.prefer, tuple):
            low, high = _preferred_range(clause, position.prefer, acceptable)
        else:
            low = high = _preferred_point(clause, position.prefer, acceptable, scores)
    except BadInput as error:
        problems += error.problems
    problems.raise_any()
    aim, open_side = (low + high) // 2, 0
    if isinstance(clause, Number):
        has_min, has_max = position.min is not None, position.max is not None
        if has_min != has_max and not isinstance(position.prefer, tuple):
            low, high, open_side = (aim, clause.last, 1) if has_min else (0, aim, -1)
    else:
        has_min, has_max = acceptable[0] > 0, acceptable[-1] < clause.last
    return PointPosition(
        *(aim, low, high),
        low - acceptable[0] if has_min else None,
        acceptable[-1] - high if has_max else None,
        *(firmness, acceptable, position.priority),
        list(map(_as_satisfaction, scores)) if scores else None,
        *(scores, open_side),
    )


def _as_satisfaction(score: Decimal) -> int:
    numerator, denominator = score.as_integer_ratio()
    return round_up(FULL * numerator, 100 * denominator)


def _acceptable(clause: PointClause, position: Position) -> Points:
    has_bounds = position.min is not None or position.max is not None
    if position.acceptable is not None:
        if isinstance(clause, Number):
            raise BadInput.at(("acceptable",), "lists options; limit a number with `min` and `max`")
        if has_bounds:
            raise BadInput.at(("acceptable",), "cannot be given together with `min` or `max`")
        return _listed_options(clause, position.acceptable)
    if has_bounds and not clause.ordered:
        raise BadInput.at(
            (), "an unordered choice has no `min` or `max`; list what is `acceptable`"
        )
    low, high = 0, clause.last
    if position.min is not None:
        low = max(low, _neighbours(clause, position.min, "min")[1])
    if position.max is not None:
        high = min(high, _neighbours(clause, position.max, "max")[0])
    if low > high:
        ends = f"{quoted(clause.value(0))} to {quoted(clause.value(clause.last))}"
        raise BadInput.at((), f"`min` and `max` leave no point of the clause, which runs {ends}")
    return range(low, high + 1)


def _neighbours(clause: PointClause, value: str, field: str) -> tuple[int, int]:
    """Lets a limit off the grid move inward."""
    if isinstance(clause, Number):
        return clause.neighbours(value, (field,))
    point = clause.point(value, (field,))
    return point, point


def _listed_options(clause: Choice, names: list[str]) -> Points:
    points = set()
    problems = Problems()
    for index, name in enumerate(names):
        try:
            points.add(clause.point(name, ("acceptable", index)))
        except BadInput as error:
            problems += error.problems
            if len(problems) == 10:
                break
    problems.raise_any()
    run = range(min(points), max(points) + 1)
    return run if len(run) == len(points) else tuple(sorted(points))


def _scores(clause: PointClause, position: Position) -> list[Decimal] | None:
    if position.scores is None:
        return None
    if isinstance(clause, Number):
        raise BadInput.at(("scores",), "only a choice takes scores")
    problems = Problems()
    scores = clause.options.indexed(position.scores, ("scores",), problems)
    if len(scores) <= clause.last:
        missing = [name for point, name in enumerate(clause.options.names) if point not in scores]
        names = ", ".join(map(quoted, missing[:10]))
        problems.add(("scores",), f"needs every option, and lacks {names}")
    problems.raise_any()
    return [scores[point] for point in range(clause.last + 1)]


def _preferred_range(
    clause: PointClause, ends: tuple[str, str], acceptable: Points
) -> tuple[int, int]:
    if not isinstance(clause, Number):
        way_out = "name one option, or give each a figure under `scores`"
        raise BadInput.at(("prefer",), f"is a range, which only a number or date takes; {way_out}")
    low, high = (_preferred_point(clause, end, acceptable, None) for end in ends)
    if low > high:
        raise BadInput.at(("prefer",), "must have the lower end first")
    return low, high


def _preferred_point(
    clause: PointClause, prefer: str | None, acceptable: Points, scores: list[Decimal] | None
) -> int:
    best = max(acceptable, key=scores.__getitem__) if scores else None
    if prefer is None:
        if best is None:
            raise BadInput.at(("prefer",), "is missing")
        return best
    point = clause.point(prefer, ("prefer",))
    if point not in acceptable:
        cause = "is outside the party's own limits"
        raise BadInput.at(("prefer",), cause, f"{quoted(prefer)} {cause}")
    if scores and best is not None and scores[point] < scores[best]:
        cause = "is not a best-scored acceptable option"
        in_full = f"{quoted(prefer)} {cause}; {quoted(clause.value(best))} scores higher"
        raise BadInput.at(("prefer",), cause, in_full)
    return point
