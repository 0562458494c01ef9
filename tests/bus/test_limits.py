"""Negotiations that are too large, very large, chatty or slow, beside ordinary ones."""

import asyncio
import re
import secrets
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import psutil
import pytest
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

import comity
from tests.rig.deals import reference_scenario
from tests.rig.outsider import read_values, write
from tests.rig.parties import DEAL, PLAYBOOKS, in_process, until

SMALL = DEAL | {"playbooks": PLAYBOOKS}


@asynccontextmanager
async def players(deployment, count=2, **options):
    """Gives a function that opens a scenario, whose parties are then played by these agents."""
    names, playbooks = [f"player-{secrets.token_hex(4)}" for _ in range(count)], {}

    async def playbook(invitation):
        return playbooks[invitation.negotiation][invitation.party]

    async def open(scenario):
        id = secrets.token_hex(8)
        playbooks[id] = scenario["playbooks"]
        agents = dict(zip(scenario["parties"], names, strict=False))
        return await client.open(scenario, id=id, agents=agents, timeout=120)

    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(comity.Client(**deployment.connection))
        agents = [
            comity.Agent(name=name, playbook=playbook, **deployment.connection, **options)
            for name in names
        ]
        await asyncio.gather(*map(stack.enter_async_context, agents))
        yield open


async def negotiate_small(open, count):
    opened = await asyncio.gather(*[open(SMALL) for _ in range(count)])
    agreements = await asyncio.gather(*[each.result(120) for each in opened])
    assert [each.terms for each in agreements] == [in_process().terms] * count


def values(deployment, topic, id):
    return read_values(deployment.kafka, deployment.topic(topic), id)


def sizes(cause):
    return [int(size.replace(",", "")) for size in re.findall(r"\d[\d,]{5,}\d", cause)]


async def test_a_deal_whose_later_messages_would_not_fit_is_refused_with_both_sizes(table):
    options = [f"{n} {'long ' * 20}" for n in range(250)]
    deal = DEAL | {"clauses": [{"id": str(n), "options": options} for n in range(90)]}

    with pytest.raises(comity.Refused, match="a query could take") as refused:
        await table.open(deal)

    needed, limit = sizes(str(refused.value))
    assert refused.value.code == "too_large"
    assert needed > limit == 4 * 2**20


async def test_a_join_past_its_budget_is_refused_with_both_sizes(services, table):
    id, agent = (await table.open()).id, table.names["buyer"]
    [seat] = values(services, f"inbox.{agent}", id)
    budget = seat["playbook_budget_bytes"]
    signature = {"negotiation": id, "agent": agent, "party": "buyer", "ticket": seat["ticket"]}
    join = {"type": "join", "playbook": {"positions": {"price" + " " * budget: 84}}, **signature}

    config = {"message.max.bytes": 4 * 2**20}
    write(services.kafka, services.topic("proposals"), join, id, config=config)

    [refusal] = await until(lambda: values(services, f"inbox.{agent}", id)[1:], "a refusal")
    size, allowed = sizes(refusal["cause"])
    assert refusal["code"] == "too_large"
    assert size > allowed == budget
    async with table.agent("buyer"), table.agent("vendor"):
        assert (await table.client.result(id, 60)).terms == in_process().terms


async def test_a_record_that_can_never_be_written_ends_as_failed_and_blocks_nothing(
    services, table
):
    options = [f"option number {n}" for n in range(1000)]
    deal = DEAL | {"clauses": [{"id": "kind", "options": options}]}
    doomed = await table.open(deal)
    admin = AdminClient({"bootstrap.servers": services.kafka})
    limit = ConfigEntry("max.message.bytes", "10000", incremental_operation=AlterConfigOpType.SET)
    inbox = ConfigResource("topic", services.topic(f"inbox.{table.names['vendor']}"))
    inbox.add_incremental_config(limit)
    admin.incremental_alter_configs([inbox])[inbox].result(30)
    await until(
        lambda: admin.describe_configs([inbox])[inbox].result(30)[limit.name].value == limit.value,
        "the lower limit",
    )

    def playbook(invitation):
        if invitation.negotiation != doomed.id:
            return PLAYBOOKS[invitation.party]
        return {"positions": {"kind": options[-(invitation.party == "vendor")]}}

    def agent(party):
        own = {"playbook": playbook, "strategy": comity.concede}  # the queries are too large
        return comity.Agent(name=table.names[party], **own, **services.connection)

    async with agent("buyer"), agent("vendor"):
        others = await asyncio.gather(*[table.negotiate() for _ in range(20)])
        agreement = await doomed.result(60)

    assert agreement.reason == "failed"
    assert values(services, "journal", doomed.id)[-2]["command"]["cause"] == "too_large"
    assert [each.terms for each in others] == [in_process().terms] * 20


async def test_a_hundred_small_negotiations_finish_beside_a_huge_one_and_a_chatty_one(services):
    huge = reference_scenario(1, clauses=1000, text_characters=600)
    chatty = {
        "parties": DEAL["parties"],
        "clauses": [{"id": "inch", "min": 0, "max": 10**9}],
        "settings": {"max_rounds": 10_000},
        "playbooks": {
            "buyer": {"positions": {"inch": 0}},
            "vendor": {"positions": {"inch": 10**9}},
        },
    }
    enough = asyncio.Event()

    async def by_inches(query):
        if (ask := query.asks[0]).clause != "inch":
            return comity.concede(query)
        low, high = ask.offer
        return {} if enough.is_set() else {"inch": (max(low - 1, 0), min(high + 1, ask.max))}

    async with players(services, strategy=by_inches) as open:
        talking, large = await open(chatty), await open(huge)
        await negotiate_small(open, 100)
        assert values(services, "agreements", talking.id) == []
        enough.set()

        assert (await talking.result(120)).rounds > in_process().rounds
        assert (await large.result(120)).terms == comity.negotiate(huge).terms


def paused_search(resolver, other_than=None):
    """The resolver's search process, paused so that it lasts for as long as the test needs."""
    for child in psutil.Process(resolver.popen.pid).children():
        with suppress(psutil.NoSuchProcess):
            if child != other_than and "--multiprocessing-fork" in child.cmdline():
                child.suspend()
                return child
    return None


async def test_a_hard_search_stalls_nothing_and_outlives_its_process_and_its_resolver(deployment):
    hard = reference_scenario(1, parties=4, clauses=80, text_characters=0)
    hard["settings"] = {"policy": "maxmin", "max_rounds": 0}
    _, resolver = deployment.start_services(partitions=1)

    async with players(deployment, count=4) as open:
        searching = await open(hard)
        first = await until(lambda: paused_search(resolver), "a search")
        try:
            await negotiate_small(open, 5)
        finally:
            first.kill()
        second = await until(lambda: paused_search(resolver, first), "another search")
        resolver.kill()
        second.kill()
        assert values(deployment, "agreements", searching.id) == []
        resolver = deployment.start("resolver")
        agreement = await searching.result(120)

    assert agreement.terms == comity.negotiate(hard).terms
    assert len(values(deployment, "agreements", searching.id)) == 1
    assert resolver.stop() == 0
