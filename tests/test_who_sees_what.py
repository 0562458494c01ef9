"""Two negotiations with one public record look the same to a party, wherever it looks."""

import asyncio
import json
import random
from collections import Counter
from copy import deepcopy
from functools import cache
from hashlib import sha256
from itertools import groupby
from types import SimpleNamespace

import httpx
import pytest
from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st

import comity
from comity.bus.connection import Bus
from comity.gateway.app import gateway_app
from comity.gateway.core.indexer import Indexer
from comity.gateway.core.service import Gateway
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.tokens import Grant, digest_of
from comity.report import Report, operator_view, party_view
from comity.report.terminal import explanation
from comity_contracts.commands import Cancel, Decline, Extend, Propose, Withdrawal
from comity_contracts.events import Layout
from comity_contracts.journal import Fail, Resolve
from comity_engine import (
    Outline,
    RawEntry,
    Reader,
    StateMachine,
    Story,
    closing_figures,
    drafts_with,
)
from tests.engine.drafts import answer, begun, random_answer, resolved, small_scenario, time_up
from tests.engine.random_tenders import join, opened, random_tender, sides
from tests.rig.scenarios import POLICIES, random_playbooks, scenarios, values

SETTINGS = GatewaySettings(gateway_rate=10**9)
NOW = 1_800_000_000_000


def with_other_secrets(scenario, party, rng):
    changed = deepcopy(scenario)
    playbook = changed["playbooks"][party]
    for clause in rng.sample(scenario["clauses"], rng.randint(1, len(scenario["clauses"]))):
        position, names = playbook["positions"][clause["id"]], values(clause)
        match rng.choice(
            ["priority", "firmness", "limits", "prefer", "walk_away", "require", "aim"]
        ):
            case "priority":
                position["priority"] = rng.randint(1, 9)
            case "firmness" if position["priority"] != "0":
                position["firmness"] = rng.randint(1, 5)
            case "limits" | "prefer" as change:
                for limit in "min", "max", "acceptable":
                    position.pop(limit, None)
                if change == "prefer":
                    position.pop("scores", None)
                    position["prefer"] = rng.choice(names)
            case "walk_away":
                playbook["walk_away"] = rng.randint(1, 20)
            case "require" if rng.random() < 0.3:
                playbook.pop("require", None)
            case "require":
                value = rng.choice(names)
                value = repr(value) if "options" in clause else value
                playbook.setdefault("require", []).append(f"{clause['id']} != {value}")
            case "aim" if "max" in position and "min" not in position and "options" not in clause:
                # The same preference, and so the same first offer, with its aim in the middle.
                if isinstance(position["prefer"], str):
                    position["prefer"] = [names[0], position["prefer"]]
    return changed


def play(scenario, me, last_round, ending, blind, script):
    """Until `last_round`, in which the others answer as `blind` draws it, and then `ending`.

    The others repeat the offers in `script`, whatever their playbooks, and add to it.
    """
    loaded = comity.load(scenario)
    points = loaded.in_points()
    story = Story(loaded, machine := StateMachine("n", points.deal, NOW))
    names = list(points.deal.parties.names)
    story.agents = {party: f"agent-{index}" for index, party in enumerate(names)}
    others = [party for party in range(len(names)) if names[party] != me]
    joining = blind.sample(others, len(others) if last_round else blind.randrange(len(others)))
    for party in [names.index(me), *joining]:
        story.join(party, points.sources[party], points.playbooks[party], delegates=False)
    while machine.phase == "rounds" and machine.round.number < last_round:
        for party, query in machine.queries().items():
            asks = {ask["clause"]: ask["built_in"] for ask in query["asks"]}
            offers = script.setdefault((query["round"], party), asks)
            try:
                story.take(Propose(party=party, round=query["round"], offers=offers))
            except comity.BadInput:  # this playbook cannot have the same public record
                reject()
    if machine.phase == "rounds":
        queries = [query for party, query in machine.queries().items() if party != me]
        most = len(queries) - (len(queries) == len(machine.round.asks))
        for query in blind.sample(queries, blind.randint(0, most)):
            offers = {a["clause"]: a[blind.choice(["offer", "suggested"])] for a in query["asks"]}
            story.take(Propose(party=query["party"], round=last_round, offers=offers))
    if ending and not machine.end:
        story.take(ending)
    if machine.end:
        story.take(Resolve())
    return story


