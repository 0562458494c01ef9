"""What the mediator worked out from the sealed playbooks. Only the operator's view comes here."""

from collections.abc import Sequence
from dataclasses import replace

from comity.report.policies import near_miss, searched, unproven
from comity.report.sentences import clause_rule, fairness_summary, flip_reason
from comity.report.views import FlipView, FrontierView, Mark, Mediation, RulingView, Satisfaction
from comity_engine.journal.story import Story
from comity_engine.points.position import Hundredths
from comity_engine.views.alternatives import by_policy, floor_miss
from comity_engine.views.frontier import frontier


def mediation(story: Story) -> Mediation:
    resolution, outcome = story.resolution, story.outcome
    if outcome is None:
        return Mediation()
    view = Mediation(unproven=unproven(story), frontier=_frontier(story))
    if outcome.reason or resolution is None:
        view.near_miss = near_miss(story)
        return view
    names = story.negotiation.deal.parties.names
    flipped = {flip.clause: flip_reason(story, flip) for flip in resolution.flips}
    view.fairness = fairness_summary(story)
    view.flips = [
        FlipView(flip.clause + 1, names[flip.disadvantaged], flipped[flip.clause])
        for flip in resolution.flips
    ]
    for index, clause in enumerate(outcome.clauses):
        why = filter(None, (clause_rule(story, index), flipped.get(index), searched(story, index)))
        view.rulings.append(RulingView(clause.rule, clause.leader, clause.flipped_to, list(why)))
    return view


def _frontier(story: Story) -> FrontierView | None:
    resolution, line = story.resolution, frontier(story)
    if resolution is None or line is None:
        return None
    deal = story.negotiation.deal
    first, second = deal.listed_parties

    def pair(each: Sequence[Hundredths]) -> tuple[float, float]:
        return each[first] / 100, each[second] / 100

    marks = []
    if miss := floor_miss(story):
        marks.append(Mark("nearest", pair(miss.combination.overall), miss.proven))
    elif not resolution.reason:
        marks.append(Mark("agreed", pair(resolution.combination.overall), resolution.proven))
        if resolution.flips:
            marks.append(Mark("before_flips", pair(resolution.satisfaction_before_flips)))
        marks += [
            Mark(policy, pair(other.combination.overall), other.proven)
            for policy, other in by_policy(story).items()
            if policy != deal.settings.policy and not other.reason
        ]
    floors = [book.walk_away for book in story.negotiation.playbooks]
    x, y = (float(floor) if (floor := floors[party]) else None for party in (first, second))
    names = deal.parties.names[first], deal.parties.names[second]
    return FrontierView(names, sorted(map(pair, line.points)), line.complete, marks, (x, y))


def decisive_parties(story: Story, clause: int) -> list[int]:
    """Those with the tightest limits on a clause, and the one with the highest stake."""
    limits = [book.positions[clause].acceptable for book in story.negotiation.playbooks]
    if not limits:
        return []
    parties = range(len(limits))
    tightest = [max(parties, key=lambda p: limits[p][0]), min(parties, key=lambda p: limits[p][-1])]
    return [story.resolution.contests[clause].top, *tightest] if story.resolution else tightest


def with_earlier_satisfaction(story: Story, rows: list[Satisfaction]) -> list[Satisfaction]:
    resolution = story.resolution
    if not (rows and resolution):
        return rows
    searched = resolution.combination.points != resolution.by_stake.points
    return [
        replace(
            row,
            before_flips=resolution.satisfaction_before_flips[party] / 100,
            after_flips=resolution.by_stake.overall[party] / 100 if searched else None,
        )
        for row, party in zip(rows, story.negotiation.deal.listed_parties, strict=True)
    ]
