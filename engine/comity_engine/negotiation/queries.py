"""What a party is sent in a round: its own position, and everybody's public offers."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from comity_contracts.numbers import number_text
from comity_engine.negotiation.rounds import Round
from comity_engine.points.clause import Date, Number, PointClause
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook
from comity_engine.points.position import PointPosition
from comity_engine.rules.concession import PointAsk, built_in_offer
from comity_engine.rules.offers import Offers


def queries_in(
    id: str,
    deal: PointDeal,
    round: Round,
    offers: Sequence[Offers],
    playbooks: Sequence[PointPlaybook],
    parties: Iterable[int],
) -> dict[str, dict[str, Any]]:
    public, queries = cache(lambda clause: _public_part(deal, clause, offers[clause])), {}
    for party in parties:
        name, own = deal.parties.names[party], playbooks[party].positions
        asks = [
            _ask_data(deal, ask, offers[ask.clause], own[ask.clause], public(ask.clause))
            for ask in round.asks[party]
        ]
        queries[name] = {"negotiation": id, "party": name, "round": round.number, "asks": asks}
    return queries


def _public_part(deal: PointDeal, index: int, offers: Offers) -> dict[str, Any]:
    """What is the same in every ask on a clause."""
    clause, names = deal.clauses[index], deal.parties.names
    value = clause.value
    shown = {
        names[party]: (value(offers.lows[party]), value(offers.highs[party]))
        for party in deal.listed_parties
    }
    if isinstance(clause, Number):
        is_date = isinstance(clause, Date)
        kind, step = ("date", clause.step_units) if is_date else ("number", clause.step)
        grid = {"min": value(0), "max": value(clause.last), "step": step}
        return {"clause": clause.id, "kind": kind, **grid, "offers": shown}
    return {"clause": clause.id, "kind": "choice", "options": clause.options.names, "offers": shown}


def _ask_data(
    deal: PointDeal, ask: PointAsk, offers: Offers, position: PointPosition, public: dict[str, Any]
) -> dict[str, Any]:
    """An `Ask`, ready for JSON."""
    clause = deal.clauses[ask.clause]
    low, high = built_in_offer(ask, offers, position)
    return {
        **public,
        "reason": ask.reason,
        "offer": public["offers"][deal.parties.names[ask.party]],
        "suggested": (clause.value(ask.low), clause.value(ask.high)),
        "built_in": (clause.value(low), clause.value(high)),
        "position": _own_position(clause, position),
    }


def _own_position(clause: PointClause, position: PointPosition) -> dict[str, Any]:
    acceptable = position.acceptable
    shown: dict[str, Any] = {
        "prefer": clause.value(position.aim),
        "firmness": position.firmness,
        "priority": number_text(position.priority),
        "min": clause.value(acceptable[0]),
        "max": clause.value(acceptable[-1]),
    }
    if position.low < position.high:
        shown["preference"] = clause.value(position.low), clause.value(position.high)
    if isinstance(acceptable, tuple):
        shown["acceptable"] = [clause.value(point) for point in acceptable]
    return shown
