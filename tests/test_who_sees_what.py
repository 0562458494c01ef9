"""Two negotiations with one public record look the same to a party, wherever it looks."""

import asyncio
import json
import random
from copy import deepcopy
from functools import cache
from hashlib import sha256
from types import SimpleNamespace

import httpx
from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st

import comity
from comity.gateway.app import gateway_app
from comity.gateway.core.indexer import Indexer
from comity.gateway.core.service import Gateway
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.tokens import Grant, digest_of
from comity.report import Report
from comity.report.terminal import explanation
from comity_contracts.commands import Propose, Withdrawal
from comity_contracts.events import Layout
from comity_contracts.journal import Fail, Resolve
from comity_engine import Reader, StateMachine, Story
from tests.rig.scenarios import POLICIES, scenarios, values

SETTINGS = GatewaySettings(gateway_rate=10**9)
NOW = 1_800_000_000_000


def with_other_secrets(scenario, party, rng):
    changed = deepcopy(scenario)
    playbook = changed["playbooks"][party]
    for clause in rng.sample(scenario["clauses"], rng.randint(1, len(scenario["clauses"]))):
        position, names = playbook["positions"][clause["id"]], values(clause)
        match rng.choice(["priority", "firmness", "limits", "prefer", "walk_away"]):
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


def public_record(story, me, scenario):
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
            (party, clause, playbook["positions"][clause]["prefer"])
            for party, playbook in scenario["playbooks"].items()
            for clause in sorted(bargained)
        ],
        story.outcome and story.outcome.public(),
    )


@cache
def app():
    return gateway_app(gateway_with([], "nobody"))


def gateway_with(lines, agent):
    layout = Layout(partitions=1, max_record_bytes=2**20)
    gateway = Gateway(SETTINGS, layout, None, None)
    replica = gateway.replica
    Indexer(replica.index).take(SimpleNamespace(value=line, partition=0) for line in lines)
    replica.is_ready = True
    replica.tokens.grants[digest_of("token")] = Grant(digest_of("token"), agent, False, 0)
    return gateway


async def from_the_gateway(story, agent):
    lines = list(story.journal("salt"))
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
    frames = gateway.streams.of_all(grant, agent, "0")
    count = 1 + gateway.replica.index.event_count(agent, 0)
    shown["events"] = b"".join([await anext(frames) for _ in range(count)]).decode()
    # The hash covers every playbook, and the salt keeps it from telling of any.
    return {path: text.replace(sha256(lines[-1]).hexdigest(), "") for path, text in shown.items()}


def everything_shown(story, me, folder):
    shown = asyncio.run(from_the_gateway(story, story.agents[me]))
    with Report(folder / "report.html", party=me) as report:
        report.add(story)
        report.add(story)  # two make a summary, with each in full below it
    shown["report"] = report.path.read_text("utf-8")
    shown["terminal"] = story.outcome and list(explanation(Reader(me).sight(story)))
    return shown


@settings(max_examples=200)
@given(
    scenario=scenarios(parties=(2, 4), clauses=(1, 3), policies=POLICIES, walk_away=True),
    rng=st.randoms(use_true_random=True),
)
def test_no_sealed_value_or_blind_answer_of_another_changes_what_a_party_is_shown(
    tmp_path_factory, scenario, rng
):
    me, other = rng.sample(scenario["parties"], 2)
    last_round = rng.choice([0, 1, 1, 2, 3, 1000])
    ending = rng.choice([None, Withdrawal(party=me), Withdrawal(party=other), Fail(cause="error")])
    changed, script = with_other_secrets(scenario, other, rng), {}
    one, two = (
        play(each, me, last_round, ending, random.Random(rng.random()), script)
        for each in (scenario, changed)
    )
    assume(public_record(one, me, scenario) == public_record(two, me, changed))
    assume(list(one.journal("salt")) != list(two.journal("salt")))

    folder = tmp_path_factory.getbasetemp()
    assert everything_shown(one, me, folder) == everything_shown(two, me, folder)
