"""What a seed sets out to negotiate, and how each party will behave."""

import random
from dataclasses import dataclass
from functools import cache

import comity
from comity_contracts.outcome import Outcome

AGENTS = ["acme", "bolt", "core", "dyne"]
ROLES = [
    *["honest"] * 5,
    *["delegator"] * 4,
    *["liar"] * 4,
    *["reckless"] * 2,
    *["switcher", "silent", "decliner", "quitter"],
]

_PARTIES = ["zoe", "Ann", "éva", "10"]
_SCRIPTS = 3000
"""Seeds share so many scenarios, as making one costs more than the faults that it meets."""


@dataclass(frozen=True)
class Script:
    data: dict
    scenario: comity.Scenario
    deal: dict
    expected: Outcome
    allowed: dict
    """By clause, the values inside every party's limits."""
    markers: dict
    """By party, digits that occur in its playbook and nowhere else."""


@dataclass
class Plot:
    id: str
    script: Script
    agents: dict
    roles: dict
    traceparent: str | None


def new_plot(rng, id):
    script = _script(rng.randrange(_SCRIPTS))
    parties = script.data["parties"]
    agents = dict(zip(parties, rng.sample(AGENTS, len(parties)), strict=True))
    roles = {party: rng.choice(ROLES) for party in parties}
    traceparent = rng.choice([None, f"00-{rng.randbytes(16).hex()}-{rng.randbytes(8).hex()}-01"])
    return Plot(id, script, agents, roles, traceparent)


@cache
def _script(number):
    rng = random.Random(number)
    parties = rng.sample(_PARTIES, rng.choice([2, 2, 2, 2, 3, 3, 4]))
    markers = {party: f".{rng.randrange(10**8, 10**9)}7" for party in parties}
    clauses, allowed = [], {}
    playbooks = {party: {"positions": {}} for party in parties}
    for id in rng.sample(["price", "term", "lieu"], rng.choice([1, 2, 2, 3])):
        clause, values = _clause(rng, id, parties)
        clauses.append(clause)
        allowed[id] = set(values)
        for party, playbook in playbooks.items():
            position, acceptable = _position(rng, clause, values)
            priority = f"{rng.randint(1, 5)}{markers[party]}"
            playbook["positions"][id] = position | {"priority": priority}
            allowed[id] &= set(acceptable)
    if rng.random() < 0.1:
        playbooks[parties[0]]["walk_away"] = rng.choice([40, 70, 95])
    settings = {
        "policy": rng.choice(["stake"] * 6 + ["pareto", "maxmin"]),
        "max_rounds": rng.choice([500, 4, 3, 2, 2, 1, 0]),
        "join_timeout": rng.choice([2, 300]),
        "round_timeout": rng.choice(["0.2505", 1, 60]),
    }
    data = {"parties": parties, "clauses": clauses, "settings": settings, "playbooks": playbooks}
    scenario = comity.load(data)
    expected = comity.negotiate(scenario)
    return Script(data, scenario, scenario.deal.as_data(), expected, allowed, markers)


def _clause(rng, id, parties):
    count = rng.randint(2, 7)
    if rng.random() < 0.5:
        values = [str(80 + 5 * point) for point in range(count)]
        return {"id": id, "min": 80, "max": values[-1], "step": 5}, values
    values = [f"o{point}" for point in range(count)]
    options = [{"id": v, "bias": {rng.choice(parties): rng.choice([-1, 0, 0.3])}} for v in values]
    return {"id": id, "options": options, "ordered": rng.random() < 0.8}, values


def _position(rng, clause, values):
    prefer = rng.randrange(len(values))
    position = {"prefer": values[prefer], "firmness": rng.randint(1, 5)}
    if rng.random() < 0.7:
        return position, values
    if "options" in clause:
        acceptable = [v for v in values if v == values[prefer] or rng.random() < 0.7]
        return position | {"acceptable": acceptable}, acceptable
    acceptable = values[rng.randint(0, prefer) : rng.randint(prefer + 1, len(values))]
    return position | {"min": acceptable[0], "max": acceptable[-1]}, acceptable
