"""A domain's issues, each as the options of a choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from comity.importers.genius.elements import Element
from comity.importers.notes import OnNote
from comity.importers.yaml_text import check_size
from comity_contracts.ids import as_seen
from comity_contracts.limits import MAX_CLAUSES, MAX_OPTIONS
from comity_contracts.numbers import number_text
from comity_contracts.problems import Problems, quoted

REAL_POINTS = 101


@dataclass(slots=True)
class Issue:
    element: Element
    id: str
    kind: str
    options: list[str]

    def as_clause(self) -> dict[str, Any]:
        options: list[str | dict[str, str]] = list(self.options)
        for point, item in enumerate(items_of(self.element) if self.kind == "discrete" else []):
            described = _description(item)
            if described and described["description"] != self.options[point]:
                options[point] = {"id": self.options[point], **described}
        order = {"ordered": False} if self.kind == "discrete" else {}
        return {"id": self.id, **_description(self.element), **order, "options": options}


def _description(element: Element) -> dict[str, str]:
    text = element.attributes.get("description", "").strip()
    return {"description": text} if text else {}


def read_issues(domain: Element, parties: int, note: OnNote) -> list[Issue]:
    """Raises `BadInput`."""
    elements = [member for member in domain.members() if member.tag == "issue"]
    if not elements:
        raise domain.fault("the domain has no <issue>")
    if len(elements) > MAX_CLAUSES:
        raise domain.fault(f"has {len(elements):,} issues, and the limit is {MAX_CLAUSES:,}")
    problems = Problems()
    issues = []
    least_bytes = 0
    for element, name in zip(elements, _distinct_ids(elements, "name", note), strict=True):
        options = []
        with problems.caught():
            kind = kind_of(element, name)
            options = _options(element, name, kind, note)
            issues.append(Issue(element, name, kind, options))
        # A few lines of ranges can stand for millions of scores.
        listed_bytes = sum(len(option) + len(", ") for option in options)
        least_bytes += listed_bytes + parties * (listed_bytes + len(options) * len(": 0"))
        check_size(least_bytes)
    problems.raise_any()
    return issues


def kind_of(issue: Element, name: str) -> str:
    kind = issue.word("type") or issue.word("etype") or issue.word("vtype") or "discrete"
    if kind not in ("discrete", "integer", "real"):
        raise issue.fault(
            f"the issue {quoted(name)} has the type {quoted(kind)}, for which there is no "
            "evaluator; the types are discrete, integer and real"
        )
    return kind


def items_of(issue: Element) -> list[Element]:
    """One for each value."""
    return list({item.text("value"): item for item in issue.all("item")}.values())


def bounds(issue: Element) -> tuple[Decimal, Decimal]:
    holder = issue if "lowerbound" in issue.attributes else (*issue.all("range"), issue)[0]
    low, high = holder.number("lowerbound"), holder.number("upperbound")
    if low > high:
        raise holder.fault(f"`lowerbound` {low} is above `upperbound` {high}")
    return low, high


def _options(issue: Element, name: str, kind: str, note: OnNote) -> list[str]:
    if kind == "discrete":
        items = items_of(issue)
        if not 0 < len(items) <= MAX_OPTIONS:
            raise issue.fault(
                f"the issue {quoted(name)} has {len(items):,} items, and needs 1 to {MAX_OPTIONS:,}"
            )
        if len(items) < len(issue.all("item")):
            note(f"{issue.source}: the issue {quoted(name)} repeats an item, which is taken once")
        return _distinct_ids(items, "value", note)
    low, high = bounds(issue)
    if kind == "real":
        values = (low + (high - low) * point / (REAL_POINTS - 1) for point in range(REAL_POINTS))
        return list(dict.fromkeys(map(number_text, values)))
    if low != int(low) or high != int(high):
        raise issue.fault(f"the integer issue {quoted(name)} has a bound that is not whole")
    steps = spaced_steps(int(high) - int(low), name, issue.source, note)
    return [str(int(low) + step) for step in steps]


def spaced_steps(span: int, name: str, source: str, note: OnNote) -> list[int]:
    """From 0 to `span`, as many as a choice holds."""
    last = min(span, MAX_OPTIONS - 1)
    if last < span:
        note(
            f"{source}: the issue {quoted(name)} has {span + 1:,} values; a choice holds "
            f"{MAX_OPTIONS:,}, so they are taken evenly spaced, with both ends"
        )
    return [span * point // (last or 1) for point in range(last + 1)]


def _distinct_ids(elements: Sequence[Element], attribute: str, note: OnNote) -> list[str]:
    names = [element.attributes.get(attribute, "") for element in elements]
    return distinct_ids(names, [f"{each.source}: the {each.tag}" for each in elements], note)


def distinct_ids(names: Sequence[str], subjects: Sequence[str], note: OnNote) -> list[str]:
    """Genius tells `Low` from `low`, and allows an empty name. Such a name gets a number."""
    reserved = set(map(as_seen, names))
    taken = {""}
    ids = []
    for place, (subject, name) in enumerate(zip(subjects, names, strict=True), 1):
        distinct = name.strip()
        if as_seen(distinct) in taken:
            while as_seen(distinct) in reserved:
                distinct = f"{distinct} ({place})".strip()
            reserved.add(as_seen(distinct))
            note(
                f"{subject} {quoted(name)} is named {quoted(distinct)}, "
                "as ids cannot be empty and must differ in more than spaces and letter case"
            )
        taken.add(as_seen(distinct))
        ids.append(distinct)
    return ids
