"""The records that a negotiation's steps give rise to. Each is an event of the contracts."""

from typing import Any

from msgspec import Raw
from msgspec.json import encode

from comity.bus.records import Outgoing
from comity.coordinator.stored import Case, timeout_ms
from comity.processor.stage import Context
from comity_contracts.model import VERSION
from comity_engine.journal.chain import Chain
from comity_engine.negotiation.phases import End, Round
from comity_engine.negotiation.queries import asks_data


def journal_entry(context: Context, case: Case, chain: Chain, line: bytes) -> Outgoing:
    charter = case.charter
    id = f"{charter.opening}-{chain.length - 1}"
    topic = context.topics.journal
    return context.outbox.event(topic, case.key, "entry", id, line, charter.traceparent)


def invitations(context: Context, case: Case, deal: Raw, deadline: int) -> list[Outgoing]:
    charter = case.charter
    content = {
        "deal": deal,
        "agents": charter.agents,
        "playbook_budget_bytes": charter.playbook_budget_bytes,
    }
    return [_to_party(context, case, "invitation", p, deadline, content) for p in charter.agents]


async def queries(context: Context, case: Case, begun: Round, deadline: int) -> list[Outgoing]:
    names, agents = case.negotiation.deal.parties.names, case.charter.agents
    await context.look_up([context.topics.inbox(agents[names[party]]) for party in begun.asks])
    return [
        _to_party(context, case, "query", names[p], deadline, {"round": begun.number, "asks": asks})
        for p, asks in asks_data(case.negotiation, begun).items()
    ]


def _to_party(
    context: Context, case: Case, type: str, party: str, deadline: int, content: dict[str, Any]
) -> Outgoing:
    charter, agent = case.charter, case.charter.agents[party]
    event = {
        "type": type,
        "version": VERSION,
        "negotiation": charter.negotiation,
        "metadata": charter.metadata,
        "party": party,
        "ticket": charter.tickets[party],
        "partition": context.partition,
        "deadline": deadline,
        "timeout_ms": timeout_ms(case.negotiation),
        **content,
    }
    id = f"{charter.opening}-{case.length}-{agent}"
    return context.outbox.for_agent(agent, case.key, type, id, encode(event), charter.traceparent)


def handover(context: Context, case: Case, chain: Chain, end: End, command: Raw) -> Outgoing:
    charter = case.charter
    event: dict[str, Any] = {
        "type": "handover",
        "version": VERSION,
        "negotiation": charter.negotiation,
        "metadata": charter.metadata,
        "opening": charter.opening,
        "agents": charter.agents,
        "opened_at": charter.opened_at,
        "at": chain.at,
        "journal_length": chain.length,
        "journal_hash": chain.head,
        "rounds": end.rounds,
        "reason": end.reason,
        "blocked": end.blocked,
        "by": end.by,
    }
    if end.reason is None:
        event["deal"] = charter.deal
        event["playbooks"] = case.playbooks(command)
        event["common_offers"] = [offers.common for offers in case.negotiation.offers]
    topic, id = context.topics.resolutions, f"{charter.opening}-handover"
    return context.outbox.event(topic, case.key, "handover", id, encode(event), charter.traceparent)
