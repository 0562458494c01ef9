"""The records that close a negotiation. Each is an event of the contracts."""

from msgspec.json import encode

from comity.bus.records import Outgoing
from comity.processor.stage import Context
from comity_contracts.events import Handback, Handover
from comity_contracts.versions import WIRE_VERSION
from comity_engine import Chain, Conclusion


def closing_records(
    context: Context, handover: Handover, conclusion: Conclusion, trace: str | None
) -> list[Outgoing]:
    """The journal's last entry, the agreement, and then each party's closing."""
    outbox, topics = context.outbox, context.topics
    key, opening = handover.negotiation.encode(), handover.opening
    end = handover.journal_length, handover.journal_hash, handover.at
    chain = Chain(handover.negotiation, handover.journal_version, *end)
    line = chain.close(conclusion.outcome, conclusion.failure)
    agreement = {
        "type": "agreement",
        "version": WIRE_VERSION,
        **conclusion.outcome.public(),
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
        own = {"type": "closing", "party": party, **conclusion.figures.get(party, {})}
        id, value = f"{opening}-closing-{agent}", encode(agreement | own)
        records.append(outbox.for_agent(agent, key, "closing", id, value, trace))
    return records


def handback(context: Context, handover: Handover, trace: str | None) -> Outgoing:
    id, opening = handover.negotiation, handover.opening
    value = Handback(negotiation=id, metadata=handover.metadata, opening=opening).model_dump_json()
    topic, event_id = context.topics.handbacks, f"{opening}-handback"
    return context.outbox.event(topic, id.encode(), "handback", event_id, value.encode(), trace)
