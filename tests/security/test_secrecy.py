"""Values planted in playbooks are looked for wherever they must not be."""

import asyncio
import json
import logging
import subprocess
import sys
from uuid import uuid4

import pytest
from click.testing import CliRunner

import comity
from comity.cli.main import main
from tests.rig.outsider import read_topic, read_values
from tests.rig.parties import until
from tests.rig.processes import wait_until
from tests.security.deals import (
    DEAL,
    EXPECTED,
    MARKERS,
    PLAYBOOKS,
    agent,
    message_for,
    saved,
    send_as,
)
from tests.security.secured import TOPICS

LIMIT = str(PLAYBOOKS["buyer"]["positions"]["price"]["max"])
SLIPS = [
    f"price: {{prefer: {LIMIT}.5}}",
    f"price: {{prefer: {LIMIT}, max: 3}}",
    f"price: {{prefer: 3, max: {LIMIT} EUR}}",
    f"price: {{prefer: 3, firmness: {LIMIT}}}",
    f"price: {{prefer: 3, max:{LIMIT}}}",
    f"price: {{prefer: 3, max {LIMIT}}}",
    f"price: {{prefer: 3, max: *{LIMIT}}}",
    f"price: {{prefer: 3, max: [{LIMIT}}}",
    f"price:{LIMIT}: 1",
]
FAULTY_REQUIREMENTS = [
    f"prise <= {LIMIT}",
    f"price <= {LIMIT}EUR",
    f"price <= 3 {LIMIT}",
    f"price <= '{LIMIT}'",
    f"law == '{LIMIT}'",
    f"price <= {LIMIT}e99",
    {"if": f"price > {LIMIT}", "then": f"`{LIMIT}` < 3"},
    {f"if price > {LIMIT}": "price < 3"},
]
SLIPS += [
    f"price: 3\nrequire:\n  - {json.dumps(each) if isinstance(each, dict) else each}"
    for each in (*FAULTY_REQUIREMENTS, f"`price` <= {LIMIT}", f"*{LIMIT}", f"!{LIMIT} < price")
] + [f"price: 3\nrequire: price <= {LIMIT}", f"price: 3\nprice <= {LIMIT}: true"]


def found_in(text, *parties):
    return [marker for party in parties or MARKERS for marker in MARKERS[party] if marker in text]


def topic_text(secured, topic, id):
    records = [each for each in read_topic(secured.at["open"], topic) if each.key() == id.encode()]
    assert records
    return repr([(each.headers(), each.value()) for each in records])


def with_slip(folder, slip):
    path = folder / "playbook.yaml"
    path.write_text(f"positions:\n  law: Spain\n  {slip}\n")
    return path


def last_line_of(path):
    return f"{path}:{len(path.read_text().splitlines())}"


async def require_sealed(secured, services, caplog, id):
    def closed():
        events = [each for service in services.services for each in service.events("closed")]
        return id in [each["negotiation"] for each in events]

    await asyncio.to_thread(wait_until, closed, "the last log line")
    for topic in TOPICS.agreements, TOPICS.receipts:
        assert found_in(topic_text(secured, topic, id)) == []
    for party, other in ("buyer", "vendor"), ("vendor", "buyer"):
        assert found_in(topic_text(secured, TOPICS.inbox(party), id), other) == []
    assert id in caplog.text
    for text in caplog.text, *(each.log + each.get("/metrics") for each in services.services):
        assert found_in(text) == []
        assert "hush" not in text


async def negotiate(secured, id, **buyer):
    async with (
        agent(secured, "buyer", "PLAIN", **buyer),
        agent(secured, "vendor", "PLAIN"),
        comity.Client(**secured.settings("opener", "PLAIN")) as client,
    ):
        return await (await client.open(DEAL, id=id)).result(60)


@pytest.fixture(autouse=True)
def _root_logger_at_debug(caplog):
    caplog.set_level(logging.DEBUG, "comity")
    caplog.set_level(logging.DEBUG)


async def test_only_the_mediator_and_its_owner_see_a_position(secured, services, caplog):
    id = str(uuid4())

    agreement = await negotiate(secured, id, strategy=comity.concede)

    assert agreement.terms == EXPECTED.terms
    assert len(found_in(topic_text(secured, TOPICS.journal, id))) == 13
    assert LIMIT in topic_text(secured, TOPICS.inbox("buyer"), id)
    assert any(service.events("round") for service in services.services)  # a line of debug level
    await require_sealed(secured, services, caplog, id)


async def test_nobody_is_told_whose_requirement_left_no_deal(secured, services, caplog):
    id = str(uuid4())
    playbook = PLAYBOOKS["buyer"] | {"require": [f"price * 10 <= {LIMIT}"]}

    agreement = await negotiate(secured, id, playbook=playbook)

    assert (agreement.reason, agreement.by, agreement.blocked) == ("requirements", [], [])
    await require_sealed(secured, services, caplog, id)


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_strategy_that_raises_with_its_position_gives_nothing_away(
    secured, services, caplog, is_async
):
    def strategy(query):
        raise ValueError(f"cannot go past {dict(query.asks[0].position)}")

    async def async_strategy(query):
        strategy(query)

    id = str(uuid4())

    await negotiate(secured, id, strategy=async_strategy if is_async else strategy)

    assert "ValueError at test_secrecy.py" in caplog.text
    await require_sealed(secured, services, caplog, id)


