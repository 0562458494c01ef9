"""Negotiations with drafts, played step by step: by a script, or at random."""

from contextlib import suppress
from copy import deepcopy

import comity
from comity.consent.keys import new_key
from comity_contracts.commands import AcceptDraft, CounterDraft, HoldDraft, RejectDraft
from comity_contracts.journal import Deadline, Resolve
from comity_engine import StateMachine, Story, sign
from tests.rig.scenarios import POLICIES, random_scenario, values, with_settings

NOW = 1_800_000_000_000


def begun(scenario, approvers, id="n", agents=None):
    """As far as its first draft, or its end if it has none."""
    loaded = comity.load(scenario)
    points = loaded.in_points()
    story = Story(loaded, StateMachine(id, points.deal, NOW))
    story.agents = agents or {}
    story.fix_opening("salt")
    for party, name in enumerate(points.deal.parties.names):
        approval = name in approvers or None
        story.join(party, points.sources[party], points.playbooks[party], True, approval)
    story.answer_delegated(NOW)
    return resolved(story)


def resolved(story):
    """Does the resolver's part, if it has one now."""
    if story.machine.wants_draft:
        story.step(story.machine.next_terms())
    if story.machine.phase == "resolving":
        story.take(Resolve())
    return story


def answer(story, party, given, **fields):
    """`accept`, `sign`, `reject`, `hold`, or a playbook with the clauses to reopen."""
    machine = story.machine
    index = machine.deal.parties.index(party, ())
    fields |= {"party": party, "draft": machine.draft_number(index)}
    fields |= {"candidate": machine.candidate_for(index)} if machine.tender else {}
    if isinstance(given, tuple):
        story.take(CounterDraft(playbook=given[0], reopen=given[1], **fields))
    elif given == "sign":
        document = story.preamble.document(machine, machine.drafts[-1].outcome.terms)
        story.take(AcceptDraft(signature=sign(document, party, new_key()), **fields))
    else:
        kinds = {"accept": AcceptDraft, "reject": RejectDraft, "hold": HoldDraft}
        story.take(kinds[given](**fields))
    return resolved(story)


def time_up(story):
    story.take(Deadline(round=story.machine.round.number), story.machine.deadline)
    return resolved(story)


def scripted(scenario, *drafts, **options):
    """Each of the `drafts` has the answers by party. The first names those that approve."""
    story = begun(scenario, drafts[0], **options)
    for answers in drafts:
        for party, given in answers.items():
            if given:
                answer(story, party, given)
    return story


def small_scenario(rng):
    """With the parties that join subject to approval."""
    sizes = {"parties": (2, 4), "clauses": (1, 3), "points": (2, 6), "policies": POLICIES}
    scenario = random_scenario(
        rng, **sizes, walk_away=rng.random() < 0.3, requirements=rng.random() < 0.15
    )
    parties = scenario["parties"]
    approvers = rng.sample(parties, rng.randint(1, len(parties)))
    return with_settings(scenario, max_drafts=rng.choice([1, 3, 3, 5, 8])), approvers


def random_answer(rng, scenario, playbook):
    """The rules may refuse it."""
    kind = rng.choices(["accept", "hold", "reject", "counter"], [10, 3, 0.4, 10])[0]
    if kind != "counter":
        return kind
    ids = [clause["id"] for clause in scenario["clauses"]]
    reopen = rng.choice([None, rng.sample(ids, rng.randint(0, len(ids)))])
    return changed_playbook(rng, scenario, playbook), reopen


def changed_playbook(rng, scenario, playbook):
    playbook = deepcopy(playbook)
    for clause in rng.choices(scenario["clauses"], k=rng.choice([0, 1, 1, 2, 3])):
        positions, names = playbook["positions"], values(clause)
        low, prefer, high = (names[n] for n in sorted(rng.choices(range(len(names)), k=3)))
        limits = [{}, {"min": low}, {"max": high}] if clause.get("ordered", True) else [{}]
        if "options" in clause:
            limits.append({"acceptable": [name for name in names if name in (low, prefer, high)]})
        weights = {"firmness": rng.randint(1, 5), "priority": rng.randint(1, 5)}
        positions[clause["id"]] = {"prefer": prefer} | weights | rng.choice(limits)
        if rng.random() < 0.1:
            playbook["walk_away"] = rng.choice(["0", "40", "70"])
        if rng.random() < 0.05:
            value = repr(low) if "options" in clause else low
            playbook["require"] = [f"{clause['id']} != {value}"]
    return playbook


def random_story(rng):
    """It is closed, and may have had no draft."""
    scenario, approvers = small_scenario(rng)
    story = begun(scenario, approvers)
    while not story.outcome:
        party = story.machine.deal.parties.names[rng.choice(story.machine.waiting_for())]
        if rng.random() < 0.02:
            return time_up(story)
        with suppress(comity.BadInput):
            answer(story, party, random_answer(rng, scenario, scenario["playbooks"][party]))
    return story
