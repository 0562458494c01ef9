"""Small, varied deals. A negotiation's id says which it is, so each process works that out alone.

An id is `MANNER-DEAL-NUMBER`. The manner says how the agents behave:

plain   they answer within a moment, and have minutes to do so
brief   they take a second over round 1, and have only a few
silent  they never answer round 1, so its deadline passes
held    one of them is not started until the faults are over
absent  that one does not come at all, and is given a few seconds to join
large   as plain, with nearly as much text as a record takes

One agent approves and signs, so about half have a draft. It is sure to play in these:

countered  it answers the first draft with a counter, and accepts the next
rejected   it rejects the draft
cancelled  it never answers, and the opener cancels

In these, one agent awards among the three others, which join, decline, withdraw or reject:

tender  they all answer
late    one never does, and is given a few seconds to join
"""

import random
from functools import cache

import comity
from tests.rig.deals import reference_scenario

STRATEGISTS, DELEGATOR = ["ash", "birch", "cedar"], "elm"
AGENTS = [*STRATEGISTS, DELEGATOR]
LATECOMER, APPROVER = "yew", "cedar"
BRIEF_TIMEOUT_S = 8
TENDERS = "tender", "late"

_DEALS = 400
_TIMEOUTS = {
    "brief": {"round_timeout": BRIEF_TIMEOUT_S},
    "silent": {"round_timeout": 2},
    "absent": {"join_timeout": 5},
    "late": {"join_timeout": 3},
}


def new_id(rng, manner, number):
    return f"{manner}-{rng.randrange(2 if manner == 'large' else _DEALS)}-{number}"


def manner_of(id):
    return id.split("-")[0]


def scenario_of(id):
    manner, deal, _ = id.split("-")
    return _scenario(int(deal), manner)


def players_of(id):
    """As keywords of an opening."""
    agents, scenario = agents_of(id), scenario_of(id)
    if not scenario.candidates:
        return {"agents": agents}
    [party], [awarding] = scenario.candidates, scenario.playbooks
    return {"agents": {awarding: agents.pop(awarding)}, "candidates": {party: [*agents.values()]}}


def playbook_of(id, party, agent):
    scenario = scenario_of(id)
    return scenario.playbooks.get(party) or scenario.candidates[party][agent]


def conduct_of(id, agent):
    """For a tender's candidate, how it will leave, if it does."""
    candidates = [name for each in scenario_of(id).candidates.values() for name in each]
    if agent not in candidates:
        return None
    if manner_of(id) == "late" and agent == candidates[0]:
        return "timeout"
    ways = ["rejected"] * 3 if agent == APPROVER else ["declined", "withdrawn", None]
    return random.Random(id + agent).choice([*ways, None, None])


def agents_of(id):
    """By party or candidate. The delegator plays only where nothing depends on how it answers."""
    if manner_of(id) in TENDERS:
        [awarding], [names] = scenario_of(id).playbooks, scenario_of(id).candidates.values()
        [agent] = {*AGENTS} - {*names}
        return {awarding: agent} | {name: name for name in names}
    pool = [*STRATEGISTS, DELEGATOR] if manner_of(id) in ("plain", "held") else STRATEGISTS
    agents = random.Random(id).sample(pool, len(pool))
    if manner_of(id) in ("held", "absent"):
        agents[0] = LATECOMER
    elif manner_of(id) in ("countered", "rejected", "cancelled"):
        agents.sort(key=lambda agent: agent != APPROVER)
    return dict(zip(scenario_of(id).deal.parties, agents, strict=False))


def approval(id, draft):
    """A counter changes firmness alone, so a draft still keeps to the playbook of the join."""
    if manner_of(id) == "countered" and draft.number == 1:
        playbook = scenario_of(id).playbooks[draft.party].as_data()
        price = playbook["positions"]["price"]
        price["firmness"] = 1 + price["firmness"] % 5
        return comity.Counter(playbook)
    return "rejected" not in (manner_of(id), conduct_of(id, APPROVER))


@cache
def _scenario(seed, manner):
    rng = random.Random(seed)
    parties, clauses = rng.choice([2, 2, 2, 3]), rng.randint(1, 2)
    parties = 2 if manner in TENDERS else parties
    scenario = reference_scenario(seed, parties=parties, clauses=clauses, text_characters=10)
    scenario["clauses"].append({"id": "price", "min": 0, "max": 40})
    if manner == "large":
        scenario["clauses"][-1]["text"] = "x" * 4_100_000
    for playbook in scenario["playbooks"].values():
        prefer = rng.randint(0, 40)
        price = playbook["positions"]["price"] = {"prefer": prefer, "firmness": rng.randint(1, 5)}
        if rng.random() < 0.2:
            price |= {"min": max(0, prefer - 8), "max": min(40, prefer + 8)}
        if rng.random() < 0.1:
            playbook["walk_away"] = rng.randint(50, 90)
    if manner in TENDERS:
        party, model = scenario["playbooks"].popitem()
        limits = {name: {"prefer": 40, "min": rng.randint(0, 30)} for name in rng.sample(AGENTS, 3)}
        by_name = {n: {"positions": model["positions"] | {"price": limits[n]}} for n in limits}
        scenario["candidates"] = {party: by_name}
    scenario["settings"] = {
        "policy": rng.choice(["stake"] * 6 + ["pareto", "maxmin"]),
        "max_rounds": rng.choice([2, 4, 500]),
        "join_timeout": 7200,
        "round_timeout": 300,
        **_TIMEOUTS.get(manner, {}),
    }
    return comity.load(scenario)