async def test_an_agent_logs_where_a_playbook_is_invalid_and_none_of_its_values(
    secured, services, caplog, tmp_path
):
    paths = {}
    for slip in SLIPS:
        (folder := tmp_path / (id := str(uuid4()))).mkdir()
        paths[id] = with_slip(folder, slip)

    async with (
        agent(secured, "buyer", playbook=lambda invitation: paths.get(invitation.negotiation)),
        comity.Client(**secured.settings("opener")) as client,
    ):
        opened = await asyncio.gather(*[client.open(DEAL, id=id) for id in paths])
        places = list(map(last_line_of, paths.values()))
        await until(lambda: all(place in caplog.text for place in places), "every slip")
        paths.clear()
        agreements = [await each.result(60) for each in opened]

    assert {each.reason for each in agreements} == {"declined"}
    await require_sealed(secured, services, caplog, id)


@pytest.mark.parametrize("slip", SLIPS)
def test_the_agent_command_keeps_an_invalid_playbook_out_of_its_log(tmp_path, monkeypatch, slip):
    monkeypatch.setattr("comity.bus.settings.log_to_stderr", lambda *_, **__: None)
    deal, playbook = saved(tmp_path, "deal", DEAL), with_slip(tmp_path, slip)
    arguments = ["agent", str(deal), "--party=buyer", f"--playbook={playbook}"]

    result = CliRunner().invoke(main, arguments)

    assert result.exit_code == 2
    assert last_line_of(playbook) in result.stderr
    assert found_in(result.stderr) == []


async def test_the_coordinator_refuses_an_invalid_playbook_without_quoting_it(
    secured, services, caplog
):
    id = str(uuid4())
    async with comity.Client(**secured.settings("opener")) as client:
        negotiation = await client.open(DEAL, id=id)
        ticket = (await message_for(secured, "buyer", id, "invitation"))["ticket"]
        join = {"type": "join", "negotiation": id, "party": "buyer", "ticket": ticket}
        prices = {"prefer": f"{LIMIT}.5"}, {"prefer": LIMIT, "max": 3}, {"firmness": LIMIT}
        playbooks = [{"positions": {"price": price, "law": LIMIT}} for price in prices]
        playbooks += [PLAYBOOKS["buyer"] | {"require": [each]} for each in FAULTY_REQUIREMENTS]
        for playbook in playbooks:
            # With the wrong name on it, a refusal may go to the other party.
            await send_as(secured, "agent.buyer", join | {"agent": "vendor", "playbook": playbook})
        async with agent(secured, "buyer"), agent(secured, "vendor"):
            await negotiation.result(60)

    inboxes = "".join(topic_text(secured, TOPICS.inbox(party), id) for party in PLAYBOOKS)
    assert inboxes.count('"code":"invalid"') == len(playbooks)
    refusals = read_values(secured.at["open"], TOPICS.inbox("buyer"), id)
    letters = read_values(secured.at["open"], TOPICS.dead_letters)
    causes = [each["cause"] for each in refusals + letters if "cause" in each]
    assert any("require.0: column 1: is not a known clause" in cause for cause in causes)
    assert found_in("".join(causes)) == []
    await require_sealed(secured, services, caplog, id)


def test_a_program_that_embeds_agents_can_set_its_root_logger_to_debug(secured, services):
    """In a process of its own, as any command run in this one quiets the libraries."""
    settings = {
        role: {name: str(value) for name, value in secured.settings(role, "PLAIN").items()}
        for role in ("agent.buyer", "agent.vendor", "opener")
    }
    program = f"""
import asyncio, logging
import comity
logging.basicConfig(level=logging.DEBUG)
deal, playbooks, settings = {DEAL}, {PLAYBOOKS}, {settings}
def agent(party):
    own = dict(playbook=playbooks[party], deals="any", attempts="any")
    return comity.Agent(deal, party=party, **own, **settings["agent." + party])
async def main():
    async with agent("buyer"), agent("vendor"), comity.Client(**settings["opener"]) as client:
        print((await (await client.open(deal)).result(60)).status)
asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert done.stdout == "agreed\n", done.stderr
    assert "DEBUG:asyncio" in done.stderr
    assert "INFO:aiokafka" in done.stderr
    assert found_in(done.stderr) == []
    assert done.stderr.count("hush") == 0


def test_a_task_that_fails_unseen_is_logged_without_its_message():
    program = f"""
import asyncio
from comity.runtime.logs import log_to_stderr
async def fail():
    raise ValueError({LIMIT})
async def main():
    asyncio.create_task(fail())
    await asyncio.sleep(0)
log_to_stderr("debug", "json", libraries=True)
asyncio.run(main())
"""
    log = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr

    assert "ValueError at" in log
    assert LIMIT not in log
