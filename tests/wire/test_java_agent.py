import json
from pathlib import Path

import pytest

import comity
from tests.rig.java_agent import java_vendor
from tests.rig.outsider import read_topic
from tests.rig.parties import until
from tests.wire.traffic import trace_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "java-agent"
DEAL = json.loads((EXAMPLE / "deal.json").read_bytes())


@pytest.fixture(scope="module")
def closings(services, tmp_path_factory):
    with java_vendor(EXAMPLE, services, tmp_path_factory.mktemp("java")) as closings:
        yield closings


def buyer(services, deal=DEAL, **options):
    own = {"playbook": EXAMPLE / "buyer.json", "deals": "any", "attempts": "any"}
    return comity.Agent(deal, party="buyer", **own | services.connection | options)


async def test_the_java_agent_gets_the_deal_that_a_python_agent_would(services, closings):
    playbooks = {x: json.loads((EXAMPLE / f"{x}.json").read_bytes()) for x in DEAL["parties"]}
    expected = comity.negotiate(DEAL | {"playbooks": playbooks})
    id, trace = "Bestellung/Zürich-17", trace_of("java")

    async with comity.Client(**services.connection) as client, buyer(services):
        await client.open(DEAL, id=id, traceparent=trace)
        closing = await until(lambda: closings().get(id), "the Java agent's closing")
        agreement = await client.result(id)

    assert (agreement.status, agreement.rounds) == ("agreed", expected.rounds)
    assert closing["terms"] == agreement.terms == expected.terms
    assert closing["satisfaction"] == expected.satisfaction["vendor"]
    commands = [
        dict(x.headers() or ()) for x in read_topic(services.kafka, services.topic("proposals"))
    ]
    from_java = [x for x in commands if x.get("ce_source", b"").endswith(b"/agent/vendor")]
    traced = {x["ce_type"] for x in from_java if x.get("traceparent") == trace.encode()}
    assert traced == {b"comity.join", b"comity.propose"}


@pytest.mark.parametrize(
    ("deal", "name"), [(DEAL | {"settings": {"policy": "maxmin"}}, "buyer"), (DEAL, "stranger")]
)
async def test_the_java_agent_declines_other_deals_and_other_agents(services, closings, deal, name):
    async with comity.Client(**services.connection) as client:
        agreement = await (await client.open(deal, agents={"buyer": name})).result(60)

    assert (agreement.reason, agreement.by) == ("declined", ["vendor"])
