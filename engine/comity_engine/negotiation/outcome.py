"""The end of a negotiation, in the deal's own values."""

from comity_contracts.journal import RoundsEnded
from comity_contracts.outcome import Outcome
from comity_engine.negotiation.resolution import Resolution
from comity_engine.points.deal import PointDeal


def no_deal(negotiation: str, end: RoundsEnded, *, proven: bool = True) -> Outcome:
    fields = end.model_dump(exclude={"type"})
    return Outcome(negotiation=negotiation, status="no_deal", proven=proven, **fields)


def failed(negotiation: str, rounds: int) -> Outcome:
    return no_deal(negotiation, RoundsEnded(rounds=rounds, reason="failed"))


def resolved(
    negotiation: str, deal: PointDeal, rounds: int, resolution: Resolution | None
) -> Outcome:
    """There is no `resolution` where a counter's limits share no point with the others'."""
    if resolution is None:
        return no_deal(negotiation, RoundsEnded(rounds=rounds, reason="limits"))
    if resolution.reason:
        end = RoundsEnded(rounds=rounds, reason=resolution.reason)
        return no_deal(negotiation, end, proven=resolution.proven)
    names, listed, combination = deal.parties.names, deal.listed_parties, resolution.combination
    clauses = [
        {
            "id": contest.clause.id,
            "rule": rule,
            "converged": ruling.converged,
            "leader": None if ruling.leader is None else names[ruling.leader],
            "flipped_to": flipped_to,
            "stakes": {names[party]: contest.stakes[party] / 10_000 for party in listed},
        }
        for contest, ruling, (rule, flipped_to) in zip(
            resolution.contests, resolution.rulings, resolution.causes(names), strict=True
        )
    ]
    overall = combination.overall
    terms = zip(deal.clauses, combination.points, strict=True)
    return Outcome.model_validate(
        {
            "negotiation": negotiation,
            "status": "agreed",
            "blocked": (),
            "by": (),
            "rounds": rounds,
            "terms": {clause.id: clause.value(point) for clause, point in terms},
            "proven": resolution.proven,
            "satisfaction": {names[party]: overall[party] / 100 for party in listed},
            "clauses": clauses,
        }
    )
