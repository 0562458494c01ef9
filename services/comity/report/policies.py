"""What the search did and what might have been, as text for someone who holds every playbook."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from math import ceil

from comity.report.sentences import clause_name, listed, term_text
from comity_contracts.deal import Policy
from comity_contracts.numbers import number_text
from comity_contracts.problems import printable
from comity_engine.journal.story import Story
from comity_engine.negotiation.resolution import Resolution
from comity_engine.points.clause import Number
from comity_engine.views.alternatives import (
    FloorMiss,
    LimitsApart,
    OptionRefused,
    floor_miss,
    limit_misses,
)


def side_by_side(story: Story, results: Mapping[Policy, Resolution]) -> list[Sequence[str]]:
    """The rows of a table with a column for each policy. A star marks one that is not proven."""
    deal, own = story.negotiation.deal, story.deal.settings.policy
    labels = [
        "Terms",
        *[f"  {_label(story, clause)}" for clause in range(len(deal.clauses))],
        "Satisfaction",
        *[f"  {_party(story, party)}" for party in deal.listed_parties],
        "  the lowest",
        "  in total",
    ]
    columns = [labels]
    for policy, result in results.items():
        heading = policy + (" (used)" if policy == own else "") + ("" if result.proven else " *")
        cells = [heading, *_cells(story, result)]
        columns.append(cells + [""] * (len(labels) - len(cells)))
    return list(zip(*columns, strict=True))


def _cells(story: Story, result: Resolution) -> list[str]:
    if result.reason:
        return [f"no deal: {result.reason}"]
    terms = zip(story.negotiation.deal.clauses, result.combination.points, strict=True)
    each = result.combination.overall
    figures = [each[party] for party in story.negotiation.deal.listed_parties]
    return [
        *[printable(clause.value(point)) for clause, point in terms],
        "",
        *[_figure(figure) for figure in (*figures, min(each), sum(each))],
    ]


def near_miss(story: Story) -> list[str]:
    """How near a no-deal came, in sentences. Empty unless limits or floors were the cause."""
    if miss := floor_miss(story):
        return _floor_sentences(story, miss)
    return [_limit_sentence(story, miss) for miss in limit_misses(story)]


def _limit_sentence(story: Story, miss: LimitsApart | OptionRefused) -> str:
    label = _label(story, miss.clause)
    if isinstance(miss, OptionRefused):
        return (
            f"{label}: no option is inside everybody's limits. The nearest is "
            f"{_term(story, miss.clause, miss.point)}, refused by {_parties(story, miss.parties)}."
        )
    clause, gap = story.negotiation.deal.clauses[miss.clause], miss.high - miss.low
    if isinstance(clause, Number):
        unit = story.deal.clauses[miss.clause].unit
        apart = replace(clause, min_units=0).value(gap) + (f" {printable(unit)}" if unit else "")
        up, down = "above", "below"
    else:
        apart, up, down = f"{gap} option{'s' * (gap > 1)}", "after", "before"
    return (
        f"{label}: {_parties(story, miss.low_parties)} will accept nothing {up} "
        f"{_term(story, miss.clause, miss.low)}, and {_parties(story, miss.high_parties)} "
        f"nothing {down} {_term(story, miss.clause, miss.high)}. The limits miss by {apart}."
    )


def _floor_sentences(story: Story, miss: FloorMiss) -> list[str]:
    if not miss.shortfalls:
        return ["Terms that clear every floor exist, but the search met its bound before them."]
    nearest = "The nearest terms" if miss.proven else "The nearest terms that the search found"
    return [
        f"{nearest} give {_party(story, party)} {_short_of(story, party, miss.shortfalls[party])}."
        for party in story.negotiation.deal.listed_parties
        if party in miss.shortfalls
    ]


def _short_of(story: Story, party: int, shortfall: Fraction) -> str:
    """Rounded away from the floor, so that a miss never reads as a hit."""
    walk_away = story.negotiation.playbooks[party].walk_away
    assert walk_away is not None
    has, short = 100 * (Fraction(walk_away) - shortfall) // 1, ceil(100 * shortfall)
    floor = number_text(walk_away)
    return f"{_figure(has)}, which is {_figure(short)} short of its walk_away of {floor}"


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


def unproven(story: Story) -> str | None:
    """What it means that the search stopped at its bound, if it did."""
    if story.resolution is None or story.resolution.proven:
        return None
    stopped = "Not proven: the search stopped at its bound on work"
    if story.resolution.reason:
        return f"{stopped} before it found terms that clear every walk_away. Some may exist."
    return f"{stopped}. These terms are the best that it found, and better ones may exist."


def _label(story: Story, clause: int) -> str:
    return printable(clause_name(story, clause))


def _term(story: Story, clause: int, point: int) -> str:
    return printable(term_text(story, clause, point))


def _party(story: Story, party: int) -> str:
    return printable(story.negotiation.deal.parties.names[party])


def _parties(story: Story, parties: list[int]) -> str:
    return listed([_party(story, party) for party in parties])


def _figure(hundredths: int) -> str:
    return f"{hundredths / 100:.2f}"
