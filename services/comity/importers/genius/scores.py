"""What each option of an issue is worth to one profile."""

from collections import defaultdict
from collections.abc import Callable
from decimal import ROUND_UP, Decimal

from comity.importers.genius.domain import Issue, bounds, items_of, kind_of
from comity.importers.genius.elements import Element
from comity.importers.notes import OnNote, quoted_names
from comity_contracts.ids import fold
from comity_contracts.problems import Problems, quoted

_NEGLIGIBLE = Decimal("1e-5")
_NINE_DECIMALS = Decimal("1e-9")
_NONE, _ALL = Decimal(0), Decimal(1)


def read_scores(issue: Issue, valued: Element, note: OnNote) -> dict[str, Decimal]:
    """`valued` is the profile's own <issue>. Raises `BadInput`."""
    kind = kind_of(valued, issue.id)
    if kind != issue.kind:
        raise valued.fault(
            f"the issue {quoted(issue.id)} is {kind} here, but {issue.kind} in the domain"
        )
    if kind == "discrete":
        utilities = _item_utilities(issue, valued, note)
    else:
        utility = _evaluator(issue, valued, note)
        utilities = [min(max(utility(Decimal(value)), _NONE), _ALL) for value in issue.options]
    return dict(zip(issue.options, map(as_score, utilities), strict=True))


def as_score(utility: Decimal) -> Decimal:
    """Rounded as satisfaction is, so a reservation value that is met exactly is still met."""
    return (100 * utility).quantize(_NINE_DECIMALS, ROUND_UP)


def _item_utilities(issue: Issue, valued: Element, note: OnNote) -> list[Decimal]:
    problems = Problems()
    items = []
    for item in valued.all("item"):
        with problems.caught():
            items.append((item.text("value"), _evaluation(item)))
    problems.raise_any()
    values = [item.text("value") for item in items_of(issue.element)]
    matches = _match(values, [value for value, _ in items])
    if lacking := [value for point, value in enumerate(values) if point not in matches]:
        raise valued.fault(
            f"the issue {quoted(issue.id)} has no evaluation for {quoted_names(lacking)}"
        )
    matched, known = set(matches.values()), set(values)
    unknown = [value for place, (value, _) in enumerate(items) if place not in matched]
    if repeated := [value for value in unknown if value in known]:
        note(f"{valued.source}: evaluated twice, and the last counts: {quoted_names(repeated)}")
    if unknown := [value for value in unknown if value not in known]:
        note(f"{valued.source}: left out, as the domain lacks it: {quoted_names(unknown)}")
    last = dict(items)
    largest = max(last.values())
    if largest < _NEGLIGIBLE:
        return [_NONE] * len(values)
    return [last[items[matches[point]][0]] / largest for point in range(len(values))]


def _evaluation(item: Element) -> Decimal:
    evaluation = item.number("evaluation")
    if evaluation < 0:
        raise item.fault(f"the evaluation of {quoted(item.text('value'))} is below 0")
    return evaluation


def _match(wanted: list[str], given: list[str]) -> dict[int, int]:
    """For each wanted value, its place among the given: spelled alike, or else nearly so."""
    matches: dict[int, int] = {}
    for spelling in str, str.strip, fold:
        matched = set(matches.values())
        places = defaultdict(list)
        for place in reversed(range(len(given))):
            if place not in matched:
                places[spelling(given[place])].append(place)
        for point, value in enumerate(wanted):
            if point not in matches and (free := places.get(spelling(value))):
                matches[point] = free.pop()
        if len(matches) == len(wanted):
            break
    return matches


def _evaluator(issue: Issue, valued: Element, note: OnNote) -> Callable[[Decimal], Decimal]:
    evaluators = valued.all("evaluator")
    if len(evaluators) != 1:
        raise valued.fault(
            f"the issue {quoted(issue.id)} needs one <evaluator>, and has {len(evaluators)}"
        )
    [evaluator] = evaluators
    shape = evaluator.word("ftype", "linear")
    has_parameters = not evaluator.attributes.keys().isdisjoint(("parameter0", "parameter1"))
    has_slope = "slope" in evaluator.attributes and "parameter0" not in evaluator.attributes
    if shape == "linear" and issue.kind == "integer" and (has_slope or not has_parameters):
        offset, slope = evaluator.number("offset"), evaluator.number("slope")
        has_bounds = "lowerbound" in valued.attributes or valued.all("range")
        lowest, _ = bounds(valued if has_bounds else issue.element)
        return lambda value: offset + slope * (value - lowest)
    if shape == "linear":
        offset, slope = _NONE, evaluator.number("parameter1")
        if "parameter0" in evaluator.attributes or "offset" in evaluator.attributes:
            offset = evaluator.number("parameter0")
        else:
            note(f"{evaluator.source}: <evaluator> has no `parameter0`, which is taken as 0")
        return lambda value: offset + slope * value
    if shape == "constant":
        constant = evaluator.number("parameter0")
        return lambda value: constant
    if shape == "triangular":
        low, high, top = (evaluator.number(f"parameter{place}") for place in range(3))
        return lambda value: _triangle(value, low, top, high)
    raise evaluator.fault(
        f"the issue {quoted(issue.id)} has an evaluator of the type {quoted(shape)}; "
        "the types are linear, constant and triangular"
    )


def _triangle(value: Decimal, low: Decimal, top: Decimal, high: Decimal) -> Decimal:
    if value < low or value >= max(top, high):
        return _NONE
    return (value - low) / (top - low) if value < top else (high - value) / (high - top)
