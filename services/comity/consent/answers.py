"""From what an `approve` function says to the command that answers a draft."""

from comity.errors import BadInput
from comity.files.load import load_playbook
from comity.runtime.logs import get_logger
from comity_contracts.approval import HOLD, Approval, Counter, Draft
from comity_contracts.commands import (
    AcceptDraft,
    CounterDraft,
    DraftAnswer,
    HoldDraft,
    RejectDraft,
)
from comity_contracts.limits import MAX_REFUSED_ANSWERS
from comity_contracts.model import validate
from comity_engine import Jwk, OwnCheck, sign

log = get_logger("comity.agent")


def own_approval(draft: Draft, check: OwnCheck) -> Approval:
    """How an agent approves by itself."""
    if check.breach(draft.terms):
        return False
    if draft.may_hold and draft.previous and check.is_worse(draft.terms, draft.previous.terms):
        return HOLD
    return True


def answer_to(draft: Draft, approval: object, key: Jwk | None = None) -> DraftAnswer:
    """Raises `BadInput`. Only `True` itself accepts, as a slip must bind nobody."""
    party, number = draft.party, draft.number
    if approval is True:
        signature = sign(draft.document, party, key) if key else None
        return AcceptDraft(party=party, draft=number, signature=signature)
    if approval is False:
        return RejectDraft(party=party, draft=number)
    could_be_refused = not draft.may_hold if approval is HOLD else isinstance(approval, Counter)
    if could_be_refused and draft.refusals >= MAX_REFUSED_ANSWERS:  # it would not come again
        return rejection(draft, f"too many answers to it were refused; {draft.refusal}")
    if approval is HOLD:
        return HoldDraft(party=party, draft=number)
    if not isinstance(approval, Counter):
        answers = "True, False, comity.HOLD or a comity.Counter"
        raise BadInput.at((), f"must give {answers}, and gave a {type(approval).__name__}")
    playbook, reopen = load_playbook(approval.playbook, draft.deal), approval.reopen
    if reopen is not None:
        reopen = [reopen] if isinstance(reopen, str) else list(reopen)
    fields = {"party": party, "draft": number, "playbook": playbook, "reopen": reopen}
    return validate(CounterDraft, fields)


def rejection(draft: Draft, cause: str) -> DraftAnswer:
    """One that the owner did not give, and so is told of."""
    log.error("rejected a draft", negotiation=draft.negotiation, draft=draft.number, cause=cause)
    return RejectDraft(party=draft.party, draft=draft.number)
