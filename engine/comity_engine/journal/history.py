"""A story's steps as the history that its outcome shows."""

from collections.abc import Mapping, Sequence
from typing import Any

from comity_contracts.commands import Decline, Withdrawal
from comity_contracts.dates import exact_date
from comity_contracts.history import AnswerGiven, AskSent, DeadlineMissed, History, PartyLeft
from comity_contracts.journal import Deadline
from comity_contracts.numbers import exact_number
from comity_contracts.query import Range
from comity_engine.journal.journal import Step
from comity_engine.negotiation.commands import PointJoin, PointProposal
from comity_engine.negotiation.phases import Round
from comity_engine.points.clause import Date, Number, PointClause
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook


def history_of(
    deal: PointDeal, playbooks: Mapping[int, PointPlaybook], steps: Sequence[Step]
) -> History:
    names, round = deal.parties.names, Round(0, {})
    history: list[AskSent | AnswerGiven | DeadlineMissed | PartyLeft] = []
    offers: dict[tuple[int, int], tuple[int, int]] = {}
    owing = set(range(len(names)))
    for step in steps:
        match step.command:
            case PointJoin(party):
                owing.remove(party)
            case PointProposal(party, _, widened):
                owing.remove(party)
                for ask in round.asks[party]:
                    clause, before = deal.clauses[ask.clause], offers[party, ask.clause]
                    after = offers[party, ask.clause] = widened.get(ask.clause, before)
                    place = round.number, names[party], clause.id
                    history.append(AnswerGiven(*place, _range(clause, after), after == before))
            case Deadline():
                history += [DeadlineMissed(round.number, names[party]) for party in sorted(owing)]
            case Decline(party=name) | Withdrawal(party=name):
                history.append(PartyLeft(round.number, name))
        if isinstance(step.decision, Round):
            round, owing = step.decision, set(step.decision.asks)
            for party in sorted(owing):
                for ask in round.asks[party]:
                    clause = deal.clauses[ask.clause]
                    first = playbooks[party].positions[ask.clause].preference
                    offer = _range(clause, offers.setdefault((party, ask.clause), first))
                    suggested = _range(clause, (ask.low, ask.high))
                    history.append(
                        AskSent(round.number, names[party], clause.id, ask.reason, offer, suggested)
                    )
    return tuple(history)


def _range(clause: PointClause, points: tuple[int, int]) -> Range[Any]:
    ends = map(clause.value, points)
    if not isinstance(clause, Number):
        return Range._make(ends)
    return Range._make(map(exact_date if isinstance(clause, Date) else exact_number, ends))
