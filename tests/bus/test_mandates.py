"""Mandates, with real services. `tests/mandates` has the count itself."""

import asyncio
import json
import secrets

import pytest
from aiokafka.admin import RecordsToDelete
from aiokafka.errors import TopicAuthorizationFailedError

import comity
from comity.agent.kafka import count_keeper
from comity.bus.connection import Bus
from comity.bus.reading import partitions_of
from comity.bus.settings import BusSettings
from tests.rig.parties import DEAL, PLAYBOOKS, endings, left_by, results, until


@pytest.fixture
def mandate():
    return f"slots-{secrets.token_hex(4)}"


async def delete_all_of(table, topic, partitions):
    bus = Bus(BusSettings.given(**table.services.connection))
    async with bus.admin() as admin:
        everything = RecordsToDelete(before_offset=-1)
        await admin.delete_records(dict.fromkeys(partitions_of(topic, partitions), everything))


def start_vendor(table, folder, *options):
    deal, playbook = folder / "deal.json", folder / "vendor.json"
    if not deal.exists():
        deal.write_text(json.dumps(DEAL))
        playbook.write_text(json.dumps(PLAYBOOKS["vendor"]))
    own = "--party=vendor", f"--playbook={playbook}", f"--name={table.names['vendor']}"
    return table.services.start("agent", deal, *own, "--with", table.names["buyer"], *options)


async def test_two_processes_that_are_killed_make_exactly_the_mandates_five_deals(
    table, tmp_path, mandate
):
    async def held_up(query):
        if query.negotiation not in begun:
            begun.add(query.negotiation)
            await turns.acquire()
        return comity.concede(query)

    def start():
        return start_vendor(table, tmp_path, "--deals=5", "--attempts=any", "--mandate", mandate)

    turns, begun, closings = asyncio.Semaphore(2), set(), []
    vendors = [start(), start()]
    async with table.agent("buyer", strategy=held_up, on_close=closings.append):
        negotiations = await asyncio.gather(*[table.open() for _ in range(50)])
        await until(lambda: len(closings) == 2, "two deals")
        for vendor in vendors:
            vendor.kill()
        vendors = [start(), start()]
        for _ in negotiations:
            turns.release()
        agreements = await results(negotiations)

    assert endings(agreements) == ["agreed"] * 5 + ["declined"] * 45
    assert [await asyncio.to_thread(each.popen.wait, 60) for each in vendors] == [0, 0]
    assert all("The mandate is used: 5 deals made." in each.output for each in vendors)
    assert "agreed after 5 rounds\n  price  94\n" in "".join(each.output for each in vendors)


async def test_a_deal_counts_although_its_agent_is_gone_and_another_name_has_the_mandate(
    table, mandate
):
    async with left_by(table, table.agent("vendor", mandate=mandate)) as (negotiation, go_on):
        go_on.set()
        await negotiation.result(60)

    other = table.agent("vendor", deals=1, mandate=mandate, name=f"other-{mandate}")
    await asyncio.wait_for(other.run(), 60)

    assert other.mandate_used == "1 deal made"


async def test_a_closing_that_expired_counts_as_a_deal_and_a_lost_count_stops_the_agent(
    table, mandate, monkeypatch
):
    async def denied(*_):
        raise TopicAuthorizationFailedError

    monkeypatch.setattr(count_keeper, "read_layout", denied)  # as under an agent's ACLs
    vendor = table.agent("vendor", deals=1, mandate=mandate)
    async with left_by(table, vendor) as (negotiation, go_on):
        go_on.set()
        await negotiation.result(60)

    await delete_all_of(table, table.services.topic(f"inbox.{vendor.name}"), 4)
    await asyncio.wait_for(vendor.run(), 60)
    assert vendor.mandate_used == "1 deal made"

    await delete_all_of(table, table.services.topic(f"mandate.{mandate}"), 1)
    with pytest.raises(comity.BusError, match="has lost records"):
        await asyncio.wait_for(vendor.run(), 60)