def public_record(story, me):
    """What the party was sent, the offers of the rounds that were over, and the public result."""
    entries = [json.loads(line) for line in story.journal("salt")]
    decisions = [entry["decision"] for entry in entries if entry["decision"]]
    rounds = [each for each in decisions if each["type"] == "round"]
    ended = any(each["type"] == "end" and not each["reason"] for each in decisions)
    over = len(rounds) - (not ended)
    commands = [entry["command"] for entry in entries]
    bargained = {ask["clause"] for each in rounds for ask in each["asks"]}
    return (
        [[ask for ask in each["asks"] if ask["party"] == me] for each in rounds],
        [each for each in commands if each["type"] == "propose" and each["round"] <= over],
        [
            (party, index, playbook.positions[index].preference)
            for party, playbook in sorted(story.machine.joined.items())
            for index, clause in enumerate(story.deal.clauses)
            if clause.id in bargained
        ],
        story.outcome and story.outcome.public(),
    )


@cache
def app():
    return gateway_app(gateway_with([], "nobody"))


def gateway_with(lines, agent):
    layout = Layout(partitions=1, max_record_bytes=2**20)
    gateway = Gateway(SETTINGS, Bus(SETTINGS), layout, None, None)
    replica = gateway.replica
    Indexer(replica.index).take(
        SimpleNamespace(value=line, partition=0, offset=n, headers=())
        for n, line in enumerate(lines)
    )
    replica.is_ready = True
    replica.tokens.grants[digest_of("token")] = Grant(digest_of("token"), agent, False, 0)
    return gateway


async def from_the_gateway(lines, agent, is_closed):
    gateway = app().state.gateway = gateway_with(lines, agent)
    [grant], shown = gateway.replica.tokens.grants.values(), {}
    async with httpx.AsyncClient(
        transport=httpx.ASGITransport(app()),
        base_url="http://127.0.0.1",
        headers={"Authorization": "Bearer token"},
    ) as client:
        for path in (
            *("/v1/negotiations", "/v1/negotiations/n", "/v1/negotiations/n/view"),
            *("/console/negotiations", "/console/take-part", "/console/negotiation?id=n"),
        ):
            shown[path] = (await client.get(path)).raise_for_status().text
        if is_closed:  # or else the gateway would ask Kafka whether it has closed since
            shown["certificate"] = (await client.get("/v1/negotiations/n/certificate")).text
    frames = gateway.streams.of_all(grant, agent, "0")
    count = 1 + gateway.replica.index.event_count(agent, 0)
    shown["events"] = b"".join([await anext(frames) for _ in range(count)]).decode()
    # The hash covers every playbook, and the salt keeps it from telling of any.
    return {path: text.replace(sha256(lines[-1]).hexdigest(), "") for path, text in shown.items()}


def everything_shown(story, me, folder):
    asking = from_the_gateway(list(story.journal("salt")), story.agents[me], bool(story.outcome))
    return asyncio.run(asking) | reported(story, me, folder)


def reported(story, me, folder):
    shown = {}
    with Report(folder / "report.html", party=me) as report:
        report.add(story)
        report.add(story)  # two make a summary, with each in full below it
    shown["report"] = report.path.read_text("utf-8")
    shown["terminal"] = story.outcome and list(explanation(Reader(me).sight(story)))
    if story.outcome and story.outcome.terms:
        machine, points = story.machine, story.resolution.combination.points
        shown["closing"] = closing_figures(machine.deal, machine.rules, machine.playbooks, points)[
            me
        ]
    return shown


