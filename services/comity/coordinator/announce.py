"""The records that a negotiation's steps give rise to. Each is an event of the contracts."""

from typing import Any

from msgspec import Raw
from msgspec.json import encode

from comity.bus.records import Outgoing
from comity.coordinator.stored import OpenNegotiation
from comity.processor.stage import Context
from comity_contracts.journal import RoundsEnded
from comity_contracts.versions import HANDOVER_VERSION, WIRE_VERSION
from comity_engine import Chain


def journal_entry(context: Context, negotiation: OpenNegotiation, line: bytes) -> Outgoing:
    record, topic = negotiation.record, context.topics.journal
    id = f"{record.opening}-{negotiation.length}"
    return context.outbox.event(topic, negotiation.key, "entry", id, line, record.traceparent)


def invitations(context: Context, negotiation: OpenNegotiation, deal: Raw) -> list[Outgoing]:
    record = negotiation.record
    content = {
        "deal": deal,
        "agents": record.agents,
        "playbook_budget_bytes": record.playbook_budget_bytes,
        "can_delegate": True,
    }
    return [_to_party(context, negotiation, "invitation", p, content) for p in record.agents]


async def queries(context: Context, negotiation: OpenNegotiation) -> list[Outgoing]:
    by_party, agents = negotiation.journal.machine.queries(), negotiation.record.agents
    await context.look_up([context.topics.inbox(agents[party]) for party in by_party])
    return [
        _to_party(context, negotiation, "query", party, query | {"agents": agents})
        for party, query in by_party.items()
    ]


def _to_party(
    context: Context, negotiation: OpenNegotiation, type: str, party: str, content: dict[str, Any]
) -> Outgoing:
    record, machine = negotiation.record, negotiation.journal.machine
    event = {
        "type": type,
        "version": WIRE_VERSION,
        "negotiation": record.negotiation,
        "metadata": record.metadata,
        "party": party,
        "ticket": record.tickets[party],
        "partition": context.partition,
        "deadline": machine.deadline,
        "timeout_ms": machine.deadline - machine.at,
        **content,
    }
    agent, trace = record.agents[party], record.traceparent
    id = f"{record.opening}-{negotiation.length}-{agent}"
    return context.outbox.for_agent(agent, negotiation.key, type, id, encode(event), trace)


def handover(
    context: Context, negotiation: OpenNegotiation, chain: Chain, end: RoundsEnded, command: Raw
) -> Outgoing:
    record = negotiation.record
    event: dict[str, Any] = {
        **end.model_dump(),
        "type": "handover",
        "version": HANDOVER_VERSION,
        "negotiation": record.negotiation,
        "metadata": record.metadata,
        "opening": record.opening,
        "rules": record.rules,
        "agents": record.agents,
        "opened_at": record.opened_at,
        "at": chain.at,
        "journal_version": chain.version,
        "journal_length": chain.length,
        "journal_hash": chain.head,
    }
    if end.reason is None:
        event["deal"] = record.deal
        event["playbooks"] = negotiation.playbooks(command)
        event["common_offers"] = [offers.common for offers in negotiation.journal.machine.offers]
    topic, id, trace = context.topics.resolutions, f"{record.opening}-handover", record.traceparent
    return context.outbox.event(topic, negotiation.key, "handover", id, encode(event), trace)
