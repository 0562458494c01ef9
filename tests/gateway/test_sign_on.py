"""Single sign-on and the scraper's token, on a running gateway."""

import json
import re
import time
from types import SimpleNamespace

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from comity.gateway.app import gateway_app
from comity.gateway.core.credentials import Credentials
from comity.gateway.core.index import Index
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.tokens import Tokens
from tests.gateway.in_memory import InMemory
from tests.gateway.test_sign_on_checks import faulty_jwts
from tests.rig.callers import Caller, fresh, holder, path, problem, revoke, start_gateway
from tests.rig.issuer import Issuer, SigningKey
from tests.rig.outsider import read_topic
from tests.rig.parties import DEAL, PLAYBOOKS
from tests.rig.processes import wait_until


@pytest.fixture(scope="module")
def issuer():
    with Issuer() as issuer:
        yield issuer


@pytest.fixture(scope="module")
def signing_on(served, issuer):
    """A second gateway, beside the table's, which knows no issuer."""
    gateway = start_gateway(served, **issuer.settings, log_level="debug")
    yield gateway
    gateway.stop()


@pytest.fixture
def sign_on(signing_on, issuer):
    return lambda *roles, **claims: Caller(signing_on, issuer.jwt(*roles, **claims))


def test_agents_that_sign_on_make_a_deal_whose_certificate_names_them(
    served, table, signing_on, issuer, sign_on
):
    agents, id = {party: fresh(party) for party in PLAYBOOKS}, fresh("order")
    buyer = sign_on(f"agent.{agents['buyer']}", "opener", sub="ann@example.org")
    vendor, opening = sign_on(f"agent.{agents['vendor']}"), {"deal": DEAL, "agents": agents}
    assert problem(vendor.put(path(id), json=opening)) == (403, "forbidden")

    buyer.put(path(id), json=opening).raise_for_status()
    buyer.join(id, PLAYBOOKS["buyer"], approval=True).raise_for_status()
    vendor.join(id, PLAYBOOKS["vendor"]).raise_for_status()
    buyer.answer(id, "accept", buyer.draft(id, 1)["number"]).raise_for_status()

    assert vendor.result(id)["status"] == "agreed"
    named = f"{issuer.url}#ann@example.org"
    assert vendor.read(id, "/certificate")["consent"]["buyer"]["credential"] == f"oidc:{named}"
    assert f"by single sign-on, as {named}" in vendor.get(path(id, "/contract.html")).text
    assert sign_on("operator").read(id)["agents"] == agents
    assert problem(sign_on(f"agent.{fresh('other')}").get(path(id))) == (404, "unknown")
    assert buyer.token.rpartition(".")[2] not in signing_on.log


def test_every_instance_keeps_time_for_an_agent_that_has_signed_on(served, table, sign_on):
    sign_on(f"agent.{(name := fresh('vendor'))}").get("/v1/me").raise_for_status()

    id = table.open(agents=table.agents | {"vendor": name})

    def is_kept():
        records = read_topic(served.kafka, served.topic("proposals"))
        commands = [json.loads(each.value()) for each in records if each.key() == id.encode()]
        return ("keep_time", name) in [(each["type"], each.get("agent")) for each in commands]

    wait_until(is_kept, "the invitation to be held")
    assert name in stored_tokens(served).marked["signed-on"]


def stored_tokens(served):
    """What an instance that starts now would know, once Kafka has compacted the topic."""
    records = read_topic(served.kafka, served.topic("gateway-tokens"))
    tokens = Tokens(None, Index())
    for key, value in {each.key(): each.value() for each in records}.items():
        tokens.take(SimpleNamespace(key=key, value=value))
    return tokens


def test_faulty_jwts_get_401_and_so_does_a_good_one_where_no_issuer_is_set(
    table, signing_on, issuer
):
    for fault, token in faulty_jwts(issuer).items():
        assert problem(Caller(signing_on, token).get("/v1/me")) == (401, "unauthorized"), fault

    assert problem(Caller(table.gateway, issuer.jwt("operator")).get("/v1/me"))[0] == 401
    assert table.buyer.at(signing_on).get("/v1/me").json()["agent"] == table.buyer.name


