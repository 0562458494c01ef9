"""What the search did and what might have been, as text for someone who holds every playbook."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import ceil

from comity.report.requirements import conflict_sentences, named_requirement
from comity.report.sentences import counted, listed, no_deal_in_brief, rounded, short_name, unproven
from comity.report.wording import Wording
from comity_contracts.deal import Policy
from comity_contracts.numbers import number_text
from comity_contracts.outcome import Outcome
from comity_contracts.problems import printable, visible
from comity_engine import Alternatives, Story, follows_counters

_MOST_REASONS = 10


def side_by_side(story: Story, outcomes: Mapping[Policy, Outcome]) -> list[Sequence[str]]:
    """The rows of a table with a column for each policy. A star marks one that is not proven."""
    deal, wordings = story.deal, Wording.by_id(story.deal, story.machine.deal)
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
        cells = [policy + marks, *_cells(outcome, wordings)]
        columns.append(cells + [""] * (len(labels) - len(cells)))
    return list(zip(*columns, strict=True))


def _cells(outcome: Outcome, wordings: Mapping[str, Wording]) -> list[str]:
    if outcome.reason:
        return [f"no deal: {no_deal_in_brief(outcome.reason)}"]
    each = outcome.satisfaction.values()
    figures = [f"{figure:.2f}" for figure in (*each, min(each), sum(each))]
    terms = [printable(wordings[clause].term(term)) for clause, term in outcome.terms.items()]
    return [*terms, "", *figures]


def doubt(story: Story) -> str | None:
    """What was not proven, if anything."""
    public = unproven(story.outcome) if story.outcome else None
    if public and story.resolution and not story.resolution.possible.proven:
        return (
            f"{public} What the requirements leave possible for each party is not proven, "
            "so the shares take no notice of them."
        )
    return public


def conflict_in(story: Story) -> list[str]:
    """Empty unless requirements were the reason for no deal."""
    if story.outcome is None or story.outcome.reason != "requirements":
        return []
    if (conflict := Alternatives(story).conflict()) is None:
        return ["Which of them conflict could not be worked out within the bound on work."]
    deal, playbooks = story.machine.deal, dict(enumerate(story.machine.playbooks))
    return conflict_sentences(conflict, story.deal, deal, playbooks, deal.parties.names)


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
    label, wording = _label(story, index), Wording.of(story, index)
    terms = [_term(story, index, point) for point, _ in sides]
    parties = [_parties(story, each) for _, each in sides]
    if len(sides) == 1:
        nearest = f"The nearest is {terms[0]}, refused by {parties[0]}."
        return f"{label}: no option is inside everybody's limits. {nearest}"
    apart = printable(wording.distance(sides[1][0] - sides[0][0]))
    up, down = wording.beyond(True), wording.beyond(False)
    return (
        f"{label}: {parties[0]} will accept nothing {up} {terms[0]}, and {parties[1]} "
        f"nothing {down} {terms[1]}. The limits miss by {apart}."
    )


def _short_of(story: Story, party: int, shortfall: Fraction) -> str:
    """Rounded away from the floor, so that a miss never reads as a hit."""
    if least := Alternatives(story).raised_floors().get(party):
        is_bid = Alternatives(story).has_floor_from_bid(party)
        source = "another candidate bid" if is_bid else "it had in the first draft"
        floor = f"the {rounded(least)} that {source}"
    else:
        walk_away = story.machine.playbooks[party].walk_away
        assert walk_away is not None
        least, floor = Fraction(walk_away), f"its walk-away of {number_text(walk_away)}"
    has, short = 100 * (least - shortfall) // 1, ceil(100 * shortfall)
    return f"{has / 100:.2f}, which is {short / 100:.2f} short of {floor}"


def after_counters(story: Story) -> list[str]:
    """What was different in resolving agreed terms that follow a counter. Otherwise empty."""
    if story.resolution is None or not follows_counters(story.machine):
        return []
    alternatives = Alternatives(story)
    sentences = [
        "The agreed terms follow a counter. They were resolved from the latest playbooks"
        + ("." if story.machine.tender else " with no rounds, so the offers played no part.")
    ]
    clauses = range(len(story.deal.clauses))
    if kept := [_label(story, clause) for clause in clauses if alternatives.was_kept(clause)]:
        sentences.append(
            f"No counter reopened {listed(kept)}, so shares and any search count only what is "
            f"possible with {'those terms' if kept[1:] else 'that term'} kept."
        )
    if story.machine.tender:
        sentences.append(
            "A counter changes no bid, and a floor that a bid raised stays, measured by the "
            "playbook that made the award."
        )
    raised = alternatives.raised_floors().items()
    if floors := {p: floor for p, floor in raised if not alternatives.has_floor_from_bid(p)}:
        each = [f"{_parties(story, [party])} {rounded(floor)}" for party, floor in floors.items()]
        sentences.append(
            "A party that was bound by joining has its satisfaction with the first draft as its "
            f"floor: {listed(each)}."
        )
    return sentences


def alternatives_after_counters(story: Story) -> str | None:
    """For whatever shows the terms that might have been."""
    if story.resolution is None or not follows_counters(story.machine):
        return None
    return (
        "These start from the counters: the latest playbooks, any kept terms, and under each "
        "policy the floors from the first draft. Another policy might have sent other drafts."
    )


def search_reasons(story: Story) -> list[str]:
    """Why a search decided an agreement, and what it looked for. Empty if none did."""
    result, policy = story.resolution, story.deal.settings.policy
    if result is None or (search := result.search_for(policy)) is None:
        return []
    alternatives, names = Alternatives(story), story.machine.deal.parties.names
    broken = [
        f"break {named_requirement(None if party is None else names[party], text)}"
        for party, text in alternatives.broken_by_stake()
    ]
    faults = broken + [
        f"give {_parties(story, [party])} {_short_of(story, party, shortfall)}"
        for party, shortfall in alternatives.shortfalls_by_stake().items()
    ]
    earlier = result.earlier_floor
    if earlier and not earlier.is_cleared(result.contests, result.by_stake.points):
        faults.append(f"give {_parties(story, [earlier.party])} less than another candidate bid")
    sentences = [
        f"{'They also' if place else 'The terms from the stake rules'} {fault}."
        for place, fault in enumerate(faults[:_MOST_REASONS])
    ]
    if more := len(faults[_MOST_REASONS:]):
        sentences.append(f"They have {counted(more, 'more such fault')}.")
    if search == policy:
        why = f"The policy is {policy}, so a search decided."
    elif broken:
        why = "Where they break a requirement, the maxmin search decides, whatever the policy."
    else:
        why = "So the pareto search decided."
    measure = "share" if story.machine.rules.shares else "satisfaction"
    floor = "floor" if earlier or alternatives.raised_floors() else "walk-away"
    kept = f"limit, requirement and {floor}" if result.requirements else f"limit and {floor}"
    if search == "maxmin":
        goal = f"make the lowest {measure} as high as can be"
    else:
        least = "gains least, or loses most," if faults else "gains least"
        goal = f"do best by whoever {least} in {measure} against the stake rules"
    sentences.append(f"{why} It looked for terms that keep every {kept}, and {goal}.")
    moved = sum(map(result.moved, range(len(result.contests))))
    return [*sentences, f"It moved {counted(moved, 'clause') if moved else 'nothing'}."]


def searched(story: Story, clause: int) -> str | None:
    """Where the search moved a clause, if it did. `search_reasons` says why."""
    result = story.resolution
    if result is None or not result.moved(clause):
        return None
    before = _term(story, clause, result.by_stake.points[clause])
    after = _term(story, clause, result.combination.points[clause])
    return f"The search moved it from {before} to {after}."


def _label(story: Story, clause: int) -> str:
    return visible(short_name(Wording.of(story, clause).label))


def _term(story: Story, clause: int, point: int) -> str:
    return visible(short_name(Wording.of(story, clause).in_a_sentence(point)))


def _parties(story: Story, parties: list[int]) -> str:
    names = story.machine.deal.parties.names
    return listed([visible(short_name(names[party])) for party in parties])
