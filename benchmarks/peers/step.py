"""The coordinator's work on one record, with no bus: parse, step the engine, serialise.

The bare loop, the Faust app and the Quix Streams app all call this, and write the records that
comity's coordinator writes. They are spared its deadlines, size budget, refusals, memory of closed
ids, handbacks, logs and metrics.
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
from comity_contracts.versions import HANDOVER_VERSION, WIRE_VERSION
from comity_engine import Chain, Journal, StateMachine, point_deal


class _Join(msgspec.Struct):
    playbook: msgspec.Raw


_decode = msgspec.json.Decoder(float_hook=str).decode
_decode_join = msgspec.json.Decoder(_Join).decode


@dataclass
class State:
    journal: Journal
    opening: str
    fingerprint: str
    bare_deal: bytes
    agents: dict
    tickets: dict
    playbooks: dict = field(default_factory=dict)


def step(state, value):
    """The new state, or `None` at the end, and the records to write: (topic, value, headers).

    Every party must answer its own rounds.
    """
    data = _decode(value)
    now = time.time_ns() // 1_000_000
    if data["type"] == "open":
        return _open(Open.model_validate(data), now)
    command = TICKETED_COMMANDS[data["type"]].model_validate(data)
    assert secrets.compare_digest(command.ticket, state.tickets[command.party])
    machine, written = state.journal.machine, state.journal.write(command, now)
    if command.type == "join":
        state.playbooks[command.party] = bytes(_decode_join(written.command).playbook)
    records = [_record("journal", "entry", state, written.line)]
    if machine.end:
        return None, [*records, _handover(state)]
    if written.decided:
        records += [_to_party(state, "query", *each) for each in machine.queries().items()]
    return state, records


def _open(opening, now):
    id, data = opening.negotiation, opening.deal.as_data()
    deal_json = encode(data, order="sorted")
    deal, chain = msgspec.Raw(deal_json), Chain(id)
    machine, salt = StateMachine(id, point_deal(opening.deal), now), secrets.token_hex(16)
    line = chain.open(now, salt, machine.rules.version, deal, opening.agents, opening.metadata)
    state = State(
        Journal(machine, chain),
        chain.opening,
        sha256(deal_json).hexdigest(),
        encode(without_wording(data)),
        opening.agents,
        {party: secrets.token_hex(16) for party in opening.agents},
    )
    receipt = _event(state, "receipt", opening=state.opening, state="new")
    content = {"deal": deal, "agents": state.agents, "playbook_budget_bytes": 2**20}
    return state, [
        _record("journal", "entry", state, line),
        *[_to_party(state, "invitation", party, content) for party in state.agents],
        _record("receipts", "receipt", state, receipt),
    ]


def _to_party(state, type, party, content):
    seat = {"ticket": state.tickets[party], "partition": 0, "deadline": 0, "timeout_ms": 0}
    value = _event(state, type, **{"party": party, **seat, **content})
    return _record(f"inbox.{state.agents[party]}", type, state, value)


def _handover(state):
    machine, chain = state.journal.machine, state.journal.chain
    value = _event(
        state,
        "handover",
        version=HANDOVER_VERSION,
        opening=state.opening,
        rules=machine.rules.version,
        agents=state.agents,
        at=chain.at,
        journal_version=chain.version,
        journal_length=chain.length,
        journal_hash=chain.head,
        rounds=machine.end.rounds,
        deal=msgspec.Raw(state.bare_deal),
        playbooks={party: msgspec.Raw(book) for party, book in state.playbooks.items()},
        common_offers=[offers.common for offers in machine.offers],
    )
    return _record("resolutions", "handover", state, value)


def _event(state, type, /, **content):
    id = state.journal.chain.negotiation
    common = {"type": type, "version": WIRE_VERSION, "negotiation": id, "metadata": {}}
    return encode(common | content)


def _record(topic, type, state, value):
    id = f"{state.opening}-{state.journal.chain.length}"
    return topic, value, event_headers("/baseline", type, id)
