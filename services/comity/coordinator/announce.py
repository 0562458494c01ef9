"""The records that a negotiation's steps give rise to. Each is an event of the contracts."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Raw
from msgspec.json import decode, encode

from comity.bus.records import Outgoing
from comity.coordinator.stored import OpeningRecord, OpenNegotiation, seat_of
from comity.processor.stage import Context
from comity_contracts.deal import APPROVAL_TIMEOUT, USUAL_DRAFTS
from comity_contracts.journal import RoundsEnded
from comity_contracts.names import is_guest
from comity_contracts.numbers import number_text
from comity_contracts.versions import HANDOVER_VERSION, WIRE_VERSION
from comity_engine import Chain, Reader, certificate_of, closing_figures, counters_to

_USUAL_APPROVAL = {"approval_timeout": str(APPROVAL_TIMEOUT), "max_drafts": USUAL_DRAFTS}


def journal_entry(context: Context, negotiation: OpenNegotiation, line: bytes) -> Outgoing:
    record, topic = negotiation.record, context.topics.journal
    id = f"{record.opening}-{negotiation.length}"
    return context.outbox.event(topic, negotiation.key, "entry", id, line, record.traceparent)


def invitations(
    context: Context, negotiation: OpenNegotiation, deal: bytes, seats: Iterable[str]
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
        "playbook_budget_bytes": record.playbook_budget_bytes,
        "can_delegate": True,
        "approval": approval,
    }
    return [
        _to_seat(context, negotiation, "invitation", seat, content | _players_for(record, seat))
        for seat in seats
    ]


def _players_for(record: OpeningRecord, seat: str) -> dict[str, object]:
    """A candidate is told of no other."""
    if not record.candidates:
        return {"agents": record.agents}
    [(party, by_name)], (_, candidate) = record.candidates.items(), record.role_of(seat)
    if candidate is not None:
        return {"tender": True, "agents": record.agents | {party: by_name[candidate]}}
    agents = record.agents | {party: "(tender)"}
    return {"tender": True, "agents": agents, "candidates": {party: list(by_name.values())}}


async def requests(
    context: Context, negotiation: OpenNegotiation, seat: str | None = None, **more: object
) -> list[Outgoing]:
    """What the negotiation waits for, from one seat or from each that has yet to be asked."""
    machine, record, type = negotiation.journal.machine, negotiation.record, "query"
    by_seat: dict[str, dict[str, Any]]
    if machine.phase == "approving":
        preamble, type = negotiation.preamble(), "draft"
        seats = negotiation.waiting_seats() if seat is None else [seat]
        by_seat = {s: Reader(*record.role_of(s)).draft(machine, preamble) | more for s in seats}
    else:
        asked = machine.queries(None if seat is None else [machine.deal.parties.index(seat, ())])
        by_seat = {party: query | {"agents": record.agents} for party, query in asked.items()}
    players = record.players()
    await context.look_up([context.topics.inbox(players[each]) for each in by_seat])
    return [_to_seat(context, negotiation, type, *each) for each in by_seat.items()]


def _to_seat(
    context: Context, negotiation: OpenNegotiation, type: str, seat: str, content: dict[str, Any]
) -> Outgoing:
    record, machine = negotiation.record, negotiation.journal.machine
    agent, (party, candidate) = record.players()[seat], record.role_of(seat)
    # The latest entry's time would tell a candidate when a rival answered.
    since = record.opened_at if machine.tender and type == "invitation" else machine.at
    event = {
        "type": type,
        "version": WIRE_VERSION,
        "negotiation": record.negotiation,
        "metadata": record.metadata,
        "party": party,
        "ticket": record.tickets[seat],
        "partition": context.partition,
        "deadline": machine.deadline,
        "timeout_ms": machine.deadline - since,
        # A gateway has all the rest from the journal, but must tell its guests apart.
        **({"agent": agent} if is_guest(agent) else content),
    }
    # The journal's length would tell a candidate how many others there are.
    step = negotiation.length if candidate is None else content.get("number", 0)
    id = f"{record.opening}-{step}-{agent}"
    if negotiation.sent_again and seat in negotiation.sent_again:
        id += f"-again-{context.now()}-{negotiation.sent_again[seat].refusals}"
    value, trace = encode(event), record.traceparent
    return context.outbox.for_agent(agent, negotiation.key, type, id, value, trace)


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
        **({"candidates": record.candidates} if record.candidates else {}),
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
    if tender := machine.tender:
        fields["all_joined"] = tender.awarding in said and bool(tender.joined)
        fields["joined_candidates"] = {n: c.approval is not None for n, c in tender.joined.items()}
    if outcome := machine.settled:
        fields["outcome"] = outcome.model_dump()
        if outcome.terms:
            points = deal.points(outcome.terms)
            fields["figures"] = closing_figures(deal, machine.rules, machine.playbooks, points)
        if outcome.terms and machine.drafts:
            certificate = certificate_of(negotiation.preamble(), machine, outcome.terms)
            fields["certificate"] = certificate.model_dump()
    elif machine.end and not machine.end.reason:
        fields |= _to_decide(negotiation, negotiation.joined_with(*unstored))
    return fields


def _to_decide(negotiation: OpenNegotiation, joined_with: Mapping[str, Raw]) -> dict[str, object]:
    machine = negotiation.journal.machine
    deal, names = machine.deal, machine.deal.parties.names
    playbooks: dict[str, object] = {
        names[party]: joined_with[seat_of(names[party], machine.candidate_for(party))]
        for party in machine.joined
    }
    playbooks |= {names[party]: each.as_data() for party, each in machine.countered.items()}
    fields: dict[str, object] = {"deal": negotiation.record.deal, "playbooks": playbooks}
    if machine.wants_draft:
        fields["draft"] = machine.draft_number() + 1
    if machine.drafts:
        fields["counters"] = counters_to(deal, machine.drafts).model_dump()
    else:
        fields["common_offers"] = [offers.common for offers in machine.offers]
    if tender := machine.tender:
        party = names[tender.party]
        bidders = [
            {"candidate": name, "playbook": joined_with[seat_of(party, name)], "is_bound": is_bound}
            for name, _, is_bound in tender.bidders()
        ]
        fields["bidding"] = {"awarding": joined_with[names[tender.awarding]], "bidders": bidders}
    return fields
