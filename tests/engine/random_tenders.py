"""Tenders, played step by step: by a script, or at random."""

from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import yaml

import comity
from comity_contracts.commands import Cancel, Decline, Extend, Withdrawal
from comity_engine import StateMachine, Story, Tender
from tests.engine.drafts import NOW, answer, random_answer, resolved, time_up
from tests.rig.scenarios import POLICIES, random_playbooks, random_scenario

NAMES = ["quince", "Rowan", "sorrel", "Ulex", "teasel"]
EXAMPLE = Path(__file__).parents[2] / "examples/tender.yaml"


def laptops(**settings):
    """The example: acme bids 103.33, bolt 81.09, and cora is too dear to have a bid."""
    return yaml.safe_load(EXAMPLE.read_text("utf-8")) | {"settings": settings}


def with_price(playbook, **position):
    positions = playbook["positions"]
    return playbook | {"positions": positions | {"price": positions["price"] | position}}


def random_tender(rng, clauses=(1, 3), points=(1, 6), **kind):
    """A scenario with candidates, of which some have the very same playbook."""
    scenario = random_scenario(
        rng, parties=(2, 2), clauses=clauses, points=points, policies=POLICIES, **kind
    )
    awarding, party = rng.sample(scenario["parties"], 2)
    names = rng.sample(NAMES, rng.randint(1, len(NAMES)))
    own, *others = random_playbooks(rng, scenario, 1 + len(names))
    others = [deepcopy(rng.choice(others)) if rng.random() < 0.2 else each for each in others]
    scenario["settings"]["max_drafts"] = rng.choice([1, 3, 3, 5])
    candidates = {party: dict(zip(names, others, strict=True))}
    return scenario | {"playbooks": {awarding: own}, "candidates": candidates}


def sides(scenario):
    """The awarding party, the one that has candidates, and their playbooks by name."""
    [awarding], [(party, candidates)] = scenario["playbooks"], scenario["candidates"].items()
    return awarding, party, candidates


def opened(scenario, id="n", with_agents=False):
    """Nobody has joined yet."""
    loaded, (awarding, party, candidates) = comity.load(scenario), sides(scenario)
    deal = loaded.in_points().deal
    story = Story(loaded, StateMachine(id, deal, NOW, None, Tender.of(deal, loaded.candidates)))
    story.candidates = {party: {name: name for name in candidates}}
    story.agents = {awarding: "awarder"} if with_agents else {}
    story.fix_opening("salt")
    return story


def join(story, name, approval=False):
    """The awarding party or a candidate."""
    scenario, tender, points = story.deal, story.machine.tender, story.deal.in_points()
    if name in tender.names:
        [written] = scenario.candidates.values()
        playbooks = written[name], points.candidates[name]
        story.join(tender.party, *playbooks, False, approval or None, name)
    else:
        playbooks = points.sources[tender.awarding], points.playbooks[0]
        story.join(tender.awarding, *playbooks, False, approval or None)
    return resolved(story)


def awarded(scenario, approvers=(), id="n"):
    """Everybody joins, in the scenario's order. It waits at its first draft, if it has one."""
    story, (awarding, _, candidates) = opened(scenario, id), sides(scenario)
    for name in awarding, *candidates:
        join(story, name, name in approvers)
    return story


def random_joining(rng, scenario):
    """Some candidates decline, withdraw or are late. Gives those still in, and who approves."""
    story, (awarding, party, candidates) = opened(scenario), sides(scenario)
    everybody, likely = [awarding, *candidates], rng.choice([0, 0.5, 0.5, 1])
    approvers, still_in = {name for name in everybody if rng.random() < likely}, []
    for name in rng.sample(everybody, len(everybody)):
        fate = "join" if name == awarding else rng.choice(["join"] * 12 + ["decline", "late", "go"])
        if fate == "decline":
            resolved_after(story, Decline(party=party, candidate=name))
        elif fate != "late":
            join(story, name, name in approvers)
            if fate == "go" and story.machine.phase == "joining":
                resolved_after(story, Withdrawal(party=party, candidate=name))
            elif name != awarding:
                still_in.append(name)
    if story.machine.phase == "joining":
        time_up(story)
    return story, still_in, approvers


def resolved_after(story, command):
    story.take(command)
    return resolved(story)


def random_tender_story(rng):
    """It is closed, in any of the ways that a tender can be."""
    scenario = random_tender(rng)
    (story, _, _), (awarding, party, candidates) = random_joining(rng, scenario), sides(scenario)
    machine = story.machine
    while not story.outcome:
        owing = rng.choice(machine.waiting_for())
        name, candidate = machine.deal.parties.names[owing], machine.candidate_for(owing)
        playbook = candidates[candidate] if name == party else scenario["playbooks"][awarding]
        match rng.choices(["late", "go", "cancel", "extend", "reject", ""], [2, 1, 1, 2, 3, 20])[0]:
            case "late":
                time_up(story)
            case "go":
                resolved_after(story, Withdrawal(party=name, candidate=candidate))
            case "cancel":
                resolved_after(story, Cancel())
            case "extend":
                story.take(Extend(seconds=60, id=f"e{len(story.steps)}"))
            case given:
                with suppress(comity.BadInput):
                    answer(story, name, given or random_answer(rng, scenario, playbook))
    return story
