"""What a mandate's holder is shown: nothing of a playbook, and no figure that follows from one."""

from typing import TypeVar

from comity.gateway.core.index import EventRow
from comity.gateway.core.shapes import Detail, PartyEvent, ShownTerms

Shown = TypeVar("Shown", Detail, PartyEvent)


def holders_event(event: EventRow) -> EventRow | None:
    """Asks and offers move toward the playbook's limits."""
    if event.type == "proposed":
        return None
    return event._replace(type="round") if event.type == "query" else event


def redacted(shown: Shown) -> Shown:
    update: dict[str, object] = {"query": None}
    if result := shown.result:
        update["result"] = result.model_copy(update={"satisfaction": {}, "stakes": {}})
    if draft := shown.draft:
        previous = draft.previous and _bare(draft.previous)
        update["draft"] = _bare(draft, previous=previous, may_counter=False)
    if isinstance(shown, Detail):
        drafts = [each.model_copy(update={"satisfaction": None}) for each in shown.drafts]
        update |= {"playbook": None, "drafts": drafts, "may_manage": False, "links": None}
    return shown.model_copy(update=update)


def _bare(terms: ShownTerms, **more: object) -> ShownTerms:
    return terms.model_copy(update={"satisfaction": None, "clause_satisfaction": {}, **more})
