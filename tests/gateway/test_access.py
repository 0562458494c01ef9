"""Every route, with every kind of caller who should get nothing from it."""

import json
import re
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts

from comity.gateway.app import gateway_app
from comity.gateway.core.settings import GatewaySettings
from tests.rig.callers import Caller, fresh, path, problem, revoke
from tests.rig.parties import DEAL
from tests.rig.processes import wait_until

# Each sealed value is a number that appears nowhere else.
WIDE = DEAL | {
    "title": "<script>alert(1)</script>",
    "clauses": [{"id": "price", "min": 0, "max": 1_000_000}],
}
SEALED = {
    "buyer": {
        "walk_away": "1.2345",
        "positions": {"price": {"prefer": 400_000, "max": 987_651, "priority": "3.14159"}},
    },
    "vendor": {
        "walk_away": "2.3456",
        "positions": {"price": {"prefer": 600_000, "min": 123_457, "priority": "2.71828"}},
    },
}
NONE = {"open": 0, "agreed": 0, "no_deal": 0, "waiting": 0}
SECRETS = {"buyer": ["1.2345", "987651", "3.14159"], "vendor": ["2.3456", "123457", "2.71828"]}


@pytest.fixture(scope="module")
def routes(gateway):
    paths = Caller(gateway).get("/openapi.json").json()["paths"]
    found = [(method.upper(), route) for route, methods in paths.items() for method in methods]
    assert len(found) >= 11
    return found


@pytest.fixture(scope="module")
def running(table):
    return table.joined(WIDE, SEALED, strategy="manual")


def walk(caller, routes, table, id):
    """Each route's response to a request that would be sound from the right caller."""
    bodies = {
        "{id}": table.opening(WIDE),
        "join": {"playbook": SEALED["vendor"]},
        "proposals": {"round": 1, "offers": {}},
        **{answer: {"draft": 1} for answer in ("accept", "reject", "hold")},
        "counter": {"draft": 1, "playbook": SEALED["vendor"]},
        "extend": {"seconds": 60},
        **{step: {"guest": "ann"} for step in ("links", "revoke")},
    }
    for method, route in routes:
        body = bodies.get(route.rpartition("/")[2]) if method != "GET" else None
        yield method, route, caller.request(method, route.replace("{id}", id), json=body)


def test_no_route_answers_without_a_token_that_holds(table, routes, running):
    revoked = Caller.new(table.deployment, table.gateway, table.buyer.name, opener=True)
    assert revoked.get(path(running)).is_success
    revoke(table.deployment, revoked.token)
    wait_until(lambda: not revoked.get("/v1/me").is_success, "the revocation")
    in_the_url = Caller(table.gateway)
    in_the_url.params = {"access_token": table.operator.token}
    before = table.operator.read(running)

    for caller in Caller(table.gateway), revoked, Caller(table.gateway, "comity_00"), in_the_url:
        for _, _, response in walk(caller, routes, table, running):
            assert problem(response) == (401, "unauthorized")
            assert response.headers["www-authenticate"] == "Bearer"

    assert table.operator.read(running) == before


def test_beside_the_api_only_the_probes_and_the_empty_console_are_public(gateway, routes):
    public = {"/healthz", "/readyz", "/openapi.json", "/", "/console/assets/{name}"}
    public.add("/.well-known/agent-card.json")
    app = gateway_app(SimpleNamespace(settings=GatewaySettings()))
    served = {(m, route.path) for route in iter_route_contexts(app.routes) for m in route.methods}

    assert served > set(routes)
    for method, route in served:
        status = Caller(gateway).request(method, route).status_code
        assert (status == 401) == (route not in public), (method, route)


def test_anothers_negotiation_answers_as_one_that_does_not_exist(table, routes, running):
    stranger = Caller.new(table.deployment, table.gateway, fresh("stranger"), opener=True)
    of_one, nothing = [each for each in routes if "{id}" in each[1]], fresh("order")
    before = table.operator.read(running)

    walks = (walk(stranger, of_one, table, id) for id in (running, nothing))
    for (method, _, hidden), (_, _, missing) in zip(*walks, strict=True):
        assert problem(hidden) == ((403, "forbidden") if method == "PUT" else (404, "unknown"))
        assert hidden.text.replace(running, nothing) == missing.text

    assert stranger.get("/v1/negotiations").json() == {"negotiations": [], "counts": NONE}
    as_buyer = stranger.get("/v1/negotiations", params={"agent": table.buyer.name})
    assert problem(as_buyer) == (403, "forbidden")
    with stranger.following() as events:
        assert next(events).id == "0.0.0.0"
        own = table.open(agents=table.agents | {"vendor": stranger.name})
        first = next(events)
    assert (first.data["negotiation"], sorted(first.id.split("."))) == (own, ["0", "0", "0", "1"])
    assert table.operator.read(running) == before


