"""The records that a negotiation's steps give rise to. Each is an event of the contracts."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from msgspec import Raw
from msgspec.json import decode, encode

from comity.bus.records import Outgoing
from comity.coordinator.stored import OpenNegotiation
from comity.processor.stage import Context
from comity_contracts.deal import APPROVAL_TIMEOUT, USUAL_DRAFTS
from comity_contracts.journal import RoundsEnded
from comity_contracts.numbers import number_text
from comity_contracts.versions import HANDOVER_VERSION, WIRE_VERSION
from comity_engine import Chain, Reader, certificate_of, closing_figures, counters_to

_USUAL_APPROVAL = {"approval_timeout": str(APPROVAL_TIMEOUT), "max_drafts": USUAL_DRAFTS}


def journal_entry(context: Context, negotiation: OpenNegotiation, line: bytes) -> Outgoing:
    record, topic = negotiation.record, context.topics.journal
    id = f"{record.opening}-{negotiation.length}"
    return context.outbox.event(topic, negotiation.key, "entry", id, line, record.traceparent)


def invitations(
    context: Context, negotiation: OpenNegotiation, deal: bytes, parties: Iterable[str]
) -> list[Outgoing]:
    record, settings = negotiation.record, negotiation.journal.machine.deal.settings
    timeout = number_text(settings.approval_timeout)
    approval = {"approval_timeout": timeout, "max_drafts": settings.max_drafts}
    if approval != _USUAL_APPROVAL:
        data = decode(deal)
        data["settings"] = {k: v for k, v in data["settings"].items() if k not in approval}
        deal = encode(data)
    content = {
        "deal": Raw(deal),
        "agents": record.agents,
        "playbook_budget_bytes": record.playbook_budget_bytes,
        "can_delegate": True,
        "approval": approval,
    }
    return [_to_party(context, negotiation, "invitation", party, content) for party in parties]


async def requests(
    context: Context,
    negotiation: OpenNegotiation,
    parties: Collection[int] | None = None,
    **more: object,
) -> list[Outgoing]:
    """What the negotiation waits for: by default, from each party that has yet to be asked."""
    machine, agents = negotiation.journal.machine, negotiation.record.agents
    names, type = machine.deal.parties.names, "query"
    contents: list[dict[str, Any]]
    if machine.phase == "approving":
        preamble, type = negotiation.preamble(), "draft"
        readers = [Reader(names[party]) for party in parties or machine.waiting_for()]
        contents = [reader.draft(machine, preamble) | more for reader in readers]
    else:
        contents = [query | {"agents": agents} for query in machine.queries(parties).values()]
    await context.look_up([context.topics.inbox(agents[each["party"]]) for each in contents])
    return [_to_party(context, negotiation, type, each["party"], each) for each in contents]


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
    if negotiation.sent_again:
        id += f"-again-{context.now()}-{negotiation.sent_again_to(party).refusals}"
    return context.outbox.for_agent(agent, negotiation.key, type, id, encode(event), trace)


def handover(
    context: Context,
    negotiation: OpenNegotiation,
    chain: Chain,
    end: RoundsEnded,
    more: Mapping[str, object],
) -> Outgoing:
    record = negotiation.record
    event = {
        **end.model_dump(exclude_none=True),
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
        **more,
    }
    topic, id = context.topics.resolutions, f"{record.opening}-handover-{chain.length}"
    value, trace = encode(event), record.traceparent
    return context.outbox.event(topic, negotiation.key, "handover", id, value, trace)


def for_resolver(negotiation: OpenNegotiation, *unstored: Raw) -> dict[str, object]:
    """What a handover takes from the state machine. The last command may be `unstored` yet."""
    machine = negotiation.journal.machine
    deal, names, said = machine.deal, machine.deal.parties.names, machine.approvals
    fields: dict[str, object] = {
        "all_joined": len(said) == len(names),
        "on_first_reasons": [names[party] for party in said if said[party] is None],
    }
    if outcome := machine.settled:
        fields["outcome"] = outcome.model_dump()
        if outcome.terms:
            points = machine.drafts[-1].points
            fields["figures"] = closing_figures(deal, machine.rules, machine.playbooks, points)
            certificate = certificate_of(negotiation.preamble(), machine, outcome.terms)
            fields["certificate"] = certificate.model_dump()
    elif machine.end and not machine.end.reason:
        fields |= {"deal": negotiation.record.deal, "playbooks": negotiation.playbooks(*unstored)}
        if machine.wants_draft:
            fields["draft"] = len(machine.drafts) + 1
        if machine.drafts:
            fields["counters"] = counters_to(deal, machine.drafts).model_dump()
        else:
            fields["common_offers"] = [offers.common for offers in machine.offers]
    return fields
