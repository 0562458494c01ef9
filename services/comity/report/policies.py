"""What the search did and what might have been, as text for someone who holds every playbook."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from math import ceil

from comity.report.sentences import counted, listed
from comity.report.wording import Wording
from comity_contracts.deal import Policy
from comity_contracts.numbers import number_text
from comity_contracts.outcome import Outcome
from comity_contracts.problems import printable
from comity_engine import Alternatives, Number, Story


def side_by_side(story: Story, outcomes: Mapping[Policy, Outcome]) -> list[Sequence[str]]:
    """The rows of a table with a column for each policy. A star marks one that is not proven."""
    deal = story.deal
    labels = [
        "Terms",
        *[f"  {_label(story, clause)}" for clause in range(len(deal.clauses))],
        "Satisfaction",
        *[f"  {printable(party)}" for party in deal.parties],
        "  the lowest",
        "  in total",
    ]
    columns = [labels]
    for policy, outcome in outcomes.items():
        marks = " (used)" * (policy == deal.settings.policy) + " *" * (not outcome.proven)
        cells = [policy + marks, *_cells(outcome)]
        columns.append(cells + [""] * (len(labels) - len(cells)))
    return list(zip(*columns, strict=True))


def _cells(outcome: Outcome) -> list[str]:
    if outcome.reason:
        return [f"no deal: {outcome.reason}"]
    each = outcome.satisfaction.values()
    figures = [f"{figure:.2f}" for figure in (*each, min(each), sum(each))]
    return [*map(printable, outcome.terms.values()), "", *figures]


def near_miss(story: Story) -> list[str]:
    """How near a no-deal came, in sentences. Empty unless limits or floors were the cause."""
    alternatives = Alternatives(story)
    if (miss := alternatives.floor_miss()) is None:
        return [_limit_sentence(story, *each) for each in alternatives.limit_misses()]
    if not miss.shortfalls:
        return ["Terms that clear every floor exist, but the search met its bound before them."]
    nearest = "The nearest terms" if miss.proven else "The nearest terms that the search found"
    return [
        f"{nearest} give {_parties(story, [p])} {_short_of(story, p, miss.shortfalls[p])}."
        for p in story.machine.deal.listed_parties
        if p in miss.shortfalls
    ]


def _limit_sentence(story: Story, index: int, sides: list[tuple[int, list[int]]]) -> str:
    label, clause = _label(story, index), story.machine.deal.clauses[index]
    terms = [_term(story, index, point) for point, _ in sides]
    parties = [_parties(story, each) for _, each in sides]
    if len(sides) == 1:
        nearest = f"The nearest is {terms[0]}, refused by {parties[0]}."
        return f"{label}: no option is inside everybody's limits. {nearest}"
    gap = sides[1][0] - sides[0][0]
    if isinstance(clause, Number):
        unit = story.deal.clauses[index].unit
        apart = replace(clause, min_units=0).value(gap) + (f" {printable(unit)}" if unit else "")
        up, down = "above", "below"
    else:
        apart, up, down = counted(gap, "option"), "after", "before"
    return (
        f"{label}: {parties[0]} will accept nothing {up} {terms[0]}, and {parties[1]} "
        f"nothing {down} {terms[1]}. The limits miss by {apart}."
    )


def _short_of(story: Story, party: int, shortfall: Fraction) -> str:
    """Rounded away from the floor, so that a miss never reads as a hit."""
    walk_away = story.machine.playbooks[party].walk_away
    assert walk_away is not None
    has, short = 100 * (Fraction(walk_away) - shortfall) // 1, ceil(100 * shortfall)
    floor = number_text(walk_away)
    return f"{has / 100:.2f}, which is {short / 100:.2f} short of its walk_away of {floor}"


def searched(story: Story, clause: int) -> str | None:
    """Why the search moved a clause, if it did."""
    result = story.resolution
    if result is None or not result.moved(clause):
        return None
    if story.deal.settings.policy == "maxmin":
        aim = "make the worst-off party as well off as can be"
    elif result.by_stake.clears_floors():
        aim = "leave no party worse off and nothing on the table"
    else:
        aim = "clear every party's walk_away"
    before = _term(story, clause, result.by_stake.points[clause])
    after = _term(story, clause, result.combination.points[clause])
    return f"The search moved it from {before} to {after}, among terms that together {aim}."


def _label(story: Story, clause: int) -> str:
    return printable(Wording.of(story, clause).label)


def _term(story: Story, clause: int, point: int) -> str:
    return printable(Wording.of(story, clause).in_a_sentence(point))


def _parties(story: Story, parties: list[int]) -> str:
    return listed([printable(story.machine.deal.parties.names[party]) for party in parties])
