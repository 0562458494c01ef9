"""Which page a negotiation has for its reader, and what goes into it."""

from functools import partial

from comity.gateway.console.commitments import commitments
from comity.gateway.console.drafts import worded_draft
from comity.gateway.console.drawing import draw
from comity.gateway.console.forms import empty_form, filled_form
from comity.gateway.console.players import campaign_of
from comity.gateway.core.shapes import Caller, Detail
from comity.report.views import NegotiationView, Term
from comity.report.wording import Wording, agreed_texts
from comity_contracts.deal import Deal
from comity_engine import PointDeal, point_deal


def draw_for(caller: Caller, detail: Detail, template: str, **values: object) -> str:
    """A link's holder gets plainer pages, which lead nowhere else."""
    is_guest = caller.negotiation is not None
    return draw(
        template,
        mediator=caller.mediator,
        own_name=caller.agent,
        detail=detail,
        is_guest=is_guest,
        playbook_word="position" if is_guest else "playbook",
        campaign=campaign_of(detail),
        **values,
    )


def draw_negotiation(caller: Caller, detail: Detail, view: NegotiationView | None) -> str:
    """A mandate's holder, a link alone, and an opener that plays no party have no view."""
    page = partial(draw_for, caller, detail)
    deal, points, party = detail.deal, point_deal(detail.deal), detail.party
    if party and detail.owes == "join":
        if caller.mandate:
            return page("mandate_invitation")
        if view and view.rules == 1:
            return page("old_invitation")
        return page("invitation", form=empty_form(deal, points, party))
    own = detail.playbook and commitments(deal, points, detail.playbook)
    worded = detail.draft and worded_draft(deal, points, detail.draft, detail.drafts)
    if party and detail.draft and detail.owes == "approval":
        playbook = detail.playbook if detail.draft.may_counter else None
        form = playbook and filled_form(deal, points, party, playbook)
        return page("draft", worded=worded, own=own, form=form)
    if view is None:
        terms = _agreed_terms(deal, points, detail.result.terms if detail.result else {})
        return page("public_negotiation", worded=worded, terms=terms)
    _mark_the_reader(view)
    return page("negotiation", view=view, worded=worded, own=own)


def _agreed_terms(deal: Deal, points: PointDeal, terms: dict[str, str]) -> list[Term]:
    if not terms:
        return []
    wordings, agreed = list(map(Wording, deal.clauses, points.clauses)), points.points(terms)
    by_clause = enumerate(zip(wordings, agreed, agreed_texts(wordings, agreed), strict=True), 1)
    return [
        Term(number, wording.clause.id, wording.label, wording.with_unit(term), texts, False)
        for number, (wording, term, texts) in by_clause
    ]


def _mark_the_reader(view: NegotiationView) -> None:
    """The report's tables are written to be passed on, so they only name each party."""
    tables = [rows for c in view.clauses for rows in (c.offers, c.positions, c.concessions)]
    for rows in view.satisfaction, *tables:
        for row in rows:
            if row.party == view.reader:
                row.party = f"{row.party} (you)"
