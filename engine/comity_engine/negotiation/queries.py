"""What each party is shown in a round: its own position, and everybody's public offers."""

from typing import Any

from comity_contracts.numbers import number_text
from comity_engine.negotiation.phases import Negotiation, Round
from comity_engine.points.clause import Number, PointClause
from comity_engine.points.position import PointPosition
from comity_engine.rules.concession import PointAsk, built_in_offer


def asks_data(negotiation: Negotiation, begun: Round) -> dict[int, list[dict[str, Any]]]:
    """By party, the `asks` of its `Query`, ready for JSON. Call it before any answer is taken."""
    public: dict[int, dict[str, Any]] = {}
    for asks in begun.asks.values():
        for ask in asks:
            if ask.clause not in public:
                public[ask.clause] = _public(negotiation, ask.clause)
    return {
        party: [_ask(negotiation, ask, public[ask.clause]) for ask in asks]
        for party, asks in begun.asks.items()
    }


def _public(negotiation: Negotiation, index: int) -> dict[str, Any]:
    deal, offers = negotiation.deal, negotiation.offers[index]
    clause, names = deal.clauses[index], deal.parties.names
    value = clause.value
    shown = {
        names[party]: (value(offers.lows[party]), value(offers.highs[party]))
        for party in deal.listed_parties
    }
    if isinstance(clause, Number):
        grid = {"min": value(0), "max": value(clause.last), "step": clause.step}
        return {"clause": clause.id, "kind": "number", **grid, "offers": shown}
    return {"clause": clause.id, "kind": "choice", "options": clause.options.names, "offers": shown}


def _ask(negotiation: Negotiation, ask: PointAsk, public: dict[str, Any]) -> dict[str, Any]:
    clause = negotiation.deal.clauses[ask.clause]
    position = negotiation.playbooks[ask.party].positions[ask.clause]
    low, high = built_in_offer(ask, negotiation.offers[ask.clause], position)
    return {
        **public,
        "reason": ask.reason,
        "offer": public["offers"][negotiation.deal.parties.names[ask.party]],
        "suggested": (clause.value(ask.low), clause.value(ask.high)),
        "built_in": (clause.value(low), clause.value(high)),
        "position": _own_position(clause, position),
    }


def _own_position(clause: PointClause, position: PointPosition) -> dict[str, Any]:
    acceptable = position.acceptable
    shown: dict[str, Any] = {
        "prefer": clause.value(position.prefer),
        "firmness": position.firmness,
        "priority": number_text(position.priority),
        "min": clause.value(acceptable[0]),
        "max": clause.value(acceptable[-1]),
    }
    if isinstance(acceptable, tuple):
        shown["acceptable"] = [clause.value(point) for point in acceptable]
    return shown
