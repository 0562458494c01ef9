"""What the mediator worked out from the sealed playbooks. Only the operator's view comes here."""

from dataclasses import replace

from comity.report.views import FlipView, Mediation, RulingView, Satisfaction
from comity.report.wording import Wording
from comity_engine.story import Story


def mediation(story: Story, wordings: list[Wording]) -> Mediation:
    resolution, outcome = story.resolution, story.outcome
    names = story.negotiation.deal.parties.names
    if not (resolution and outcome and outcome.status == "agreed"):
        return Mediation()
    rulings = [
        RulingView(clause.rule, clause.leader, clause.flipped_to, "") for clause in outcome.clauses
    ]
    flips = [
        FlipView(
            clause=wordings[flip.clause].label,
            disadvantaged=names[flip.disadvantaged],
            favoured=names[flip.favoured],
            start=wordings[flip.clause].with_unit(flip.start),
            stop=wordings[flip.clause].with_unit(flip.stop),
            why="",
        )
        for flip in resolution.flips
    ]
    return Mediation(rulings, flips)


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
    searched = resolution.standing.points != resolution.stake_standing.points
    return [
        replace(
            row,
            before_flips=resolution.satisfaction_before_flips[party] / 100,
            after_flips=resolution.stake_standing.overall[party] / 100 if searched else None,
        )
        for row, party in zip(rows, story.negotiation.deal.listed_parties, strict=True)
    ]
