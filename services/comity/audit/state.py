"""A negotiation as it stood after a given round."""

from dataclasses import dataclass

from comity_contracts.query import AskReason
from comity_engine.journal.story import Story
from comity_engine.negotiation.phases import Negotiation, Round


@dataclass(frozen=True, slots=True)
class Offer:
    """One party's public offer on one clause."""

    clause: str
    party: str
    low: str
    high: str
    concessions: int
    final: bool
    asked: AskReason | None
    """Why the party was asked to concede in this round, if it was."""


@dataclass(frozen=True, slots=True)
class State:
    round: int
    """The round asked for, or the last one if there were fewer. Round 0 has the first offers."""
    ended: bool
    """Whether the rounds were over by then."""
    waiting_for: list[str]
    """Who has yet to join or answer, if the log stops before the round does."""
    offers: list[Offer]
    """By clause and party. Empty until all have joined."""


def state_after(story: Story, round: int) -> State:
    deal = story.negotiation.deal
    negotiation = Negotiation(deal)
    begun, complete = Round(0, {}), False
    for step in story.steps:
        decision = negotiation.step(step.command)
        if isinstance(decision, Round):
            if complete := decision.number > round:
                break
            begun = decision
    names = deal.parties.names
    reasons = {(ask.clause, ask.party): ask.reason for asks in begun.asks.values() for ask in asks}
    offers = [
        Offer(
            clause.id,
            names[party],
            clause.value(on_clause.lows[party]),
            clause.value(on_clause.highs[party]),
            on_clause.concessions[party],
            on_clause.final[party],
            reasons.get((index, party)),
        )
        for index, (clause, on_clause) in enumerate(
            zip(deal.clauses, negotiation.offers, strict=False)
        )
        for party in deal.listed_parties
    ]
    waiting = set(negotiation.waiting)
    if not negotiation.offers:
        joined = {getattr(step.command, "party", None) for step in story.steps}
        waiting = set(deal.listed_parties) - joined
    if complete or negotiation.end:
        waiting = set()
    waiting_for = [names[party] for party in deal.listed_parties if party in waiting]
    return State(begun.number, negotiation.end is not None, waiting_for, offers)