def test_a_party_reads_its_own_playbook_and_never_the_others(table, routes):
    id = table.joined(WIDE, SEALED, strategy="manual")
    left_out = "events", "docx", "/v1/inbox", "/v1/agreements"  # streams, and what is not text
    reads = [each for each in routes if each[0] == "GET" and not each[1].endswith(left_out)]
    callers = {"buyer": table.buyer, "vendor": table.vendor, "operator": table.operator}

    def all_read_by(caller):
        responses = {route: response for _, route, response in walk(caller, reads, table, id)}
        refused = {
            route.rpartition("/")[2] for route, each in responses.items() if not each.is_success
        }
        assert refused <= {"certificate", "contract.html", "mandate", "bookmark"}
        return "".join(each.text for each in responses.values() if each.is_success)

    seen = {name: all_read_by(caller) for name, caller in callers.items()}
    for party, playbook in SEALED.items():
        seen[party] += callers[party].join(id, playbook).text
    for name, caller in callers.items():
        seen[name] += json.dumps(caller.all_events(id)) + all_read_by(caller)

    for name, text in seen.items():
        for owner, values in SECRETS.items():
            found = [value in text.replace(",", "") for value in values]
            assert found == [name in (owner, "operator")] * 3, (name, owner)
        assert "ticket" not in text
        assert ("salt" in text) == (name == "operator")
    assert list(table.buyer.read(id)["result"]["satisfaction"]) == ["buyer"]
    assert table.buyer.read(id, "/view")["mediation"] is None
    log = re.sub(r'"timestamp": "[^"]*"', "", table.gateway.log)
    assert id in log
    assert not [value for values in SECRETS.values() for value in values if value in log]
    assert not [caller for caller in callers.values() if caller.token in log]


def test_an_answer_stays_hidden_until_its_round_is_over(table):
    id = table.joined(WIDE, SEALED, strategy="manual")
    before = table.buyer.read(id), table.buyer.read(id, "/view")

    table.vendor.propose(id, 1, price=[543_219, 1_000_000]).raise_for_status()

    assert (table.buyer.read(id), table.buyer.read(id, "/view")) == before
    assert "543219" in json.dumps(table.vendor.read(id, "/view")).replace(",", "")
    table.buyer.propose(id, 1, price=[0, 400_001]).raise_for_status()
    assert "543219" in json.dumps(table.buyer.read(id, "/view")).replace(",", "")


def test_withdrawing_does_not_show_the_answers_of_the_round_that_it_cuts_short(table):
    id = table.joined(WIDE, SEALED, strategy="manual")
    table.vendor.propose(id, 1, price=[543_219, 1_000_000]).raise_for_status()

    table.buyer.post(path(id, "/withdraw")).raise_for_status()

    assert table.buyer.result(id)["reason"] == "withdrawn"
    assert "543219" not in json.dumps(table.buyer.read(id, "/view")).replace(",", "")
    assert "543219" in json.dumps(table.vendor.read(id, "/view")).replace(",", "")


def test_only_the_operator_and_openers_open_and_the_operator_plays_no_party(table):
    opener = Caller.new(table.deployment, table.gateway, table.buyer.name, opener=True)
    id = fresh("order")

    assert problem(table.buyer.put(path(id), json=table.opening())) == (403, "forbidden")
    assert opener.put(path(id), json=table.opening()).json()["party"] == "buyer"
    assert problem(table.operator.post(path(id, "/withdraw"))) == (403, "forbidden")


def test_a_stream_ends_when_its_token_is_revoked(table):
    caller = Caller.new(table.deployment, table.gateway, table.buyer.name)
    id = table.open()

    with caller.following() as of_all, caller.following(id) as of_one:
        assert (next(of_all).type, next(of_one).type) == ("ready", "opened")
        revoke(table.deployment, caller.token)
        assert [each for each in of_all if each.data["negotiation"] == id] == list(of_one) == []


def test_markup_comes_back_as_data_that_no_browser_runs(table, running):
    for response in table.buyer.get(path(running)), table.buyer.get(path(WIDE["title"])):
        assert WIDE["title"] in str(response.json())
        assert response.headers["content-type"].endswith("json")
        assert response.headers["x-content-type-options"] == "nosniff"
        assert response.headers["content-security-policy"].startswith("default-src 'none'")
        assert response.headers["cache-control"] == "no-store"
