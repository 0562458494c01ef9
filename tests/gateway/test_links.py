"""Guests, who play through a link."""

import asyncio
import json
import re
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import comity
from comity.bus.topics import DAY_MS
from comity.cli.main import main
from comity.gateway.core.tokens import digest_of
from tests.gateway.in_memory import InMemory, journal
from tests.gateway.test_access import SEALED, SECRETS, WIDE, routes, walk  # noqa: F401
from tests.rig.callers import Caller, fresh, path, problem
from tests.rig.parties import DEAL, PLAYBOOKS, with_settings
from tests.rig.processes import wait_until

GUEST = "guest:Åsa O'Neil <asa@example.com>"


@pytest.fixture(scope="module")
def opener(table):
    return Caller.new(table.deployment, table.gateway, fresh("acme"), opener=True)


def invite(opener, deal=DEAL, **agents):
    opening = {"deal": deal, "agents": {"buyer": opener.name, "vendor": GUEST} | agents}
    opener.put(path(id := fresh("order")), json=opening).raise_for_status()
    return id


def test_a_guest_goes_from_its_link_to_the_contract(opener):
    guest = opener.link(id := invite(opener, WIDE), GUEST.removeprefix("guest:")).with_secret()

    me = guest.get("/v1/me").json()
    assert (me["agent"], me["negotiation"], me["mediator"]) == (GUEST, id, "127.0.0.1")
    assert (guest.read(id)["opener"], guest.read(id)["owes"]) == (opener.name, "join")
    opener.join(id, SEALED["buyer"]).raise_for_status()
    assert guest.join(id, SEALED["vendor"], approval=True).json()["strategy"] == "built_in"
    guest.draft(id, 1)
    assert problem(guest.answer(id, "hold", 1)) == (422, "invalid")
    guest.answer(id, "accept", 1).raise_for_status()

    assert guest.result(id)["terms"] == opener.result(id)["terms"] != {}
    consent = guest.read(id, "/certificate")["consent"]["vendor"]
    assert consent["credential"] == f"link:{guest.token_id}"
    seen = "".join(guest.get(path(id, step)).text for step in ("", "/view", "/contract.html"))
    seen += json.dumps(guest.all_events(id))
    assert not [value for value in SECRETS["buyer"] if value in seen.replace(",", "")]
    assert guest.token not in opener.get(path(id)).text


def test_a_link_opens_no_other_negotiation_of_the_same_guest(table, opener, routes):  # noqa: F811
    other, own = invite(opener), invite(opener)
    guest, nothing = opener.link(own, GUEST), fresh("order")
    before = opener.read(other)

    of_one = [each for each in routes if "{id}" in each[1]]
    walks = (walk(guest, of_one, table, id) for id in (other, nothing))
    for (method, _, hidden), (_, _, missing) in zip(*walks, strict=True):
        assert problem(hidden) == ((403, "forbidden") if method == "PUT" else (404, "unknown"))
        assert hidden.text.replace(other, nothing) == missing.text

    for params in {}, {"search": "order"}, {"waiting": True}:
        page = guest.get("/v1/negotiations", params=params).json()
        assert [each["id"] for each in page["negotiations"]] == [own]
        assert page["counts"] == {"open": 1, "agreed": 0, "no_deal": 0, "waiting": 1}
    with guest.following(last_id="0") as events:
        _, first = next(events), next(events)
    assert (first.data["negotiation"], sorted(first.id.split("."))) == (own, ["0", "0", "0", "1"])
    assert opener.read(other) == before


def test_a_link_neither_manages_nor_plays_in_the_playground(table, opener):
    guest = opener.link(id := invite(opener), GUEST)
    bodies = {"/cancel": None, "/extend": {"seconds": 1}}
    bodies |= {step: {"guest": GUEST} for step in ("/links", "/links/revoke")}

    refused = [guest.post(path(id, step), json=body) for step, body in bodies.items()]
    refused += [guest.get("/console/playground"), guest.post("/console/playground", json={})]

    assert {problem(each) for each in refused} == {(403, "forbidden")}
    assert "links" not in guest.read(id)


def test_a_new_link_ends_the_one_before_and_a_revoked_one_ends_its_streams(opener):
    id = invite(opener)
    assert opener.read(id)["links"] == {GUEST: False}
    first, second = opener.link(id, GUEST), opener.link(id, GUEST)
    assert problem(first.get(path(id))) == (401, "unauthorized")
    assert opener.read(id)["links"] == {GUEST: True}

    with second.following(id) as events:
        assert next(events).type == "opened"
        revoked = opener.post(path(id, "/links/revoke"), json={"guest": GUEST})
        assert (revoked.status_code, list(events)) == (204, [])

    assert problem(second.get(path(id))) == (401, "unauthorized")
    assert opener.link(id, GUEST).post(path(id, "/decline")).is_success


def test_only_the_opener_issues_a_link_and_only_to_a_guest(table, opener):
    id = table.open(agents=table.agents | {"vendor": "guest:ann"})

    def issue(caller, guest):
        return caller.post(path(id, "/links"), json={"guest": guest})

    assert problem(issue(table.buyer, "ann")) == (403, "forbidden")
    assert problem(issue(table.operator, table.buyer.name)) == (422, "invalid")
    assert "guest:ann" in issue(table.operator, "anne").json()["detail"]