def test_the_mcp_and_a2a_routes_take_a_jwt_too(sign_on):
    role, call = f"agent.{fresh('model')}", {"jsonrpc": "2.0", "id": 1, "params": {}}
    headers = {"Accept": "application/json, text/event-stream", "A2A-Version": "1.0"}

    for route, method in ("/mcp", "tools/list"), ("/a2a", "ListTasks"):
        request = {"json": call | {"method": method}, "headers": headers}
        assert "result" in sign_on(role).post(route, **request).json()
        assert problem(sign_on(role, aud="other").post(route, **request)) == (401, "unauthorized")


def test_a_stream_and_a_long_poll_end_when_the_jwt_expires(sign_on):
    role = f"agent.{fresh('idle')}"
    sign_on(role).get("/v1/me").raise_for_status()

    with (caller := sign_on(role, exp=time.time() + 2)).following() as events:
        poll = caller.get("/v1/negotiations", params={"waiting": True, "wait": 30}, timeout=20)
        assert [event.type for event in events] == ["ready"]

    assert problem(poll) == (401, "unauthorized")


def test_a_jwt_is_no_way_around_a_mandate_unless_it_is_the_owners(served, table, sign_on, tmp_path):
    mandated = holder(table, tmp_path)
    role, id = f"agent.{mandated.name}", table.open(agents=table.agents | {"vendor": mandated.name})
    mandated.join(id).raise_for_status()

    assert problem(sign_on(role).get(path(id))) == (403, "forbidden")
    revoke(served, mandated.token)
    wait_until(lambda: mandated.get("/v1/me").status_code == 401, "the revocation")
    assert problem(sign_on(role).get(path(id))) == (403, "forbidden")
    assert mandated.name in stored_tokens(served).marked["mandated"]
    assert sign_on(role, "owner").read(id)["playbook"]


def test_a_metrics_credential_gets_the_metrics_and_nothing_on_any_other_route(
    served, table, signing_on, sign_on
):
    issued = served.run("token", "--metrics")
    assert "a scraper of metrics" in issued.stderr
    own, nobody = Caller(signing_on, issued.stdout.strip()), Caller(signing_on)
    wait_until(lambda: own.get("/metrics").is_success, "the token to be known")
    id, routes = table.open(), routes_of(gateway_app(InMemory()))

    for scraper in own, sign_on("metrics", "opener"):
        assert "comity_gateway_streams" in scraper.get("/metrics").text
        for method, route in routes - {("GET", "/metrics")}:
            url = re.sub("{.*?}", id, route)
            public, got = (each.request(method, url).status_code for each in (nobody, scraper))
            assert got == (403 if public == 401 else public), (method, route)
    assert {("GET", "/v1/me"), ("POST", "/v1/negotiations/{id}/join")} < routes
    assert problem(sign_on(f"agent.{fresh('a')}").get("/metrics")) == (403, "forbidden")


def routes_of(app):
    return {(m, each.path) for each in iter_route_contexts(app.routes) for m in each.methods or ()}


def in_memory(issuer, **settings):
    gateway = InMemory()
    gateway.settings = GatewaySettings.given(**issuer.settings, **settings)
    gateway.credentials = Credentials(gateway.settings, None, None, gateway.replica, None)
    client = httpx.AsyncClient(transport=httpx.ASGITransport(gateway_app(gateway)))

    async def status(**claims):
        headers = {"Authorization": f"Bearer {issuer.jwt('operator', **claims)}"}
        return (await client.get("http://gateway/v1/me", headers=headers)).status_code

    return gateway.credentials.sign_on.keys, status


async def test_the_rate_holds_for_a_subject_however_many_jwts_it_has(issuer):
    keys, status = in_memory(issuer, gateway_rate=0.001)
    await keys.refresh()

    assert [await status(sub=each) for each in ("ann", "ann", "bob")] == [200, 429, 200]


async def test_a_rotation_is_followed_and_an_issuer_that_is_gone_gives_503():
    with Issuer() as issuer:
        keys, status = in_memory(issuer)
        await keys.refresh()
        issuer.keys = [SigningKey()]
        assert await status() == 200
        issuer.status = 502
        await keys.refresh()

        assert (await status(), await status(key=SigningKey())) == (200, 503)
