"""Requirements for people: whose they are, which were binding, and which conflict."""

from collections.abc import Iterator, Mapping, Sequence

from comity.report.sentences import listed, short_name
from comity.report.views import RequirementView
from comity.report.wording import Wording
from comity_contracts.deal import Deal
from comity_contracts.problems import visible
from comity_engine import Conflict, Number, PointDeal, PointPlaybook, Sight


def requirement_views(sight: Sight) -> list[RequirementView]:
    labels = [visible(short_name(seen.clause.label or seen.clause.id)) for seen in sight.clauses]
    return [
        RequirementView(
            party=None if each.party is None else sight.names[each.party],
            text=each.text,
            binding_on=[labels[clause] for clause in each.binding_on],
        )
        for each in sight.requirements
    ]


def named_requirement(owner: str | None, text: str) -> str:
    """`owner` is unset for a public one."""
    return (
        f"the public requirement `{text}`" if owner is None else f"{owner}'s requirement `{text}`"
    )


def conflict_sentences(
    conflict: Conflict,
    deal: Deal,
    points: PointDeal,
    playbooks: Mapping[int, PointPlaybook],
    names: Sequence[str],
) -> list[str]:
    """What cannot all hold, and then each part of it. For whoever holds those `playbooks`."""
    parts = [
        f"{'The deal' if party is None else names[party]} requires `{text}`."
        for party, text in conflict.requirements
    ]
    for index, left in conflict.limits.items():
        wording = Wording(deal.clauses[index], points.clauses[index])
        limits = [(names[p], book.positions[index].acceptable) for p, book in playbooks.items()]
        parts += _limit_sentences(wording, left, limits)
    if not parts[1:]:
        return ["No terms in the clauses' ranges meet this requirement:", *parts]
    return ["No terms keep to all of these at once:", *parts]


def _limit_sentences(
    wording: Wording, left: Sequence[int], limits: Sequence[tuple[str, Sequence[int]]]
) -> Iterator[str]:
    line = wording.line
    if not isinstance(line, Number):
        who = listed([name for name, points in limits if len(points) <= line.last])
        options = listed([wording.in_a_sentence(point) for point in left])
        yield f"On {wording.label}, the limits of {who} leave only {options}."
        return
    for end, edge in (0, 0), (-1, line.last):
        if left[end] != edge:
            who = listed([name for name, points in limits if points[end] == left[end]])
            beyond = f"{wording.beyond(end == -1)} {wording.in_a_sentence(left[end])}"
            yield f"On {wording.label}, {who} will accept nothing {beyond}."
