"""A story's steps as the history that its outcome shows."""

from collections.abc import Mapping, Sequence
from typing import Any

from comity_contracts.commands import AcceptDraft, Decline, HoldDraft, RejectDraft, Withdrawal
from comity_contracts.dates import exact_date
from comity_contracts.history import (
    AnswerGiven,
    AskSent,
    DeadlineMissed,
    DraftAnswered,
    DraftSent,
    Happening,
    History,
    PartyLeft,
)
from comity_contracts.journal import Deadline
from comity_contracts.numbers import exact_number
from comity_contracts.query import Range
from comity_engine.journal.journal import Step
from comity_engine.negotiation.commands import PointCounter, PointJoin, PointProposal
from comity_engine.negotiation.drafts import PointDraft
from comity_engine.negotiation.rounds import Round
from comity_engine.negotiation.tender import Tender
from comity_engine.points.clause import Date, Number, PointClause
from comity_engine.points.deal import PointDeal
from comity_engine.points.playbook import PointPlaybook


def history_of(
    deal: PointDeal,
    playbooks: Mapping[int, PointPlaybook],
    steps: Sequence[Step],
    tender: Tender | None,
) -> History:
    names, round = deal.parties.names, Round(0, {})
    history: list[Happening] = []
    offers: dict[tuple[int, int], tuple[int, int]] = {}
    owing, draft = set(range(len(names))), None
    awaited = list(tender.names) if tender else []
    for step in steps:
        if (candidate := getattr(step.command, "candidate", None)) in awaited:
            awaited.remove(candidate)
        match step.command:
            case PointJoin(party) if candidate is None:
                owing.remove(party)
            case PointProposal(party, _, widened):
                owing.remove(party)
                for ask in round.asks[party]:
                    clause, before = deal.clauses[ask.clause], offers[party, ask.clause]
                    after = offers[party, ask.clause] = widened.get(ask.clause, before)
                    place = round.number, names[party], clause.id
                    history.append(AnswerGiven(*place, _range(clause, after), after == before))
            case Deadline():
                history += [
                    DeadlineMissed(round.number, names[party], draft, late)
                    for party in sorted(owing)
                    for late in (awaited if tender and party == tender.party else [None])
                ]
            case Decline(party=name) | Withdrawal(party=name):
                history.append(PartyLeft(round.number, name, candidate))
            case AcceptDraft() | RejectDraft() | HoldDraft() | PointCounter() as answer:
                owing.remove(deal.parties.index(answer.party, ()))
                history.append(DraftAnswered(answer.draft, answer.party, answer.type, candidate))
        if isinstance(sent := step.decision, PointDraft):
            draft, owing = sent.number, set(sent.asked)
            awaited = [winner] if (winner := sent.outcome.winner) else []
            history.append(DraftSent(sent.number, sent.outcome.terms, sent.repeats, winner))
        elif isinstance(step.decision, Round):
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
