"""What is kept from a caller who acts for a party, and may not know that party's playbook."""

from enum import IntEnum
from typing import Any, TypeVar

from comity.gateway.core.index import EventRow, SeatRow
from comity.gateway.core.shapes import Detail, PartyEvent, ShownQuery, ShownTerms
from comity.gateway.core.tokens import Grant

Shown = TypeVar("Shown", Detail, PartyEvent)


class Access(IntEnum):
    """How much of its own party's side a caller is shown. Each adds to the one before."""

    TERMS = 1
    """Nothing that follows from the playbook, but the terms."""
    OVERALL = 2
    """The overall satisfaction, and the rounds that the party answers itself. It may counter."""
    PLAYBOOK = 3
    """The playbook, the view, and the figures of each clause."""


def access_of(grant: Grant, row: SeatRow) -> Access:
    if grant.mandate:
        return Access.TERMS
    if grant.opening is None:
        return Access.PLAYBOOK
    if row.secret_digest is None:
        return Access.OVERALL
    return Access.PLAYBOOK if grant.secret_digest == row.secret_digest else Access.TERMS


def sees_rounds(access: Access, row: SeatRow) -> bool:
    """Asks and offers move toward the playbook's limits."""
    return access == Access.PLAYBOOK or (access == Access.OVERALL and row.strategy != "built_in")


def shown_event(event: EventRow, access: Access, row: SeatRow) -> EventRow | None:
    if sees_rounds(access, row):
        return event
    if event.type == "proposed":
        return None
    return event._replace(type="round") if event.type == "query" else event


def redacted(shown: Shown, access: Access) -> Shown:
    if access == Access.PLAYBOOK:
        return shown
    has_overall = access == Access.OVERALL
    overall = {} if has_overall else {"satisfaction": None}
    query = shown.query if has_overall else None
    update: dict[str, object] = {"query": query and _without_positions(query)}

    def bare(terms: ShownTerms, **more: object) -> ShownTerms:
        return terms.model_copy(update={"clause_satisfaction": {}, **overall, **more})

    if result := shown.result:
        satisfaction = result.satisfaction if has_overall else {}
        update["result"] = result.model_copy(update={"satisfaction": satisfaction, "stakes": {}})
    if draft := shown.draft:
        previous = draft.previous and bare(draft.previous)
        update["draft"] = bare(
            draft, previous=previous, may_counter=has_overall and draft.may_counter
        )
    if isinstance(shown, Detail):
        drafts = [each.model_copy(update=overall) for each in shown.drafts]
        update |= {"playbook": None, "drafts": drafts, "may_manage": False, "links": None}
    return shown.model_copy(update=update)


def redacted_message(message: dict[str, Any], access: Access) -> dict[str, Any]:
    """The same, for one of the protocol's messages."""
    if access == Access.PLAYBOOK:
        return message
    hidden = {"stakes", "position"} | ({"satisfaction"} if access == Access.TERMS else set())
    shown = {name: value for name, value in message.items() if name not in hidden}
    if "clause_satisfaction" in shown:
        shown["clause_satisfaction"] = {}
    if shown.get("previous"):
        shown["previous"] = redacted_message(shown["previous"], access)
    if "asks" in shown:
        shown["asks"] = [redacted_message(ask, access) for ask in shown["asks"]]
    return shown


def _without_positions(query: ShownQuery) -> ShownQuery:
    asks = [ask.model_copy(update={"position": None}) for ask in query.asks]
    return query.model_copy(update={"asks": asks})
