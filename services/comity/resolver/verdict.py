"""Deciding a handover. What goes in and comes out is plain, so another process can do it."""

from dataclasses import dataclass, field
from typing import Any

from comity_contracts.events import Handover
from comity_contracts.outcome import Outcome
from comity_engine.negotiation.outcome import no_deal, resolved
from comity_engine.negotiation.phases import End
from comity_engine.negotiation.resolution import NeedsTime, resolve
from comity_engine.points.deal import point_deal
from comity_engine.points.playbook import point_playbooks

_QUICK_POSITIONS = 2000
"""Parties × clauses that the stake rules get through in a few dozen milliseconds."""


@dataclass(slots=True, repr=False)
class Verdict:
    outcome: Outcome
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By party: the fields that its `Closing` adds to the agreement."""
    failure: str | None = None


def decide_quickly(handover: Handover) -> Verdict:
    """Raises `NeedsTime` rather than keep other negotiations waiting."""
    deal = handover.deal
    if deal and len(deal.parties) * len(deal.clauses) > _QUICK_POSITIONS:
        raise NeedsTime
    return decide(handover, quick=True)


def decide(handover: Handover, *, quick: bool = False) -> Verdict:
    if handover.deal is None:
        end = End(handover.rounds, handover.reason, handover.blocked, handover.by)
        return Verdict(no_deal(handover.negotiation, end))
    deal = point_deal(handover.deal)
    playbooks = point_playbooks(deal, handover.playbooks)
    resolution = resolve(deal, playbooks, handover.common_offers, quick=quick)
    outcome = resolved(handover.negotiation, deal, handover.rounds, resolution)
    if outcome.status != "agreed":
        return Verdict(outcome)
    by_clause = list(zip(outcome.clauses, resolution.combination.by_clause, strict=True))
    figures = {
        name: {
            "satisfaction": outcome.satisfaction[name],
            "clause_satisfaction": {clause.id: each[party] / 100 for clause, each in by_clause},
            "stakes": {clause.id: clause.stakes[name] for clause in outcome.clauses},
        }
        for party, name in enumerate(deal.parties.names)
    }
    return Verdict(outcome, figures)


def failed(handover: Handover, failure: str) -> Verdict:
    return Verdict(no_deal(handover.negotiation, End(handover.rounds, "failed")), {}, failure)