@pytest.mark.parametrize("requirements", [False, True])
@settings(max_examples=75)
@given(data=st.data(), rng=st.randoms(use_true_random=True))
def test_no_sealed_value_or_blind_answer_of_another_changes_what_a_party_is_shown(
    tmp_path_factory, requirements, data, rng
):
    kind = {"parties": (2, 4), "clauses": (1, 3), "policies": POLICIES, "walk_away": True}
    scenario = data.draw(scenarios(**kind, requirements=requirements))
    me, other = rng.sample(scenario["parties"], 2)
    last_round = rng.choice([0, 1, 1, 2, 3, 1000, 1000, 1000])
    ending = rng.choice([None, Withdrawal(party=me), Withdrawal(party=other), Fail(cause="error")])
    changed, script = with_other_secrets(scenario, other, rng), {}
    one, two = (
        play(each, me, last_round, ending, random.Random(rng.random()), script)
        for each in (scenario, changed)
    )
    assume(public_record(one, me) == public_record(two, me))
    assume(list(one.journal("salt")) != list(two.journal("salt")))

    folder = tmp_path_factory.getbasetemp()
    assert everything_shown(one, me, folder) == everything_shown(two, me, folder)


ENDINGS = None, None, None, "unfinished", "deadline", Cancel(), Fail(cause="error")


def with_drafts(scenario, approvers, me, plan, rng):
    """`plan` draws my answers and the ending, and `rng` the others' answers and their order.

    Gives the story, and the drafts as I was sent them.
    """
    story, sent = begun(scenario, approvers, agents={p: p for p in scenario["parties"]}), []
    machine, names = story.machine, story.machine.deal.parties.names
    ending, last = plan.choice(ENDINGS), plan.randint(1, 3)
    while machine.phase == "approving":
        number, waiting = len(machine.drafts), [names[party] for party in machine.waiting_for()]
        if me in waiting:
            sent.append(Reader(me).draft(machine, story.preamble))
        if is_cut_short := ending and number == last:
            waiting = rng.sample(waiting, rng.randrange(len(waiting)))
        for party in rng.sample(waiting, len(waiting)):
            if not story.outcome:
                given = random_answer(
                    plan if party == me else rng, scenario, scenario["playbooks"][party]
                )
                try:
                    answer(story, party, given)
                except comity.BadInput:
                    answer(story, party, "accept")
        if is_cut_short and not story.outcome:
            if ending == "deadline":
                time_up(story)
            elif ending != "unfinished":
                story.take(ending)
            break
    return resolved(story), sent


def known_of_drafts(story, me):
    """The terms that I was sent, my own commands, and what the certificate says."""
    entries = [json.loads(line) for line in story.journal("salt")]
    decisions = [each["decision"] for each in entries if each["decision"]]
    drafts = [each for each in decisions if each["type"] == "draft" and me in each["asked"]]
    return (
        [(each["terms"], each["repeats"]) for each in drafts],
        [each["command"] for each in entries if each["command"].get("party") == me],
        story.certificate(),
    )


def own_entries(story, me):
    """Apart from each other, as a decision follows whichever answer came last."""
    entries = [Reader(me).entry(Outline.read(line)) for line in story.journal("salt")]
    commands = [each.command for each in entries if each.command.type != "unseen"]
    return commands, [each.decision for each in entries if each.decision]


def test_no_counter_or_other_answer_of_another_changes_what_a_party_is_shown_of_drafts(tmp_path):
    compared = Counter()
    for seed in range(30):
        rng, first_alike = random.Random(seed), {}
        scenario, approvers = small_scenario(rng)
        other, me = approvers[0], rng.choice([p for p in scenario["parties"] if p != approvers[0]])
        for _ in range(8):
            each = rng.choice([scenario, with_other_secrets(scenario, other, rng)])
            story, sent = with_drafts(each, approvers, me, random.Random(seed), rng)
            known = repr((public_record(story, me), known_of_drafts(story, me)))
            first, first_sent = first_alike.setdefault(known, (story, sent))
            if first is story or not story.machine.drafts:
                continue
            assert sent == first_sent
            assert Reader(me).sight(story).drafts == Reader(me).sight(first).drafts
            assert everything_shown(story, me, tmp_path) == everything_shown(first, me, tmp_path)
            # Each change of phase is public, and nothing else of a draft that I was not sent.
            one, two = own_entries(story, me), own_entries(first, me)
            if [each.phase for each in one[1]] == [each.phase for each in two[1]]:
                assert one == two
            compared[me in approvers, len(story.machine.drafts) > 1] += 1
    assert len(compared) == 4


