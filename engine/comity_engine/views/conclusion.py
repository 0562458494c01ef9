"""The resolver's part: deciding a handover. The result is plain, so another process can do it."""

from dataclasses import dataclass, field
from typing import Any, Self

from comity_contracts.events import Handover
from comity_contracts.journal import ResolverFailure, RoundsEnded
from comity_contracts.outcome import Outcome
from comity_engine.negotiation.outcome import no_deal, resolved
from comity_engine.negotiation.resolution import resolve
from comity_engine.points.deal import point_deal
from comity_engine.points.playbook import point_playbooks
from comity_engine.rules.versions import rules_of
from comity_engine.search.work import NeedsTime
from comity_engine.views.reader import closing_figures

_QUICK_POSITIONS = 2000
"""Parties × clauses that the stake rules get through in a few dozen milliseconds."""


@dataclass(slots=True, repr=False)
class Conclusion:
    outcome: Outcome
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By party: the fields that its `Closing` adds to the agreement."""
    failure: ResolverFailure | None = None

    @classmethod
    def failed(cls, handover: Handover, failure: ResolverFailure) -> Self:
        end = RoundsEnded(rounds=handover.rounds, reason="failed")
        return cls(no_deal(handover.negotiation, end), {}, failure)

    @classmethod
    def of(cls, handover: Handover, *, quick: bool = False) -> Self:
        """With `quick`, it raises `NeedsTime` rather than keep other negotiations waiting."""
        id, rounds = handover.negotiation, handover.rounds
        if handover.deal is None:
            end = RoundsEnded(
                rounds=rounds, reason=handover.reason, blocked=handover.blocked, by=handover.by
            )
            return cls(no_deal(id, end))
        if quick and len(handover.deal.parties) * len(handover.deal.clauses) > _QUICK_POSITIONS:
            raise NeedsTime
        deal, rules = point_deal(handover.deal), rules_of(handover.rules)
        playbooks = list(map(rules.reading, point_playbooks(deal, handover.playbooks)))
        resolution = resolve(deal, rules, playbooks, handover.common_offers, quick=quick)
        names = () if resolution.reason else deal.parties.names
        figures = {name: closing_figures(resolution, party) for party, name in enumerate(names)}
        return cls(resolved(id, deal, rounds, resolution), figures)
