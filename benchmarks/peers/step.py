"""The coordinator's work on one record, with no bus: parse, step the engine, serialise.

The bare loop, the Faust app and the Quix Streams app all call this, and write the records that
comity's coordinator writes. They are spared its deadlines, size budget, refusals, memory of closed
ids, logs and metrics.
"""

import secrets
import time
from dataclasses import dataclass, field
from hashlib import sha256

import msgspec
from msgspec.json import encode

from comity.bus.records import event_headers
from comity_contracts.commands import TICKETED_COMMANDS, Open
from comity_contracts.deal import without_wording
from comity_engine.journal.chain import Chain, decision_data
from comity_engine.negotiation.commands import command_data, point_command
from comity_engine.negotiation.phases import End, Negotiation, PointJoin, Round
from comity_engine.negotiation.queries import asks_data
from comity_engine import point_deal

_decode = msgspec.json.Decoder(float_hook=str).decode


@dataclass
class State:
    negotiation: Negotiation
    chain: Chain
    opening: str
    fingerprint: str
    bare_deal: bytes
    agents: dict
    tickets: dict
    playbooks: dict = field(default_factory=dict)


def step(state, value):
    """The new state, or `None` at the end, and the records to write: (topic, value, headers)."""
    data = _decode(value)
    now = time.time_ns() // 1_000_000
    if data["type"] == "open":
        return _open(Open.model_validate(data), now)
    command = TICKETED_COMMANDS[data["type"]].model_validate(data)
    assert secrets.compare_digest(command.ticket, state.tickets[command.party])
    negotiation, chain = state.negotiation, state.chain
    in_points = point_command(negotiation.deal, command)
    written = command_data(negotiation.deal, in_points)
    if isinstance(in_points, PointJoin):
        state.playbooks[command.party] = encode(written["playbook"])
    decision = negotiation.step(in_points)
    line = chain.append(now, written, decision_data(negotiation.deal, decision))
    records = [_record("journal", "entry", state, line)]
    if isinstance(decision, End):
        return None, [*records, _handover(state, decision)]
    if isinstance(decision, Round):
        for party, asks in asks_data(negotiation, decision).items():
            name = negotiation.deal.parties.names[party]
            records.append(_to_party(state, "query", name, round=decision.number, asks=asks))
    return state, records


def _open(opening, now):
    data = opening.deal.as_data()
    deal_json = encode(data, order="sorted")
    deal, chain = msgspec.Raw(deal_json), Chain(opening.negotiation)
    line = chain.open(now, secrets.token_hex(16), deal, opening.agents, opening.metadata)
    state = State(
        Negotiation(point_deal(opening.deal)),
        chain,
        chain.head[:16],
        sha256(deal_json).hexdigest(),
        encode(without_wording(data)),
        opening.agents,
        {party: secrets.token_hex(16) for party in opening.agents},
    )
    receipt = _event(state, "receipt", opening=state.opening, state="new")
    content = {"deal": deal, "agents": state.agents, "playbook_budget_bytes": 2**20}
    return state, [
        _record("journal", "entry", state, line),
        *[_to_party(state, "invitation", party, **content) for party in state.agents],
        _record("receipts", "receipt", state, receipt),
    ]


def _to_party(state, type, party, **content):
    seat = {"ticket": state.tickets[party], "partition": 0, "deadline": 0, "timeout_ms": 0}
    value = _event(state, type, party=party, **seat, **content)
    return _record(f"inbox.{state.agents[party]}", type, state, value)


def _handover(state, end):
    value = _event(
        state,
        "handover",
        opening=state.opening,
        agents=state.agents,
        at=state.chain.at,
        journal_length=state.chain.length,
        journal_hash=state.chain.head,
        rounds=end.rounds,
        deal=msgspec.Raw(state.bare_deal),
        playbooks={party: msgspec.Raw(book) for party, book in state.playbooks.items()},
        common_offers=[offers.common for offers in state.negotiation.offers],
    )
    return _record("resolutions", "handover", state, value)


def _event(state, type, /, **content):
    common = {"type": type, "version": 1, "negotiation": state.chain.negotiation, "metadata": {}}
    return encode(common | content)


def _record(topic, type, state, value):
    return topic, value, event_headers("/baseline", type, f"{state.opening}-{state.chain.length}")
