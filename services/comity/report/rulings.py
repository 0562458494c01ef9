"""Why a clause fell as it did on its own, before any flip or search. For the operator alone."""

from collections.abc import Iterator, Sequence

from comity.report.sentences import figure, listed, rule_in_brief
from comity.report.views import ShownRule
from comity.report.wording import Wording
from comity_contracts.outcome import Rule
from comity_engine import Alternatives, Story

_MOST_NAMES = 4


def shown_rule(story: Story, clause: int, rule: Rule) -> ShownRule:
    return "kept" if Alternatives(story).was_kept(clause) else rule


def clause_rule(story: Story, clause: int) -> list[str]:
    """Sentences: any aims that were moved, the rule, and any tie."""
    assert story.resolution is not None
    if Alternatives(story).was_kept(clause):
        return [rule_in_brief("kept")]
    ruling, wording = story.resolution.rulings[clause], Wording.of(story, clause)
    moved = () if ruling.rule == "overlap" else _moved_aims(story, clause, wording)
    sentences = [*moved, _rule(story, clause, wording)]
    if ruling.tied:
        tied = listed([wording.without_unit(point) for point in ruling.tied], 4)
        goes_to = "the lower" if wording.is_amount else "the earlier"
        if story.machine.rules.fair_ties:
            goes_to = f"whichever is best for the worst-off party, and failing that to {goes_to}"
        sentences.append(f"The rule ties {tied}, and a tie goes to {goes_to}.")
    return sentences


def _moved_aims(story: Story, clause: int, wording: Wording) -> Iterator[str]:
    assert story.resolution is not None
    contest, names = story.resolution.contests[clause], story.machine.deal.parties.names
    moved: dict[tuple[int, bool, bool], list[int]] = {}
    for party in story.machine.deal.listed_parties:
        position, wish = contest.positions[party], contest.wishes[party]
        if wish != position.aim:
            suits = position.low <= wish <= position.high
            moved.setdefault((wish, suits, position.aim > wish), []).append(party)
    for (wish, suits, upward), parties in moved.items():
        who, to = _listed(names, parties), wording.without_unit(wish)
        if parties[1:]:
            counts, them = f"The aims of {who} count as wishes for {to}", "them"
        else:
            aim = wording.without_unit(contest.positions[parties[0]].aim)
            counts, them = f"{who} aims at {aim}, which counts as a wish for {to}", "it"
        if suits:
            yield f"{counts}: that suits {them} fully too, and is nearer to the others."
        else:
            yield f"{counts}: the limits allow nothing {wording.beyond(upward)} that."


def _rule(story: Story, clause: int, wording: Wording) -> str:
    assert story.resolution is not None
    contest, ruling = story.resolution.contests[clause], story.resolution.rulings[clause]
    names, ordered = story.machine.deal.parties.names, contest.clause.ordered
    text = wording.without_unit
    term = text(ruling.point)
    if ruling.rule == "unanimous":
        if all(wish == ruling.point for wish in contest.wishes):
            return "Everybody preferred it."
        return f"The preferences overlap, and in that overlap {term} is nearest to the mean aim."
    if ruling.rule == "limits":
        if len(contest.feasible) == 1:
            return f"Only {term} is within everybody's limits, so there is nothing to dispute."
        return f"Every party's wish is {term}, so there is nothing to dispute."
    if ruling.rule == "overlap":
        return f"The offers met at {term}."

    top, top_stake = names[contest.top], contest.stakes[contest.top]
    stakes = f"{figure(top_stake, 4)} against {figure(top_stake - contest.margin, 4)}"
    bounds = "that lies in every offer" if ruling.converged else "within everybody's limits"
    if ruling.rule == "balanced":
        merit = "most even term" if ordered else "best option for the worst-off party"
        return (
            f"The stakes are similar ({stakes}), so nobody leads: {term} is the {merit} {bounds}."
        )

    leads, wish = f"{top} has the higher stake ({stakes})", contest.wishes[contest.top]
    if ruling.rule == "winner":
        leads += f", and {_who_is(names, contest.dissenters)} flexible"
        if ruling.point != wish:
            return f"{leads}: {term} is the best term for {top} {bounds}."
        low, high = contest.positions[contest.top].preference
        return f"{leads}: {top} gets its {'preference' if low <= wish <= high else 'wish'}, {term}."

    firm = contest.firm_dissenters()
    leads += f", but {_who_is(names, firm)} firm"
    if not ordered:
        return f"{leads}: {term} scores best when the leader counts for 70% and the firm for 30%."
    mean = f"their mean {'wish' if story.machine.rules.wishes else 'preference'}"
    way = (
        f"30% of the way from {text(wish)} to {mean if firm[1:] else text(contest.wishes[firm[0]])}"
    )
    return f"{leads}. So the term goes {way}; {term} is the nearest {bounds}."


def _listed(names: Sequence[str], parties: Sequence[int]) -> str:
    return listed([names[party] for party in parties], _MOST_NAMES)


def _who_is(names: Sequence[str], parties: Sequence[int]) -> str:
    return f"{_listed(names, parties)} {'are' if parties[1:] else 'is'}"