def with_another_rival(scenario, me, rng):
    """One rival has another name or playbook, is gone, or has company."""
    _, party, candidates = sides(scenario)
    candidates, rival = dict(candidates), rng.choice([name for name in candidates if name != me])
    [other] = random_playbooks(rng, scenario, 1)
    match rng.choice(["name", "playbook", "playbook", "gone", "more"]):
        case "name":
            candidates = {"vetch" if name == rival else name: p for name, p in candidates.items()}
        case "playbook":
            candidates[rival] = other
        case "gone":
            del candidates[rival]
        case "more":
            candidates["vetch"] = other
    return scenario | {"candidates": {party: candidates}}


def played_tender(scenario, me, plan, rng):
    """`plan` draws what I and the awarding party do, and `rng` what my rivals do.

    Nobody is late, as the time that passes cannot be hidden.
    """
    story, (awarding, party, candidates) = opened(scenario, with_agents=True), sides(scenario)
    machine, playbooks = story.machine, scenario["playbooks"] | candidates
    approves = {name: plan.random() < 0.6 for name in (me, awarding)}
    for name in *rng.sample(list(candidates), len(candidates)), awarding:
        if name not in approves and rng.random() < 0.15:
            story.take(Decline(party=party, candidate=name))
        else:
            join(story, name, approves.get(name, rng.random() < 0.6))
        if me in machine.tender.joined and machine.phase == "joining" and rng.random() < 0.3:
            story.take(Extend(seconds=60, id=f"e{len(story.steps)}"))
    while not story.outcome:
        name = machine.deal.parties.names[machine.waiting_for()[0]]
        if machine.tender.winner == me:
            given = random_answer(plan, scenario, playbooks[me if name == party else name])
            try:
                answer(story, name, given)
            except comity.BadInput:
                answer(story, name, "accept")
        elif rng.random() < 0.2:
            story.take(Extend(seconds=60, id=f"e{len(story.steps)}"))
        else:
            answer(story, name, "reject" if name == party and rng.random() < 0.6 else "accept")
    return story


def shown_to_a_candidate(played, me, folder, *, with_gateway):
    """Its terms, and all that it is shown after each entry, wherever that has changed."""
    lines = list(played.journal("salt"))
    story, history = Story.opened_by(RawEntry.read(lines[0])), []
    machine, reader = story.machine, Reader.named(story.machine, me)
    for count, line in enumerate(lines, 1):
        if count > 1:
            story.apply(RawEntry.read(line))
        shown = {"view": repr(party_view(story, me))}
        if (machine.tender.party, me) in machine.waiting_seats() and machine.drafts:
            shown["draft"] = repr(reader.draft(machine, story.preamble))
        if with_gateway:
            shown |= asyncio.run(from_the_gateway(lines[:count], me, bool(story.outcome)))
        if story.outcome:
            with Report(folder / "report.html", party=me) as report:
                report.add(story)
                report.add(story)
            shown["report"] = report.path.read_text("utf-8")
            shown["terminal"] = "".join(explanation(reader.sight(story)))
        # The opening's hash covers the rivals' names, and the salt keeps it from telling of any.
        history += [(place, text.replace(story.opening, "")) for place, text in shown.items()]
    drafts = [draft.outcome.terms for draft in drafts_with(machine, me)]
    final = story.outcome.terms if story.outcome.winner == me else None
    by_place = sorted(history, key=lambda each: each[0])
    return (drafts, final), [each for each, _ in groupby(by_place)]


