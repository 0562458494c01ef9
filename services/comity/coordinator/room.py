"""Whether there is room for what a party sends, on the bus and in memory."""

from comity.coordinator.budget import notes_bytes_of, record_limit, require_drafts_fit
from comity.coordinator.memory import Memory, step_bytes
from comity.coordinator.refusals import Refuse
from comity.coordinator.stored import OpenNegotiation
from comity.processor.outbox import TooLarge
from comity.processor.stage import Context
from comity_contracts.commands import CounterDraft, Join


def require_room_for_playbook(
    memory: Memory, negotiation: OpenNegotiation, command: Join | CounterDraft, record_bytes: int
) -> None:
    if not memory.has_room_for_playbook(step_bytes(record_bytes, command.type)):
        raise Refuse("busy", "the coordinator has no room for so large a playbook; try again")
    if cause := command.playbook.past_budget(negotiation.record.playbook_budget_bytes):
        raise Refuse("too_large", cause)


def require_room_for_drafts(context: Context, negotiation: OpenNegotiation) -> None:
    record = negotiation.record
    if not record.worded_deal:
        cause = "this negotiation was opened by an earlier release, which has no drafts"
        raise Refuse("invalid", f"approval: {cause}; have it opened again under a new id")
    limit = record_limit(context, map(context.topics.inbox, record.players().values()))
    notes_bytes = notes_bytes_of(record.agents, record.metadata, record.candidates)
    sizes = len(negotiation.worded_deal), notes_bytes
    try:
        require_drafts_fit(negotiation.journal.machine.deal, limit, *sizes)
    except TooLarge as error:
        raise Refuse("too_large", f"approval: the deal is too large, as {error}") from None
