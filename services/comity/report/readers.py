"""A negotiation's view for each kind of reader: one of its parties, or the operator."""

from collections.abc import Callable
from datetime import date, timedelta

from comity.report.clauses import clause_view
from comity.report.mediation import decisive_parties, mediation, with_earlier_satisfaction
from comity.report.sentences import no_deal_reason
from comity.report.sight import ClauseSight, Sight, sight_of
from comity.report.views import NegotiationView, Satisfaction, Term
from comity_engine.journal.story import Story

MAX_PARTIES_IN_DETAIL = 12
MAX_OFFERS_IN_DETAIL = 200
"""Clauses times parties. It keeps the largest deal's page small enough to open and to mail."""


def party_view(story: Story, party: str) -> NegotiationView:
    """What a party may see. Raises `BadInput` if the deal has no such party."""
    me = story.negotiation.deal.parties.index(party, ("party",))
    sight = sight_of(story, {me})
    view = _view(story, sight, lambda _: [me])
    view.reader = sight.names[me]
    return view


def operator_view(story: Story) -> NegotiationView:
    """Everything, sealed positions included."""
    sight = sight_of(story, range(len(story.deal.parties)))
    view = _view(story, sight, lambda seen: decisive_parties(story, seen.index))
    view.satisfaction = with_earlier_satisfaction(story, view.satisfaction)
    view.mediation = mediation(story)
    return view


def _view(story: Story, sight: Sight, first: Callable[[ClauseSight], list[int]]) -> NegotiationView:
    """Of the story, this reads the deal and the public result; all else comes from the sight.

    `first` gives the parties that a clause's detail must hold when there is no room for all.
    """
    deal, result = story.deal, story.outcome
    shown = min(len(sight.names), MAX_PARTIES_IN_DETAIL)
    clauses = []
    for seen in _most_eventful(sight.clauses, MAX_OFFERS_IN_DETAIL // shown):
        chosen = list(dict.fromkeys(first(seen) + sight.listed))[:shown]
        clauses.append(clause_view(sight, seen, [p for p in sight.listed if p in chosen]))
    return NegotiationView(
        id=story.id,
        reader=None,
        title=deal.title,
        description=deal.description,
        parties=list(deal.parties),
        policy=deal.settings.policy,
        opened=_day(story.opened_at),
        status=result.status if result else "unfinished",
        reason=result.reason if result else None,
        by=list(result.by) if result else [],
        why_no_deal=no_deal_reason(result) if result and result.reason else None,
        rounds=story.negotiation.round,
        terms=[_term(seen) for seen in sight.clauses],
        satisfaction=[_satisfaction(sight, p) for p in sight.listed if p in sight.satisfaction],
        clauses=clauses,
        parties_left_out=len(sight.names) - shown,
        mediation=None,
    )


def _most_eventful(clauses: list[ClauseSight], count: int) -> list[ClauseSight]:
    ranked = sorted(clauses, key=lambda seen: (not seen.blocked, -len(seen.moves)))
    return sorted(ranked[:count], key=lambda seen: seen.index)


def _term(seen: ClauseSight) -> Term:
    wording, clause = seen.wording, seen.wording.clause
    agreed, texts = None, []
    if seen.term is not None:
        agreed = wording.with_unit(seen.term)
        texts = [clause.text, clause.options[seen.term].text if clause.options else None]
    wordings = [text.strip() for text in texts if text]
    return Term(seen.index + 1, clause.id, wording.label, agreed, wordings, seen.blocked)


def _satisfaction(sight: Sight, party: int) -> Satisfaction:
    floor = sight.playbooks[party].walk_away
    return Satisfaction(
        sight.names[party], sight.satisfaction[party], None if floor is None else float(floor)
    )


def _day(milliseconds: int) -> str | None:
    epoch, days = date(1970, 1, 1), milliseconds // 86_400_000
    return str(epoch + timedelta(days)) if 0 < days <= (date.max - epoch).days else None
