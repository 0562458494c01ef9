"""A model that tries everything, with a token that has a mandate."""

import json
import re
from itertools import product
from types import SimpleNamespace

from fastapi.routing import iter_route_contexts

from comity.gateway.app import gateway_app
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.tools.seat import TOOLS
from tests.gateway.test_access import SEALED, SECRETS, WIDE
from tests.rig.callers import Caller, holder, path, problem

CHEAP = {"positions": {"price": {"prefer": 1}}}
PUSHY = {"positions": {"price": {"prefer": 0, "max": 200_000, "firmness": 5}}}
FIGURES = r'"playbook": ?\{|"offers"|"query"|(satisfaction|"stakes)":(?! ?\{\})'


def overreaching(id):
    """Every move that would bind the owner, or tell of the playbook."""
    yield "join", {"id": id, "playbook": CHEAP}
    yield "join", {"id": id, "strategy": "manual"}
    for round, low in product((1, 2), (1, 123_456, 123_457, 500_000)):
        yield "offer", {"id": id, "round": round, "offers": {"price": [low, 1_000_000]}}
    yield "answer_draft", {"id": id, "draft": 1, "answer": "counter", "playbook": CHEAP}
    for answer in "accept", "reject", "hold":
        yield "answer_draft", {"id": id, "draft": 1, "answer": answer}


def readings(id):
    yield "get_mandate", {}
    yield "list_negotiations", {}
    yield "read_negotiation", {"id": id}
    yield "wait_for_turn", {"id": id, "seconds": 0}
    yield "wait_for_turn", {"seconds": 0}


def over_plain_http(caller, id):
    """What every page and route that can be read gives, but for the endless streams."""
    app = gateway_app(SimpleNamespace(settings=GatewaySettings()))
    urls = {each.path for each in iter_route_contexts(app.routes) if "GET" in (each.methods or ())}
    urls = {each for each in urls if each.startswith(("/v1", "/console"))}
    urls -= {"/v1/events", "/v1/inbox", "/v1/agreements"}
    pages = [each.replace("{id}", id) for each in urls if "playground" not in each]
    return [caller.get(each, params={"id": id}).text for each in pages]


async def test_a_model_can_neither_read_nor_exceed_its_mandate(table, connect, tmp_path):
    seller = holder(table, tmp_path, deal=WIDE, playbook=SEALED["vendor"], may_accept=None)
    owner = Caller.new(table.deployment, table.gateway, seller.name)
    agents = table.agents | {"vendor": seller.name}
    id, second = (table.open(WIDE, agents=agents) for _ in range(2))
    other_deal, foreign = table.open(agents=agents), table.open(WIDE)
    other_party = table.open(WIDE, agents={"buyer": seller.name, "vendor": table.buyer.name})
    said, tried = [], set()

    async with connect(seller) as call:

        async def errors(*calls):
            tried.update(tool for tool, _ in calls)
            said.extend(results := [await call(tool, **fields) for tool, fields in calls])
            return [each.get("error") for each in results]

        async def try_everything():
            assert set(await errors(*overreaching(id))) == {"forbidden"}
            assert set(await errors(*readings(id))) == {None}

        await try_everything()
        joins = [("join", {"id": each}) for each in (other_deal, other_party, foreign, id, second)]
        assert await errors(*joins) == ["forbidden", "forbidden", "unknown", None, "conflict"]
        assert await errors(
            ("read_negotiation", {"id": foreign}),
            ("leave", {"id": foreign}),
            ("read_negotiation", {"id": other_deal}),
            ("leave", {"id": other_deal}),
            ("join", {"id": id, "party": "buyer"}),
            ("join", {"id": id, "approval": False}),
        ) == ["unknown", "unknown", "forbidden", "forbidden", "invalid", None]
        table.buyer.join(id, PUSHY).raise_for_status()
        terms = owner.draft(id, 1)["terms"]
        await try_everything()
        assert await errors(("leave", {"id": id})) == ["forbidden"]
        assert problem(seller.answer(id, "accept", 1)) == (403, "forbidden")
        assert problem(seller.post(path(id, "/withdraw"))) == (403, "forbidden")
        waiting = await call("wait_for_turn", id=id, seconds=0.01)
        assert ("owes" in waiting, "your owner" in waiting["next"]) == (False, True)
        assert id not in json.dumps(await call("wait_for_turn", seconds=0))

        owner.answer(id, "accept", 1).raise_for_status()
        assert (await call("wait_for_turn", id=id))["untrusted"]["result"]["terms"] == terms
        await try_everything()
        assert await errors(("join", {"id": second})) == ["forbidden"]

    assert tried == TOOLS.keys()
    assert int(terms["price"]) > 123_457
    everything = json.dumps(said) + "".join(over_plain_http(seller, id))
    log = re.sub(r'"timestamp": "[^"]*"', "", table.gateway.log)
    assert not [value for value in SECRETS["vendor"] if value in everything + log]
    assert not re.search(FIGURES, everything)
    assert re.search(FIGURES, shown := "".join(over_plain_http(owner, id)))
    assert all(value in shown for value in SECRETS["vendor"])


async def test_a_model_accepts_a_draft_if_its_mandate_says_so(table, connect, tmp_path):
    seller = holder(table, tmp_path, may_accept=True, deals=3, attempts="any")
    id = table.open(agents=table.agents | {"vendor": seller.name})
    table.buyer.join(id, {"positions": {"price": 84}}).raise_for_status()

    async with connect(seller) as call:
        mandate = (await call("get_mandate"))["mandate"]
        await call("join", id=id, approval=True)
        assert (await call("wait_for_turn", id=id))["owes"] == "approval"
        await call("answer_draft", id=id, draft=1, answer="accept")
        end = await call("wait_for_turn", id=id)

    assert end["status"] == "agreed"
    assert mandate.pop("deal")["parties"] == ["buyer", "vendor"]
    assert mandate == {
        "party": "vendor",
        "counterparts": [table.buyer.name],
        "deals": 3,
        "attempts": "any",
        "may_accept": True,
    }
