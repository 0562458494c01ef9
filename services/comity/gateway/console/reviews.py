"""What joining or countering with a typed playbook would mean. Nothing of it is kept."""

from pydantic import Field

from comity.gateway.console.commitments import commitments
from comity.gateway.console.pages import draw_for
from comity.gateway.console.typed import TypedPlaybook, checked_playbook
from comity.gateway.core.shapes import Caller, Detail
from comity_contracts.limits import MAX_CLAUSES
from comity_contracts.model import Model
from comity_contracts.problems import BadInput, inside
from comity_engine import point_deal, point_playbook


class TypedForm(Model):
    playbook: TypedPlaybook
    reopen: list[str] | None = Field(None, max_length=MAX_CLAUSES)
    """Set for a counter."""


def draw_review(caller: Caller, detail: Detail, typed: TypedForm) -> str:
    """Raises `BadInput`."""
    deal, points = detail.deal, point_deal(detail.deal)
    with inside("playbook"):
        playbook = checked_playbook(deal, points, typed.playbook)
    own = commitments(deal, points, playbook)
    if typed.reopen is None:
        return draw_for(caller, detail, "review", own=own)
    if not (detail.draft and detail.playbook):
        raise BadInput.at((), "no draft waits for your answer any more")
    new, present = point_playbook(points, playbook), point_playbook(points, detail.playbook)
    if new.says_the_same_as(present):
        raise BadInput.at((), "change at least one entry: these are the entries that count now")
    reopened = {points.clause_ids.index(id, ("reopen",)) for id in typed.reopen}
    before = commitments(deal, points, detail.playbook).clauses
    terms = points.points(detail.draft.terms)
    changed_in_vain = [
        clause.label
        for index, clause in enumerate(own.clauses)
        if index not in reopened
        and clause != before[index]
        and terms[index] in new.positions[index].acceptable
    ]
    return draw_for(
        caller,
        detail,
        "counter_review",
        own=own,
        reopened=[own.clauses[index].label for index in sorted(reopened)],
        changed_in_vain=changed_in_vain,
    )
