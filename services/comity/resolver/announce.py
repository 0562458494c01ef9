"""The records that close a negotiation. Each is an event of the contracts."""

from msgspec import Raw
from msgspec.json import encode

from comity.bus.records import Outgoing
from comity.processor.stage import Context
from comity_contracts.events import Handback, Handover
from comity_contracts.versions import WIRE_VERSION
from comity_engine import Chain, Conclusion

_NEAREST_FIRST_REASON = {
    "requirements": "walk_away",
    "rejected": "withdrawn",
    "cancelled": "withdrawn",
}
"""An agent is answered in the words that it spoke, and those of 0.1.0 refuse any other."""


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
        "all_joined": handover.all_joined,
    }
    entry_id, agreement_id = f"{opening}-{handover.journal_length}", f"{opening}-agreement"
    records = [
        outbox.event(topics.journal, key, "entry", entry_id, line, trace),
        outbox.event(topics.agreements, key, "agreement", agreement_id, encode(agreement), trace),
    ]
    closing = agreement | {"type": "closing"}
    if handover.certificate and not conclusion.failure:
        closing["certificate"] = Raw(handover.certificate.model_dump_json())
    for party, agent in handover.agents.items():
        own = {"party": party, **conclusion.figures.get(party, {})}
        if (reason := conclusion.outcome.reason) and party in handover.on_first_reasons:
            own["reason"] = _NEAREST_FIRST_REASON.get(reason, reason)
        id, value = f"{opening}-closing-{agent}", encode(closing | own)
        records.append(outbox.for_agent(agent, key, "closing", id, value, trace))
    return records


def handback(
    context: Context, handover: Handover, trace: str | None, draft: Conclusion | None = None
) -> Outgoing:
    id, opening = handover.negotiation, handover.opening
    event = Handback(
        negotiation=id,
        metadata=handover.metadata,
        opening=opening,
        draft=handover.draft,
        outcome=draft.outcome if draft else None,
        failure=draft.failure if draft else None,
    )
    topic, value = context.topics.handbacks, event.model_dump_json().encode()
    event_id = f"{opening}-handback-{handover.journal_length}"
    return context.outbox.event(topic, id.encode(), "handback", event_id, value, trace)
