"""Agents: the real handlers, and the ways in which one may stray from it."""

from copy import deepcopy
from dataclasses import replace
from decimal import Decimal

from msgspec.json import decode, encode

from comity.agent.handlers import Handlers
from comity.bus.commands import Ticket, command_record
from comity.mandates.mandate import Mandate
from comity_contracts.events import Invitation
from comity_contracts.strategy import concede
from tests.simulation.plots import ANSWERS

_ANY_DEAL = Mandate(None, None, None)
_WINNERS_ANSWERS = [*["reject"] * 4, *["withdraw", None] * 2]
"""More of these, so that a tender is often awarded again."""


def honest_reply(playbook, seat, delegates):
    handlers = Handlers(_ANY_DEAL, playbook, None if delegates else concede, None)
    return handlers.invited(seat) if isinstance(seat, Invitation) else handlers.asked(seat)


def commands(rng, bus, plot, name, seat):
    """What a party or a candidate sends on an invitation, a query or a draft, as (kind, record).

    An `answer` must count if it is in time, a `lie` must never count, and an `aside` may.
    """
    role, invited = plot.roles[name], isinstance(seat, Invitation)

    def record(reply):
        agent = plot.agents[name]
        return command_record(bus.topics, agent, Ticket.of(seat), *reply, id=rng.randbytes(8).hex())

    if seat.type == "draft":
        return _answers_to_draft(rng, plot, name, seat, record)
    reply = honest_reply(plot.script.scenario.playbooks[name], seat, role == "delegator")
    if invited and name in plot.approvers:
        reply[1]["approval"] = True
    if role == "silent" and rng.random() < 0.4:
        return []
    if role == "decliner" and invited:
        return [("answer", record(("decline", {})))]
    if role == "reckless" and not invited:
        offers = {ask.clause: _everything(ask) for ask in seat.asks if rng.random() < 0.8}
        reply = "propose", {"round": seat.round, "offers": offers}
    sent = [("answer", record(reply))]
    if role == "quitter" and rng.random() < 0.4:
        sent.append(("aside", record(("withdraw", {}))))
    if role in ("delegator", "switcher") and rng.random() < 0.4:
        strategy = rng.choice(["built_in", "manual"])
        sent.append(("aside", record(("set_strategy", {"strategy": strategy}))))
    if role == "liar":
        sent.append(("lie", _lie(rng, bus, plot, name, seat, record(reply))))
    return sent


def _answers_to_draft(rng, plot, name, draft, record):
    """A draft that is delivered twice may get two different answers, of which one can count."""
    type, number = (
        rng.choice(ANSWERS + _WINNERS_ANSWERS * (name != draft.party)),
        {"draft": draft.number},
    )
    fields = {} if type == "withdraw" else number
    if type == "counter":
        clauses = list(draft.terms)
        reopen = rng.choice([None, rng.sample(clauses, rng.randint(0, len(clauses)))])
        fields = number | {"playbook": _changed_playbook(rng, plot, name), "reopen": reopen}
    sent = [("answer" if type in ("accept", "reject") else "aside", record((type, fields)))]
    if plot.roles[name] == "liar":
        other = rng.choice([party for party in plot.agents if party != name])
        forged = rng.choice([{"party": other}, {"draft": 1000}, {"signature": "forged"}])
        sent.append(("lie", record(("accept", number | forged))))
    return sent if type else sent[1:]


def _changed_playbook(rng, plot, party):
    """Its limits and requirements stay, so the checker's own reading of them still holds."""
    playbook = deepcopy(plot.script.data["playbooks"][party])
    for position in playbook["positions"].values():
        position["firmness"] = rng.randint(1, 5)
        position["priority"] = f"{rng.randint(1, 9)}{plot.script.markers[party]}"
    return playbook | {"walk_away": rng.choice([0, 0, 60, 90, 100])}


def _everything(ask):
    """The whole clause, whatever the party's own limits."""
    return (ask.options[0], ask.options[-1]) if ask.kind == "choice" else (ask.min, ask.max)


def _lie(rng, bus, plot, name, seat, record):
    command = decode(record.value)
    other = rng.choice([party for party in plot.agents if party != name])
    changes = [
        {"ticket": rng.randbytes(16).hex()},
        {"ticket": seat.ticket[:-1]},
        {"ticket": "", "party": other, "agent": plot.agents[other]},
        {"party": other},
        {"party": other.upper() + " ", "agent": plot.agents[other]},
        {"party": "nobody"},
        {"negotiation": "no such"},
        {"version": 2},
        {"surprise": 1},
    ]
    if isinstance(seat, Invitation):
        positions, marker = command["playbook"]["positions"], plot.script.markers[name]
        changes += [
            {"playbook": {"positions": {**positions, "nothing": 1}}},
            {"playbook": {"positions": positions, "require": [f"0{marker} < nothing"]}},
            {"playbook": {"positions": {c: p | {"prefer": "-7"} for c, p in positions.items()}}},
            {"playbook": {"positions": {c: p | {"firmness": 9} for c, p in positions.items()}}},
        ]
    else:
        ask = rng.choice(seat.asks)
        beside = next(end for end in _everything(ask) if (end, end) != ask.offer)
        changes += [
            {"round": rng.randrange(seat.round)},
            {"round": seat.round + 1000},
            {"offers": {ask.clause: (beside, beside)}},
            {"offers": {"nothing": ask.offer}},
            {"offers": {ask.clause: (Decimal("0.5"), ask.offer[1])}},
        ]
    forgeries = [
        {"value": None},
        {"value": rng.randbytes(20)},
        {"value": record.value[:-9]},
        {"key": None},
        {"key": b"another"},
        {"key": b"another", "value": encode(command | {"negotiation": "another"})},
    ]
    if bus.layout.partitions > 1:
        forgeries.append({"partition": (record.partition + 1) % bus.layout.partitions})
    if rng.random() < 0.25:
        return replace(record, **rng.choice(forgeries))
    return replace(record, value=encode(command | rng.choice(changes)))
