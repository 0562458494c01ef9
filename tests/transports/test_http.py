"""What agents, clients and commands do only through a gateway."""

import asyncio
import json
from unittest.mock import patch

import pytest
from click.testing import CliRunner

import comity
from comity.agent.limits import MAX_IN_HAND
from comity.cli.main import main
from comity.gateway.core.mandate_file import load_mandate
from comity.gateway_client.connection import Connection
from tests.rig.callers import Caller, revoke, start_gateway, with_url
from tests.rig.parties import DEAL, PLAYBOOKS, endings, in_process, results, until, with_settings


def files(folder, **contents):
    for name, content in contents.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return [folder / f"{name}.json" for name in contents]


def on_kafka(table, party, deal=DEAL, **options):
    connection = {"gateway": None, "token": None, **table.services.connection}
    return table.agent(party, deal, **connection, **options)


async def test_an_agent_rides_out_its_own_kill_and_a_gateways(http, tmp_path):
    async def held_up(query):
        if query.metadata:
            asked.add(query.negotiation)
            await go_on.wait()
        return comity.concede(query)

    async def start_vendor():
        own = "--party=vendor", "--playbook", playbook, "--with=*", "--strategy=comity:concede"
        arguments = deal_file, *own, "--deals=2", "--attempts=any", "--gateway", gateway.url
        vendor = services.start("agent", *arguments, kafka="", namespace="", token=token)
        return await asyncio.to_thread(vendor.wait_ready)

    services, token, deal = http.services, http.tokens["vendor"], with_settings(round_timeout=200)
    deal_file, playbook = files(tmp_path, deal=deal, vendor=PLAYBOOKS["vendor"])
    gateway, asked, go_on = await asyncio.to_thread(start_gateway, services), set(), asyncio.Event()
    async with on_kafka(http, "buyer", deal, strategy=held_up):
        async with on_kafka(http, "vendor", deal):
            history = await http.negotiate(deal)
        first = await start_vendor()
        missed, begun = [await http.open(deal, metadata={"held": "up"}) for _ in range(2)]
        await until(lambda: len(asked) == 2, "both to be joined")
        first.kill()
        await http.client.cancel(missed.id)
        waited = await http.open(deal, metadata={"held": "up"})
        second = await start_vendor()
        await until(lambda: waited.id in asked, "what waited to be joined")
        gateway.kill()
        go_on.set()
        again = services.start("gateway", "--port", gateway.url.rpartition(":")[2])
        await asyncio.to_thread(with_url, again)
        agreements = await results([begun, waited])

    assert await asyncio.to_thread(second.popen.wait, 60) == 0, second.log
    again.kill()
    expected = in_process(deal)
    assert [(a.terms, a.rounds) for a in agreements] == [(expected.terms, expected.rounds)] * 2
    assert [second.output.count(each.id) for each in (missed, begun, waited)] == [1, 1, 1]
    assert history.negotiation not in second.output
    assert "2 deals made" in second.output
    assert token not in first.log + second.log + second.output


async def test_more_negotiations_than_an_agent_can_hold_all_close(http, monkeypatch):
    monkeypatch.setitem(MAX_IN_HAND, "invitation", 20)
    negotiations, closings = await asyncio.gather(*[http.open() for _ in range(60)]), []

    async with on_kafka(http, "buyer"), http.agent("vendor", on_close=closings.append):
        agreements = await results(negotiations)
        await until(lambda: len(closings) == 60, "every closing")
    async with http.agent("vendor", on_close=closings.append):
        last = await http.open()
        await http.client.cancel(last.id)
        await until(lambda: len(closings) > 60, "the next closing")

    assert endings(agreements) == ["agreed"] * 60
    assert [each.negotiation for each in closings[60:]] == [last.id]


@pytest.mark.usefixtures("prompt_stop")
async def test_a_closing_is_the_one_that_kafka_has_and_a_waiting_draft_costs_no_request(http):
    async def approve(draft):
        asked.set()
        return await decided

    asked, decided, closings = asyncio.Event(), asyncio.Future(), []
    async with on_kafka(http, "buyer"), http.agent("vendor", approve=approve):
        negotiation = await http.open()
        await asked.wait()
    asked.clear()
    decided = asyncio.Future()
    async with http.agent("vendor", approve=approve, on_close=closings.append):
        await asked.wait()
        with patch.object(
            Connection, "request", autospec=True, side_effect=Connection.request
        ) as spy:
            async with on_kafka(http, "buyer"):
                await http.client.extend(negotiation.id, 60)
        decided.set_result(True)
        await until(lambda: closings, "the closing")
    async with on_kafka(http, "vendor", approve=approve, on_close=closings.append):
        await until(lambda: len(closings) == 2, "the closing in the inbox")

    assert {call.args[1] for call in spy.call_args_list} <= {"PUT", "POST"}
    assert len(spy.call_args_list) <= 2  # the extension, and perhaps the bookmark
    over_http, over_kafka = (each.model_dump(exclude={"at"}) for each in closings)
    assert over_http == over_kafka
    assert over_http["certificate"]


