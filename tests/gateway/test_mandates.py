import json
import re
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from comity.errors import BadInput, Refused
from comity.gateway.core.mandate_file import load_mandate
from comity.gateway.core.shapes import Counts
from comity.gateway.core.tokens import Grant, digest_of
from comity.mandates.count import Caps
from tests.gateway.in_memory import InMemory, journal, next_event, until_closed, until_ready
from tests.gateway.test_access import SEALED, SECRETS, WIDE
from tests.rig.callers import Caller, fresh, holder, path, problem
from tests.rig.parties import DEAL, PLAYBOOKS
from tests.rig.processes import wait_until

APART = {"positions": {"price": {"prefer": 10, "max": 20}}}


def test_a_holder_joins_accepts_and_never_sees_the_playbook_or_a_figure_of_it(table, tmp_path):
    (tmp_path / "deal.json").write_text(json.dumps(WIDE))
    (tmp_path / "mandate.yaml").write_text(
        f"deal: deal.json\nparty: vendor\ncounterparts: [{table.buyer.name}]\n"
        f"playbook: {json.dumps(SEALED['vendor'])}\nmay_accept: true\n"
    )
    name, run = fresh("seller"), table.deployment.run
    issued = run("token", name, "--mandate", tmp_path / "mandate.yaml", "--expires", "30d")
    seller, said = Caller(table.gateway, issued.stdout.strip()), []
    wait_until(lambda: seller.get("/v1/me").is_success, "the token to be known")
    seller.event_hooks["response"] = [lambda response: said.append(response.read().decode())]
    id = table.open(WIDE, agents=table.agents | {"vendor": name})

    table.buyer.join(id, SEALED["buyer"]).raise_for_status()
    assert [seller.join(id, approval=True).status_code for _ in range(2)] == [200, 200]
    wait_until(lambda: "draft" in seller.read(id), "the draft")
    for refused in (
        seller.join(id, SEALED["vendor"], approval=True),
        seller.join(id, approval=True, strategy="manual"),
        seller.propose(id, 1, price=[1, 2]),
        seller.answer(id, "counter", 1, playbook=SEALED["buyer"]),
        seller.get(path(id, "/view")),
        seller.put(path(fresh("probe")), json=table.opening(WIDE)),
        seller.post(path(id, "/cancel")),
    ):
        assert problem(refused) == (403, "forbidden")
    seller.get("/console/negotiation", params={"id": id}).raise_for_status()
    terms = seller.answer(id, "accept", 1).json()["drafts"][0]["terms"]
    events = seller.all_events(id)

    assert seller.read(id)["result"]["terms"] == terms == table.buyer.result(id)["terms"]
    assert {each.type for each in events} == {
        *("opened", "joined", "round", "draft", "answered", "closed")
    }
    listed = run("token", name, "--list").stdout
    assert re.search(
        r"mandate as 'vendor' \(deals: 1, attempts: 1, may_accept: true\)  expires 2", listed
    )
    log = re.sub(r'"timestamp": "[^"]*"', "", table.gateway.log)
    everything = "".join([*said, listed, issued.stderr, log])
    assert not [value for value in SECRETS["vendor"] if value in everything]
    assert not re.search(r'"playbook"|"offers"|(satisfaction|"stakes)":(?!\{\})', "".join(said))
    second = table.open(WIDE, agents=table.agents | {"vendor": name})
    assert "mandate used" in seller.join(second).text


def test_a_holder_joins_nothing_but_its_deal_party_and_counterparts(table, tmp_path):
    seller = holder(table, tmp_path)
    agents = table.agents | {"vendor": seller.name}
    owner = Caller.new(table.deployment, table.gateway, seller.name)

    for opening, cause in (
        ({"deal": DEAL | {"title": "More"}, "agents": agents}, "another deal"),
        ({"agents": {"buyer": seller.name, "vendor": table.buyer.name}}, "another party"),
        ({"agents": agents | {"buyer": table.vendor.name}}, "another counterpart"),
    ):
        id = table.open(**opening)
        for refused in seller.join(id), seller.post(path(id, "/decline")), seller.get(path(id)):
            assert (problem(refused), cause in refused.text) == ((403, "forbidden"), True)
        assert owner.read(id)["owes"] == "join"

    id = table.open(agents=agents)
    assert problem(owner.join(id)) == (422, "invalid")
    owner.join(id, PLAYBOOKS["vendor"], approval=True).raise_for_status()
    table.buyer.join(id, PLAYBOOKS["buyer"]).raise_for_status()
    owner.draft(id, 1)
    for refused in seller.answer(id, "accept", 1), seller.post(path(id, "/withdraw")):
        assert problem(refused) == (403, "forbidden")
    assert "playbook" not in seller.read(id)


