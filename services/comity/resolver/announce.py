"""The records that close a negotiation. Each is an event of the contracts."""

from msgspec.json import encode

from comity.bus.records import Outgoing
from comity.processor.stage import Context
from comity.resolver.verdict import Verdict
from comity_contracts.events import Handover
from comity_contracts.model import VERSION
from comity_contracts.outcome import Result
from comity_engine.journal.chain import Chain

_PUBLIC = set(Result.model_fields)


def closing_records(
    context: Context, handover: Handover, verdict: Verdict, trace: str | None
) -> list[Outgoing]:
    """The journal's last entry, the agreement, and then each party's closing."""
    outbox, topics = context.outbox, context.topics
    key, opening = handover.negotiation.encode(), handover.opening
    chain = Chain(handover.negotiation, handover.journal_length, handover.journal_hash, handover.at)
    line = chain.close(verdict.outcome, verdict.failure)
    agreement = {
        "type": "agreement",
        "version": VERSION,
        **verdict.outcome.model_dump(include=_PUBLIC),
        "metadata": handover.metadata,
        "opening": opening,
        "agents": handover.agents,
        "at": max(handover.at, context.now()),
        "journal_hash": chain.head,
    }
    entry_id, agreement_id = f"{opening}-{handover.journal_length}", f"{opening}-agreement"
    records = [
        outbox.event(topics.journal, key, "entry", entry_id, line, trace),
        outbox.event(topics.agreements, key, "agreement", agreement_id, encode(agreement), trace),
    ]
    for party, agent in handover.agents.items():
        own = {"type": "closing", "party": party, **verdict.figures.get(party, {})}
        id, value = f"{opening}-closing-{agent}", encode(agreement | own)
        records.append(outbox.for_agent(agent, key, "closing", id, value, trace))
    return records
