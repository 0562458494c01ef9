"""What the mediator worked out from the sealed playbooks. Only the operator's view comes here."""

from collections.abc import Sequence

from comity.report.fairness import charge_reasons, fairness_summary, flip_reasons, standings
from comity.report.policies import (
    after_counters,
    alternatives_after_counters,
    conflict_in,
    doubt,
    near_miss,
    search_reasons,
    searched,
)
from comity.report.rulings import clause_rule, shown_rule
from comity.report.tenders import bid_views
from comity.report.views import FlipView, FrontierView, Mark, Mediation, RulingView
from comity_engine import Alternatives, Story

MAX_CLAUSES_TO_COMPARE = 100
"""With more, a search for each of the other policies can keep a page waiting for minutes."""


def mediation(story: Story) -> Mediation:
    resolution, outcome = story.resolution, story.outcome
    view = Mediation()
    view.bids, view.award = bid_views(story)
    if outcome is None:
        return view
    view.unproven, view.frontier = doubt(story), _frontier(story)
    if outcome.reason or resolution is None:
        view.near_miss, view.conflict = near_miss(story), conflict_in(story)
        return view
    names, flipped = story.machine.deal.parties.names, flip_reasons(story)
    view.fairness, view.search = fairness_summary(story), search_reasons(story)
    view.standings, view.charges = standings(story), charge_reasons(story)
    view.after_counters = after_counters(story)
    view.flips = [
        FlipView(flip.clause + 1, names[flip.disadvantaged], flipped[flip.clause])
        for flip in resolution.flips
    ]
    for index, clause in enumerate(outcome.clauses):
        why = filter(None, (*clause_rule(story, index), flipped.get(index), searched(story, index)))
        rule = shown_rule(story, index, clause.rule)
        view.rulings.append(RulingView(rule, clause.leader, clause.flipped_to, list(why)))
    return view


def _frontier(story: Story) -> FrontierView | None:
    resolution, alternatives = story.resolution, Alternatives(story)
    if resolution is None or (line := alternatives.frontier()) is None:
        return None
    deal = story.machine.deal
    first, second = deal.listed_parties
    names = deal.parties.names[first], deal.parties.names[second]

    def pair(hundredths: Sequence[int]) -> tuple[float, float]:
        return hundredths[first] / 100, hundredths[second] / 100

    marks = []
    if miss := alternatives.floor_miss():
        marks.append(Mark("nearest", pair(miss.combination.overall), miss.proven))
    else:
        marks.append(Mark("agreed", pair(resolution.combination.overall), resolution.proven))
        if resolution.flips:
            marks.append(Mark("before_flips", pair(resolution.satisfaction_before_flips)))
        others = alternatives.by_policy() if len(deal.clauses) <= MAX_CLAUSES_TO_COMPARE else {}
        marks += [
            Mark(policy, (other.satisfaction[names[0]], other.satisfaction[names[1]]), other.proven)
            for policy, other in others.items()
            if policy != deal.settings.policy and not other.reason
        ]
    raised = {
        p: f for p, f in alternatives.raised_floors().items() if alternatives.has_floor_from_bid(p)
    }
    floors = [raised.get(p, book.walk_away) for p, book in enumerate(story.machine.playbooks)]
    x, y = (float(floor) if (floor := floors[party]) else None for party in (first, second))
    points, note = sorted(map(pair, line.points)), alternatives_after_counters(story)
    return FrontierView(names, points, line.complete, marks, (x, y), note)


def decisive_parties(story: Story, clause: int) -> list[int]:
    """Those with the tightest limits on a clause, and the one with the highest stake."""
    limits = [book.positions[clause].acceptable for book in story.machine.playbooks]
    if not limits:
        return []
    parties = range(len(limits))
    tightest = [max(parties, key=lambda p: limits[p][0]), min(parties, key=lambda p: limits[p][-1])]
    return [story.resolution.contests[clause].top, *tightest] if story.resolution else tightest
