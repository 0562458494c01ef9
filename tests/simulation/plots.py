"""What a seed sets out to negotiate, and how each party will behave."""

import random
from copy import deepcopy
from dataclasses import dataclass
from datetime import date, timedelta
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

ANSWERS = [*["accept"] * 8, *["counter"] * 6, *["hold"] * 4, "reject", "withdraw", None]
"""What a party that approves may do with a draft. `None` is silence."""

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
    """By party and clause, the values inside its limits."""
    requirements: list
    """Each with its owner, if it has one, and as a function of the terms."""
    markers: dict
    """By party, digits that occur in its playbook and nowhere else."""


@dataclass
class Plot:
    """In a tender the script's first party awards, and the others are the seller's candidates."""

    id: str
    script: Script
    agents: dict
    roles: dict
    traceparent: str | None
    approvers: list
    is_tender: bool

    def opening(self):
        deal, agents = self.script.deal, self.agents
        if not self.is_tender:
            return {"deal": deal, "agents": agents}
        deal, ((awarding, agent), *candidates) = deepcopy(deal), agents.items()
        for option in (each for clause in deal["clauses"] for each in clause.get("options", ())):
            option["bias"] = {
                p if p == awarding else "seller": b for p, b in option["bias"].items()
            }
        deal["parties"] = sorted([awarding, "seller"])
        return {
            "deal": deal,
            "agents": {awarding: agent},
            "candidates": {"seller": dict(candidates)},
        }

    def name_in(self, record):
        """Of the party or the candidate whose inbox holds a record."""
        [name] = [n for n, agent in self.agents.items() if record.topic.endswith(f".inbox.{agent}")]
        return name


def new_plot(rng, id):
    script = _script(rng.randrange(_SCRIPTS))
    parties = script.data["parties"]
    is_tender = rng.random() < (0.5 if len(parties) > 2 else 0.05)
    agents = dict(zip(parties, rng.sample(AGENTS, len(parties)), strict=True))
    roles = {party: rng.choice(ROLES) for party in parties}
    traceparent = rng.choice([None, f"00-{rng.randbytes(16).hex()}-{rng.randbytes(8).hex()}-01"])
    has_drafts = rng.random() < (0.8 if is_tender else 0.4)
    approvers = [party for party in parties if rng.random() < 0.7] if has_drafts else []
    return Plot(id, script, agents, roles, traceparent, approvers, is_tender)


@cache
def _script(number):
    rng = random.Random(number)
    parties = rng.sample(_PARTIES, rng.choice([2, 2, 2, 2, 3, 3, 4]))
    markers = {party: f".{rng.randrange(10**8, 10**9)}7" for party in parties}
    clauses, allowed, points = [], {party: {} for party in parties}, {}
    playbooks = {party: {"positions": {}} for party in parties}
    for id in rng.sample(["price", "term", "lieu"], rng.choice([1, 2, 2, 3])):
        clause, values = _clause(rng, id, parties)
        clauses.append(clause)
        points[id] = values
        for party, playbook in playbooks.items():
            position, acceptable = _position(rng, clause, values)
            priority = f"{rng.randint(1, 5)}{markers[party]}"
            playbook["positions"][id] = position | {"priority": priority}
            allowed[party][id] = acceptable
    if rng.random() < 0.1:
        playbooks[parties[0]]["walk_away"] = rng.choice([40, 70, 95])
    settings = {
        "policy": rng.choice(["stake"] * 6 + ["pareto", "maxmin"]),
        "max_rounds": rng.choice([500, 4, 3, 2, 2, 1, 0]),
        "join_timeout": rng.choice([2, 300]),
        "round_timeout": rng.choice(["0.2505", 1, 60]),
        "approval_timeout": rng.choice([3, 600]),
        "max_drafts": rng.choice([1, 3, 3, 5]),
    }
    data = {"parties": parties, "clauses": clauses, "settings": settings, "playbooks": playbooks}
    requirements = []
    for _ in range(rng.choice([1, 2, 3]) if rng.random() < 0.1 else 0):
        owner = rng.choice([None, *parties])
        written, holds = _requirement(rng, points, markers.get(owner, ""))
        playbooks.get(owner, data).setdefault("require", []).append(written)
        requirements.append((owner, holds))
    scenario = comity.load(data)
    expected = comity.negotiate(scenario)
    return Script(data, scenario, scenario.deal.as_data(), expected, allowed, requirements, markers)


def _clause(rng, id, parties):
    count = rng.randint(2, 7)
    if rng.random() < 0.15:
        values = [str(date(2028, 2, 15) + timedelta(7 * point)) for point in range(count)]
        return {"id": id, "min": values[0], "max": values[-1], "step": 7}, values
    if rng.random() < 0.45:
        values = [str(80 + 5 * point) for point in range(count)]
        return {"id": id, "min": 80, "max": values[-1], "step": 5}, values
    values = [f"o{point}" for point in range(count)]
    options = [{"id": v, "bias": {rng.choice(parties): rng.choice([-1, 0, 0.3])}} for v in values]
    return {"id": id, "options": options, "ordered": rng.random() < 0.8}, values


def _position(rng, clause, values):
    prefer = rng.randrange(len(values))
    position = {"prefer": values[prefer], "firmness": rng.randint(1, 5)}
    last = prefer
    if "min" in clause and rng.random() < 0.25:
        last = rng.randint(prefer, min(prefer + 2, len(values) - 1))
        position["prefer"] = [values[prefer], values[last]]
    if rng.random() < 0.7:
        return position, values
    if "options" in clause:
        acceptable = [v for v in values if v == values[prefer] or rng.random() < 0.7]
        return position | {"acceptable": acceptable}, acceptable
    acceptable = values[rng.randint(0, prefer) : rng.randint(last + 1, len(values))]
    if rng.random() < 0.3:
        return position | {"max": acceptable[-1]}, values[: values.index(acceptable[-1]) + 1]
    return position | {"min": acceptable[0], "max": acceptable[-1]}, acceptable


def _requirement(rng, points, marker):
    """As it is written, with its owner's marker, and as a function of the terms."""
    (first, first_holds), (second, second_holds) = (_comparison(rng, points) for _ in range(2))
    first += f" and 0{marker} < 1"
    if rng.random() < 0.6:
        return first, first_holds
    return {
        "if": first,
        "then": second,
    }, lambda terms: not first_holds(terms) or second_holds(terms)


def _comparison(rng, points):
    id, values = rng.choice(list(points.items()))
    point = rng.randrange(len(values))
    if values[0] == "o0":
        return f"{id} == '{values[point]}'", lambda terms: terms[id] == values[point]
    sign, meeting = rng.choice([("<=", values[: point + 1]), (">", values[point + 1 :])])
    return f"{id} {sign} {values[point]}", lambda terms: terms[id] in meeting