async def test_a_holder_is_shown_nothing_that_is_outside_its_mandate(tmp_path):
    fields = {"deal": DEAL, "party": "vendor", "playbook": PLAYBOOKS["vendor"]}
    (file := tmp_path / "mandate.json").write_text(json.dumps(fields))
    gateway, note = InMemory(), {"po": "1"}
    owner, seller = gateway.grant("vendor"), gateway.grant("vendor", load_mandate(file))

    async def listed(session, **narrowing):
        page = await session.page(**narrowing)
        return sorted(each.id for each in page.negotiations)

    gateway.read(journal("n-deal", DEAL | {"title": "More"}, metadata=note))
    gateway.read(journal("n-party", agents={"buyer": "vendor", "vendor": "buyer"})[:1])
    gateway.read(journal("n-stranger", agents={"buyer": "bolt", "vendor": "vendor"})[:1])
    assert (await listed(seller), len(await listed(owner))) == ([], 3)
    gateway.read(journal("n-done", metadata=note)).read(journal("n-waits")[:1])

    assert await listed(seller) == await listed(seller, search="n-") == ["n-done", "n-waits"]
    assert await listed(seller, waiting=True) == ["n-waits"]
    assert await listed(seller, metadata="po=1") == ["n-done"]
    assert (await seller.page()).counts == Counts(open=1, agreed=1, no_deal=0, waiting=1)
    for is_inbox, expected in (True, ["n-waits", "n-done"]), (False, ["n-done"]):
        messages = await until_ready(gateway.feeds.of(seller._grant, "0", is_inbox=is_inbox))
        assert [each["negotiation"] for each in messages] == expected
    _, *events = await until_closed(gateway.streams.of_all(seller._grant, "vendor", "0"))
    assert {each.data["negotiation"] for each in events} == {"n-done"}
    for read in seller.detail, seller.certificate, seller.message, seller.agreement:
        with pytest.raises(Refused, match="outside the mandate: another deal"):
            await read("n-deal")


def test_a_counterpart_gets_one_attempt_and_an_end_before_all_joined_is_none(table, tmp_path):
    seller = holder(table, tmp_path, deal=WIDE, playbook=SEALED["vendor"], deals=5)
    agents = table.agents | {"vendor": seller.name}
    declined, probe, again = (table.open(WIDE, agents=agents) for _ in range(3))

    seller.join(declined).raise_for_status()
    assert problem(seller.join(probe)) == (409, "conflict")
    table.buyer.post(path(declined, "/decline")).raise_for_status()
    seller.result(declined)
    seller.join(probe).raise_for_status()
    table.buyer.join(probe, APART).raise_for_status()

    assert seller.result(probe)["reason"] == "limits"
    assert problem(seller.join(again)) == (403, "forbidden")


def test_joins_at_the_same_moment_take_no_more_places_than_there_are_deals(table, tmp_path):
    seller = holder(table, tmp_path, deals=2, attempts="any")
    ids = [table.open(agents=table.agents | {"vendor": seller.name}) for _ in range(5)]

    with ThreadPoolExecutor(len(ids)) as threads:
        statuses = [each.status_code for each in threads.map(seller.join, ids)]

    assert sorted(statuses) == [200, 200, 409, 409, 409]


def test_a_mandate_file_is_checked_whole_with_places_and_causes(tmp_path):
    (tmp_path / "book.yaml").write_text("positions:\n  price: {prefer: 84.5}\n")
    (file := tmp_path / "mandate.yaml").write_text(
        f"deal: {json.dumps(DEAL)}\nparty: vender\nplaybook: book.yaml\n"
        "counterparts: [Not a name]\ndeals: 0\n"
    )

    with pytest.raises(BadInput) as refusal:
        load_mandate(file)

    places = {(each.source.rpartition("/")[2], each.path[0]) for each in refusal.value.problems}
    assert places == {
        ("mandate.yaml:2", "party"),
        ("book.yaml:2", "playbook"),
        ("mandate.yaml:4", "counterparts"),
        ("mandate.yaml:5", "deals"),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("playbook: {positions: {price: {prefer: 84, max: 3.000}}}", "price.max: '3.000'"),
        ("playbook: [1]", "playbook: must be the playbook itself, or the path"),
        ("playbook: gone.yaml", "gone.yaml: playbook: cannot be read"),
        ("playbook: {positions: {price: 84}}\nattemps: 2", "yaml:4: attemps"),
    ],
)
def test_a_fault_in_a_mandate_is_named(text, cause, tmp_path):
    deal = DEAL | {"clauses": [{"id": "price", "min": 80, "max": 9000}]}
    (file := tmp_path / "m.yaml").write_text(f"deal: {json.dumps(deal)}\nparty: buyer\n{text}\n")

    with pytest.raises(BadInput, match=re.escape(cause)):
        load_mandate(file)


def test_a_mandate_has_one_deal_and_one_attempt_by_default_and_prints_no_playbook(tmp_path):
    mandate = {"deal": WIDE, "party": "vendor", "playbook": SEALED["vendor"], "counterparts": "*"}
    (file := tmp_path / "m.json").write_text(json.dumps(mandate))

    loaded = load_mandate(file)

    assert (loaded.caps, loaded.counterparts) == (Caps(1, 1), ["*"])
    assert "123457" not in repr(Grant("digest", "a", False, 0, None, loaded))


async def test_an_expired_token_is_unknown_and_its_stream_ends_while_idle():
    gateway = InMemory().read(journal("n"))
    clock, tokens = gateway.replica.clock, gateway.replica.tokens
    clock.now = lambda: 999
    tokens.grants[digest_of("buyer")] = Grant(digest_of("buyer"), "buyer", False, 0, 1000)
    assert (await next_event(stream := gateway.stream(None))).type == "ready"
    assert await anext(stream) == b": ping\n\n"

    clock.now = lambda: 1000

    assert [piece async for piece in stream] == []
    assert tokens.find("buyer") is None


def test_a_token_that_the_release_stored_never_expires():
    replica, digest = InMemory().replica, digest_of("old")
    stored = {"digest": digest, "agent": "acme", "opener": False, "issued_at": 1}
    replica.tokens.take(SimpleNamespace(key=digest.encode(), value=json.dumps(stored).encode()))
    replica.clock.now = lambda: 2**50

    assert replica.tokens.find("old").agent == "acme"
