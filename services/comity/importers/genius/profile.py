"""A profile as a playbook."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from comity.importers.genius.domain import Issue
from comity.importers.genius.elements import Element
from comity.importers.genius.scores import read_scores
from comity.importers.notes import OnNote
from comity_contracts.ids import fold
from comity_contracts.problems import Problems, quoted


def check_linear(profile: Element) -> None:
    constrained = any(member.tag in ("utility", "rules") for member in profile.members())
    if constrained or profile.word("type") in ("nonlinear", "constraint"):
        raise profile.fault(
            "is a nonlinear profile: it has constraints across issues, and a playbook can only "
            "weigh each issue by itself"
        )


def read_playbook(profile: Element, issues: list[Issue], note: OnNote) -> dict[str, Any]:
    """Raises `BadInput`."""
    members = defaultdict(list)
    for member in profile.members():
        members[member.tag].append(member)
    problems = Problems()
    weights = _by_index(members["weight"], problems)
    indexes = _by_index(members["issue"], problems)
    problems.raise_any()
    for index, weight in weights.items():
        if index not in indexes:
            note(f"{weight.source}: the weight with index {index} belongs to no issue")
    positions = {}
    for issue, valued in _pair(issues, indexes, profile, problems, note):
        position: dict[str, Any] = {}
        with problems.caught():
            position["priority"] = _priority(issue, valued, weights)
        with problems.caught():
            position["scores"] = read_scores(issue, valued, note)
        positions[issue.id] = position
    if not problems and not any(position["priority"] for position in positions.values()):
        problems.add_all(profile.fault("at least one weight must be above 0").problems)
    with problems.caught():
        walk_away = _walk_away(members["reservation"])
    problems.raise_any()
    return {**walk_away, "positions": positions}


def _by_index(elements: list[Element], problems: Problems) -> dict[Decimal, Element]:
    by_index: dict[Decimal, Element] = {}
    for element in elements:
        with problems.caught():
            index = element.number("index")
            if by_index.setdefault(index, element) is not element:
                raise element.fault(f"a second <{element.tag}> has the index {index}")
    return by_index


def _pair(
    issues: list[Issue],
    indexes: dict[Decimal, Element],
    profile: Element,
    problems: Problems,
    note: OnNote,
) -> list[tuple[Issue, Element]]:
    """Each issue of the domain with the profile's: the one of its name, or else of its index."""
    by_name = defaultdict(list)
    for element in indexes.values():
        by_name[fold(_name(element))].append(element)
    named = [by_name[fold(_name(issue.element))] for issue in issues]
    claimed = {namesakes[0] for namesakes in named if len(namesakes) == 1}
    unpaired = dict.fromkeys(indexes.values())
    pairs = []
    for issue, namesakes in zip(issues, named, strict=True):
        valued = namesakes[0] if len(namesakes) == 1 else indexes.get(issue.element.number("index"))
        if valued is None or valued not in unpaired or (valued in claimed and not namesakes):
            cause = f"lacks the domain's issue {quoted(issue.id)}"
            problems.add_all(profile.fault(cause).problems)
            continue
        if valued not in namesakes:
            note(
                f"{valued.source}: the issue {quoted(_name(valued))} is taken for the domain's "
                f"{quoted(issue.id)}, which has the same index"
            )
        del unpaired[valued]
        pairs.append((issue, valued))
    for element in unpaired:
        cause = f"the issue {quoted(_name(element))} is not in the domain"
        problems.add_all(element.fault(cause).problems)
    return pairs


def _name(issue: Element) -> str:
    return issue.attributes.get("name", "")


def _priority(issue: Issue, valued: Element, weights: dict[Decimal, Element]) -> Decimal:
    index = valued.number("index")
    if index not in weights:
        raise valued.fault(f"the issue {quoted(issue.id)} has no <weight> with its index, {index}")
    priority = weights[index].number("value")
    if priority < 0:
        raise weights[index].fault(f"the weight of {quoted(issue.id)} is below 0")
    return priority


def _walk_away(reservations: list[Element]) -> dict[str, Decimal]:
    values = {reservation.number("value") for reservation in reservations}
    if len(values) > 1:
        raise reservations[-1].fault("there are several reservation values, and they differ")
    value = values.pop() if values else Decimal(0)
    if value > 1:
        raise reservations[0].fault(f"the reservation value {value} is above 1, the best utility")
    return {"walk_away": 100 * value} if value > 0 else {}