@pytest.mark.parametrize(("seeds", "with_gateway"), [(range(45), False), (range(6), True)])
def test_nothing_of_a_rival_changes_what_a_candidate_is_shown_but_for_its_own_terms(
    tmp_path, seeds, with_gateway
):
    compared = Counter()
    for seed in seeds:
        scenario = random_tender(rng := random.Random(seed))
        me, *rivals = sides(scenario)[2]
        if not rivals:
            continue
        (terms, shown), (other_terms, other_shown) = (
            shown_to_a_candidate(
                played_tender(each, me, random.Random(seed), rng),
                *(me, tmp_path),
                with_gateway=with_gateway,
            )
            for each in (scenario, with_another_rival(scenario, me, rng))
        )
        if other_terms == terms:
            assert shown == other_shown, seed
            compared[bool(terms[0]), bool(terms[1])] += 1
    assert compared.keys() >= {(False, False), (True, True)}


def played(clause, mine, **others):
    """To its end, by `me` and the `others`, with their playbooks."""
    playbooks = {"me": mine, **others}
    scenario = {"parties": list(playbooks), "clauses": [clause], "playbooks": playbooks}
    return play(scenario, "me", 1000, None, random.Random(0), {})


def assert_alike(folder, one, two):
    assert public_record(one, "me") == public_record(two, "me")
    assert everything_shown(one, "me", folder) == everything_shown(two, "me", folder)
    assert operator_view(one) != operator_view(two)


START = {"id": "start", "min": "2027-03-01", "max": "2027-09-01"}
APRIL = {"positions": {"start": {"prefer": ["2027-04-01", "2027-04-30"]}}}
JUNE = {"positions": {"start": {"prefer": "2027-06-01", "min": "2027-04-15"}}}


def test_no_party_is_told_whose_requirement_left_no_deal(tmp_path):
    mine, late = APRIL | {"require": ["start <= 2027-05-01"]}, {"require": ["start > 2027-07-01"]}
    one, two = (
        played(START, mine, a=JUNE | late, b=JUNE),
        played(START, mine, a=JUNE, b=JUNE | late),
    )
    assert one.outcome.reason == "requirements"
    assert_alike(tmp_path, one, two)


def test_another_partys_binding_requirement_is_as_secret_as_a_limit(tmp_path):
    fixed = {"require": ["start == 2027-05-20"]}
    one, two = (played(START, APRIL, a=JUNE | a, b=JUNE | b) for a, b in [(fixed, {}), ({}, fixed)])
    assert one.outcome.terms == {"start": "2027-05-20"}
    assert_alike(tmp_path, one, two)


def test_another_partys_aim_within_its_preference_stays_sealed(tmp_path):
    from_june = {"prefer": ["2027-06-01", "2027-09-01"], "min": "2027-04-15"}
    one, two = (played(START, APRIL, a=a) for a in (JUNE, {"positions": {"start": from_june}}))
    assert_alike(tmp_path, one, two)


def with_my_wish_moved_and_not():
    """The other party's limit moves my wish to an option with another bias, but not the term."""
    options = [{"id": "a", "bias": {"me": 0.5}}, {"id": "b", "bias": {"me": 0.25}}, "c", "d"]
    mine = {"positions": {"x": {"prefer": "a", "firmness": 1}}}
    return [
        played({"id": "x", "options": options}, mine, other={"positions": {"x": firm}})
        for firm in ({"prefer": "d", "firmness": 5, **limit} for limit in ({}, {"min": "b"}))
    ]


def test_a_partys_own_stake_does_not_tell_it_where_another_partys_limit_lies(tmp_path):
    one, two = with_my_wish_moved_and_not()
    assert [each.outcome.clauses[0].stakes["me"] for each in (one, two)] == [0.32, 0.22]
    assert_alike(tmp_path, one, two)
