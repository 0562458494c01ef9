"""The end of a negotiation, in the deal's own values."""

from comity_contracts.outcome import Outcome
from comity_engine.deal import PointDeal
from comity_engine.negotiation import End
from comity_engine.resolution import Resolution


def no_deal(negotiation: str, end: End) -> Outcome:
    return Outcome(
        negotiation=negotiation,
        status="no_deal",
        reason=end.reason,
        blocked=end.blocked,
        by=end.by,
        rounds=end.rounds,
    )


def resolved(negotiation: str, deal: PointDeal, rounds: int, resolution: Resolution) -> Outcome:
    if resolution.reason:
        return Outcome(
            negotiation=negotiation,
            status="no_deal",
            reason=resolution.reason,
            rounds=rounds,
            proven=resolution.proven,
        )
    names, listed, standing = deal.parties.names, deal.listed_parties, resolution.standing
    flipped_to = {
        flip.clause: names[flip.disadvantaged]
        for flip in resolution.flips
        if not resolution.moved(flip.clause)
    }
    clauses = [
        {
            "id": contest.clause.id,
            "rule": "search" if resolution.moved(index) else ruling.rule,
            "converged": ruling.converged,
            "leader": None if ruling.leader is None else names[ruling.leader],
            "flipped_to": flipped_to.get(index),
            "stakes": {names[party]: contest.stakes[party] / 10_000 for party in listed},
        }
        for index, (contest, ruling) in enumerate(
            zip(resolution.contests, resolution.rulings, strict=True)
        )
    ]
    terms = zip(deal.clauses, standing.points, strict=True)
    return Outcome.model_validate(
        {
            "negotiation": negotiation,
            "status": "agreed",
            "blocked": (),
            "by": (),
            "rounds": rounds,
            "terms": {clause.id: clause.value(point) for clause, point in terms},
            "proven": resolution.proven,
            "satisfaction": {names[party]: standing.overall[party] / 100 for party in listed},
            "clauses": clauses,
        }
    )
