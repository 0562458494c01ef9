"""The resolver's part: deciding a handover. The result is plain, so another process can do it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from comity_contracts.events import Bidding, Handover
from comity_contracts.journal import RoundsEnded
from comity_contracts.outcome import Outcome, ResolverFailure
from comity_engine.negotiation.award import AfterCounters, Award, PointBidder
from comity_engine.negotiation.drafts import resolve_without_rounds
from comity_engine.negotiation.outcome import failed, no_deal, resolved
from comity_engine.negotiation.resolution import resolve
from comity_engine.negotiation.tender import Tender
from comity_engine.points.deal import PointDeal, point_deal
from comity_engine.points.playbook import PointPlaybook, point_playbook, point_playbooks
from comity_engine.rules.versions import Rules, rules_of
from comity_engine.search.work import NeedsTime
from comity_engine.views.own_satisfaction import own_figures

_QUICK_POSITIONS = 2000
"""Parties × clauses that the stake rules get through in a few dozen milliseconds."""
_BID_PARTIES = 20
"""A bid takes as long as so many parties do."""


@dataclass(slots=True, repr=False)
class Conclusion:
    outcome: Outcome
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By party: the fields that its `Closing` adds to the agreement."""
    failure: ResolverFailure | None = None

    @classmethod
    def failed(cls, handover: Handover, failure: ResolverFailure) -> Self:
        return cls(failed(handover.negotiation, handover.rounds), {}, failure)

    @classmethod
    def of(cls, handover: Handover, *, quick: bool = False) -> Self:
        """With `quick`, it raises `NeedsTime` rather than keep other negotiations waiting."""
        id, rounds = handover.negotiation, handover.rounds
        if handover.outcome:
            return cls(handover.outcome, {p: dict(each) for p, each in handover.figures.items()})
        if handover.deal is None:
            fields = RoundsEnded.model_fields.keys() - {"type"}
            return cls(
                no_deal(id, RoundsEnded(**{name: getattr(handover, name) for name in fields}))
            )
        bidding, clauses = handover.bidding, len(handover.deal.clauses)
        parties = _BID_PARTIES * len(bidding.bidders) if bidding else len(handover.deal.parties)
        if quick and parties * clauses > _QUICK_POSITIONS:
            raise NeedsTime
        deal, rules = point_deal(handover.deal), rules_of(handover.rules)
        if bidding:
            return cls(_award(handover, bidding, deal, rules, quick))
        playbooks = list(map(rules.reading, point_playbooks(deal, handover.playbooks)))
        if handover.counters:
            resolution = resolve_without_rounds(
                deal, rules, playbooks, handover.counters, quick=quick
            )
        else:
            resolution = resolve(deal, rules, playbooks, handover.common_offers, quick=quick)
        outcome = resolved(id, deal, rounds, resolution)
        if resolution is None or resolution.reason or handover.draft:
            return cls(outcome)
        return cls(outcome, closing_figures(deal, rules, playbooks, resolution.combination.points))


def _award(
    handover: Handover, bidding: Bidding, deal: PointDeal, rules: Rules, quick: bool
) -> Outcome:
    tender, after = Tender.of(deal, handover.candidates), None
    assert tender
    if handover.counters:
        playbooks = point_playbooks(deal, handover.playbooks)
        playbooks[tender.awarding] = playbooks[tender.awarding].as_awarding()
        after = AfterCounters(playbooks, handover.counters)
    own = point_playbook(deal, bidding.awarding).as_awarding()
    bidders = [
        PointBidder(each.candidate, point_playbook(deal, each.playbook), each.is_bound)
        for each in bidding.bidders
    ]
    award = Award(handover.negotiation, deal, rules, tender.awarding, own, bidders)
    return award.decide(after, quick=quick)[0]


def closing_figures(
    deal: PointDeal, rules: Rules, playbooks: Sequence[PointPlaybook], points: Sequence[int]
) -> dict[str, dict[str, Any]]:
    """By party, the fields that its `Closing` adds to the public agreement."""
    by_party = enumerate(deal.parties.names)
    return {name: own_figures(deal, rules, playbooks[p], p, points) for p, name in by_party}