def test_an_opener_that_plays_no_party_manages_and_sees_only_what_is_public(opener):
    id = invite(opener, WIDE, buyer="guest:Bo")
    opener.link(id, "Bo").join(id, SEALED["buyer"]).raise_for_status()
    assert problem(opener.join(id, SEALED["vendor"])) == (403, "forbidden")
    assert opener.post(path(id, "/extend"), json={"seconds": 60}).is_success
    opener.link(id, GUEST).join(id, SEALED["vendor"]).raise_for_status()

    result = opener.result(id)

    assert (result["status"], result["satisfaction"], result["stakes"]) == ("agreed", {}, {})
    [listed] = opener.get("/v1/negotiations", params={"search": id}).json()["negotiations"]
    assert listed["terms"] == result["terms"]
    seen = json.dumps([opener.read(id), opener.all_events(id)])
    assert not [v for values in SECRETS.values() for v in values if v in seen.replace(",", "")]
    assert problem(opener.get(path(id, "/view"))) == (403, "forbidden")


def test_an_opener_over_kafka_binds_its_own_party_and_cancels_over_http(table, opener):
    async def open(id):
        async with comity.Client(**table.deployment.connection) as client:
            agents, joins = {"buyer": "guest:Acme", "vendor": GUEST}, {"buyer": PLAYBOOKS["buyer"]}
            await client.open(DEAL, id=id, agents=agents, joins=joins, opener=opener.name)

    asyncio.run(open(id := fresh("row")))
    wait_until(lambda: opener.get(path(id)).is_success, "the opening")

    assert "playbook" not in opener.read(id)
    opener.post(path(id, "/cancel")).raise_for_status()
    assert opener.link(id, GUEST).result(id)["reason"] == "cancelled"


def test_another_opener_gets_nothing_by_repeating_an_opening_between_guests(table, opener):
    other = Caller.new(table.deployment, table.gateway, fresh("other"), opener=True)
    opening = {"deal": DEAL, "agents": {"buyer": "guest:Bo", "vendor": GUEST}}
    id = invite(opener, buyer="guest:Bo")

    assert opener.put(path(id), json=opening).status_code == 200
    assert problem(other.put(path(id), json=opening)) == (409, "conflict")


def test_a_silent_guests_deadline_passes_while_a_gateway_runs(opener):
    id = invite(opener, with_settings(join_timeout=1), buyer="guest:Bo")

    assert opener.result(id)["reason"] == "timeout"


def test_the_list_of_tokens_counts_links_and_a_link_that_is_found_can_be_revoked(
    served, opener, monkeypatch
):
    monkeypatch.setattr("comity.bus.settings.log_to_stderr", lambda *_, **__: None)
    guest = opener.link(id := invite(opener), GUEST)

    def run(*arguments):
        return CliRunner().invoke(main, ["token", *arguments], env=served.environment())

    listed, own, _ = run("--list"), run(GUEST, "--list"), run("--revoke", guest.token)

    assert (opener.name in listed.stdout, "guest:" in listed.stdout) == (True, False)
    assert "Links are left out" in listed.stderr
    assert re.search(f"{guest.token_id} .* in '{id}'  expires 90 days after the close", own.stdout)
    wait_until(lambda: guest.get("/v1/me").status_code == 401, "the revocation")


async def test_a_link_holds_until_90_days_after_the_close():
    lines = journal("n", agents={"buyer": "buyer", "vendor": GUEST})
    ends_at = json.loads(lines[-1])["at"] + 90 * DAY_MS
    gateway = InMemory().read(lines[:-1])
    token, replica = gateway.link(GUEST), gateway.replica

    def holds_at(ms):
        replica.clock.now = lambda: ms
        return replica.tokens.find(token) is not None

    assert holds_at(ends_at)
    gateway.read(lines[-1:])
    assert (holds_at(ends_at - 1), holds_at(ends_at)) == (True, False)
    with pytest.raises(comity.Refused, match="expired for good"):
        await gateway.links.issue(gateway.index.find("", "n"), GUEST)


async def test_only_the_links_that_have_expired_are_deleted(monkeypatch):
    monkeypatch.setattr("comity.gateway.core.links._LINKS_AT_ONCE", 2)
    gateway, agents = InMemory(), {"buyer": "guest:Bo", "vendor": GUEST}
    gateway.read(closed := journal("closed", agents=agents))
    gateway.read(journal("open", agents=agents)[:1])
    links = {id: [gateway.link(each, id) for each in agents.values()] for id in ("closed", "open")}

    async def send(record):
        gateway.take_token(record)

    gateway.links.producer = SimpleNamespace(send=send)
    gateway.replica.clock.now = lambda: json.loads(closed[-1])["at"] + 90 * DAY_MS
    await gateway.links.delete_expired()

    kept = gateway.replica.tokens.links_after("", 10).values()
    assert {each.digest for each in kept} == set(map(digest_of, links["open"]))


async def test_a_link_stays_with_its_own_negotiation_when_the_id_is_used_again():
    agents = {"buyer": "buyer", "vendor": GUEST}
    gateway = InMemory().read(journal("n", DEAL | {"title": "First"}, agents=agents))
    gateway.replica.clock.now = lambda: 0
    session = gateway.session(gateway.link(GUEST))

    gateway.read(journal("n", DEAL | {"title": "Second"}, agents=agents))

    assert [each.title for each in (await session.page()).negotiations] == ["First"]
    assert ((detail := await session.detail("n")).title, detail.opener) == ("First", "Acme")
    gateway.replica.erase([1])
    assert (await session.page()).negotiations == []
