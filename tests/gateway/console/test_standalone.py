"""The playground's own server, without a browser."""

import asyncio
import socket
import threading
from itertools import product

import httpx
import pytest

from comity import Playbook, embedded
from comity.gateway.console import playground as routes
from comity.gateway.console.standalone import playground_app
from comity.gateway.console.trials import example
from comity_engine.rules.versions import RULES
from tests.rig.callers import problem
from tests.rig.processes import deployed, wait_until


def trial(prefer="1 year"):
    book = {"positions": {"Liability cap": prefer}}
    return {"playbooks": {"Buyer": book, "Vendor": book}}


@pytest.fixture
async def client():
    transport = httpx.ASGITransport(playground_app())
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        yield client


async def test_the_page_may_load_and_reach_nothing_but_its_own_server(client):
    policy = (await client.get("/")).headers["content-security-policy"]
    sources = {name: rest for name, *rest in map(str.split, policy.split(";"))}

    assert sources["default-src"] == sources["form-action"] == ["'none'"]
    assert sources["script-src"] == sources["style-src"] == sources["connect-src"] == ["'self'"]
    assert (await client.get("/", headers={"Host": "elsewhere.test"})).status_code == 400


async def test_a_request_can_bring_neither_a_deal_nor_settings_of_its_own(client):
    async def refusal(body, **params):
        return problem(await client.post("/console/playground", json=body, params=params))

    assert (await client.post("/console/playground", json=trial())).is_success
    assert await refusal(trial() | {"clauses": []}) == (422, "invalid")
    assert await refusal(trial() | {"settings": {"max_rounds": 10_000}}) == (422, "invalid")
    assert await refusal({"playbooks": {}}) == (422, "invalid")
    assert await refusal(trial(), example="../one-clause") == (422, "invalid")
    assert await refusal(trial("x" * 70_000)) == (413, "too_large")
    assert problem(await client.get("/console/assets/shell.py")) == (404, "unknown")


async def test_slow_trials_hold_up_no_other_request_and_their_queue_is_bounded(client, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(routes, "draw_trial", lambda *_: str(release.wait(60)))
    posts = [
        asyncio.create_task(client.post("/console/playground", json=trial()))
        for _ in range(routes.MAX_WAITING + 1)
    ]

    assert problem(await next(asyncio.as_completed(posts))) == (503, "busy")
    assert (await client.get("/console/playground")).is_success
    release.set()

    answers = [response.text for response in await asyncio.gather(*posts)]
    assert answers.count("True") == routes.MAX_WAITING
    assert (await client.post("/console/playground", json=trial())).is_success


def test_the_command_names_a_port_that_is_taken_and_stops_cleanly_on_a_free_one(tmp_path):
    with deployed("", "comity", tmp_path) as nothing:
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            refused = nothing.run("playground", "--port", port)
        process = nothing.start("playground", "--port", 0)
        address = wait_until(lambda: process.output, "the address").split()[-1]
        assert address.startswith("http://127.0.0.1:")
        assert httpx.get(address, trust_env=False, timeout=60).is_success
        assert (process.stop(), process.log) == (0, "")

    assert refused.returncode == 1
    assert f"cannot listen on 127.0.0.1, port {port}: Address already in use" in refused.stderr


def test_the_one_clause_demo_keeps_dealrooms_formula_for_every_choice(monkeypatch):
    """Version 1 of the rules is that formula."""
    scenario = example("one-clause")
    options = [option.id for option in scenario.clauses[0].options]
    books = [
        Playbook(positions={"Liability cap": {"prefer": option, "firmness": firmness}})
        for option, firmness in product(options, range(1, 6))
    ]

    def outcomes():
        pairs = [dict(zip(scenario.parties, pair, strict=True)) for pair in product(books, books)]
        played = [embedded.play(scenario.model_copy(update={"playbooks": each})) for each in pairs]
        return [(s.outcome.terms, s.outcome.clauses, s.outcome.satisfaction) for s in played]

    today = outcomes()
    monkeypatch.delitem(RULES, 2)
    assert today == outcomes()