async def test_a_token_with_a_mandate_needs_no_playbook_and_its_count_outlasts_a_start(
    http, tmp_path
):
    own = {"party": "vendor", "playbook": PLAYBOOKS["vendor"], "counterparts": "*"}
    [file] = files(tmp_path, mandate={"deal": DEAL, "deals": 2, "may_accept": True} | own)
    await http.new_name("vendor", mandate=load_mandate(file))
    closings = []
    holder = comity.Agent(on_close=closings.append, **http.connection_of("vendor"))

    other_deal = await http.client.open(
        with_settings(max_rounds=9), agents=http.names | {"buyer": "guest:a"}
    )
    async with on_kafka(http, "buyer"):
        async with holder:
            first = await http.negotiate()
        later = [await http.open() for _ in range(3)]
        await asyncio.wait_for(holder.run(), 90)
        agreements = await results(later)

    assert endings([first, *agreements]) == ["agreed", "agreed", "declined", "declined"]
    assert {each.decline_reason for each in agreements} == {None, "mandate used"}
    await http.client.cancel(other_deal.id)
    assert (await other_deal.result(60)).reason == "cancelled"
    assert (holder.name, holder.mandate_used) == (http.names["vendor"], "2 deals made")
    assert [each.satisfaction for each in closings if each.terms] == [None, None]
    with pytest.raises(comity.BadInput, match="playbook: leave it out"):
        await http.agent("vendor").run()


async def test_a_guests_link_serves_as_an_agents_token(http):
    opened = await http.client.open(DEAL, agents=http.names | {"buyer": "guest:Ann & Co"})
    link = Caller(http.gateway, http.tokens[None]).link(opened.id, "Ann & Co")
    own = {"name": None, "token": link.token, "deals": 1, "strategy": comity.concede}

    async with http.agent("vendor"):
        await asyncio.wait_for((guest := http.agent("buyer", **own)).run(), 60)

    assert (await opened.result(60)).terms == in_process().terms
    assert (guest.name, guest.mandate_used) == ("guest:Ann & Co", "1 deal made")


async def test_what_cannot_be_done_through_a_gateway_is_refused_with_its_cause(http):
    guest = {"agents": {"buyer": "guest:a"}, "joins": {"buyer": PLAYBOOKS["buyer"]}}
    for call, cause in [
        (http.agent("vendor", mandate="slots").run(), "mandate: .*comity token NAME --mandate"),
        (http.agent("vendor", name="other").run(), "name: the token is for the agent 'agent-"),
        (http.agent("vendor", token=http.tokens[None]).run(), "token: is the operator's"),
        (comity.Agent(**http.connection_of("vendor")).run(), "playbook: is needed"),
        (http.client.open(DEAL, **guest), "joins: needs Kafka"),
        (http.open(opener="other"), "opener: through a gateway it is the token's agent"),
    ]:
        with pytest.raises(comity.BadInput, match=cause):
            await call
    async with comity.Client(**http.connection_of("vendor")) as client:
        with pytest.raises(comity.Refused, match="may not open negotiations") as refusal:
            await client.open(DEAL, agents=http.names)
    assert refusal.value.code == "forbidden"


async def test_an_agent_whose_token_is_revoked_stops_and_says_so(http):
    running = asyncio.create_task((agent := http.agent("vendor")).run())
    await asyncio.wait_for(agent.ready.wait(), 60)

    await asyncio.to_thread(revoke, http.services, http.tokens["vendor"])

    with pytest.raises(comity.BusError, match=r"refuses the token: .* revoked"):
        await asyncio.wait_for(running, 60)


async def test_the_openers_commands_work_with_a_token_from_the_environment(http, tmp_path):
    def run(*arguments):
        variables = {"COMITY_GATEWAY": http.gateway.url, "COMITY_TOKEN": http.tokens["buyer"]}
        return asyncio.to_thread(CliRunner(env=variables).invoke, main, list(map(str, arguments)))

    await http.new_name("buyer", opener=True)
    [deal], (agreed, dropped) = files(tmp_path, deal=DEAL), http.names.values()
    players = [f"--agent={party}={name}" for party, name in http.names.items()]
    with patch("comity.bus.settings.log_to_stderr"):
        async with on_kafka(http, "buyer"), on_kafka(http, "vendor"):
            ran = [await run("open", deal, "--id", agreed, "--wait", *players)]
        for arguments in [
            ("open", deal, "--id", dropped, *players),
            ("extend", dropped, "3d"),
            ("certificate", dropped),
            ("cancel", dropped),
            ("open", deal, "--id", dropped, "--wait", *players),
            ("certificate", dropped),
            ("certificate", "unknown"),
            ("certificate", agreed),
            ("watch", "--no-follow", "--json"),
        ]:
            ran.append(await run(*arguments))

    assert [each.exit_code for each in ran] == [0, 0, 0, 1, 0, 3, 3, 2, 0, 0], [
        r.output for r in ran
    ]
    assert ran[0].stdout == f"{agreed}: agreed after 5 rounds\n  price  94\n"
    assert json.loads(ran[-2].stdout)["document"]["terms"] == {"price": "94"}
    watched = {
        each["negotiation"]: each["reason"] for each in map(json.loads, ran[-1].stdout.splitlines())
    }
    assert watched == {agreed: None, dropped: "cancelled"}
