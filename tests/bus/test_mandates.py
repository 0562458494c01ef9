"""Mandates, with real services. `tests/mandates` has the count itself."""

import asyncio
import json
import secrets
from contextlib import asynccontextmanager

import pytest
from aiokafka.admin import RecordsToDelete
from aiokafka.errors import TopicAuthorizationFailedError

import comity
from comity.agent import counting
from comity.bus.connection import Bus
from comity.bus.reading import partitions_of
from comity.bus.settings import BusSettings
from tests.rig.parties import DEAL, PLAYBOOKS, until

DEFAULTS = {"deals": None, "attempts": None}


@pytest.fixture
def mandate():
    return f"slots-{secrets.token_hex(4)}"


def endings(agreements):
    return sorted(each.reason or each.status for each in agreements)


async def results(negotiations):
    return await asyncio.gather(*[each.result(90) for each in negotiations])


@asynccontextmanager
async def left_by(table, vendor):
    """The vendor joins and stops. The negotiation goes on once the event that this gives is set."""
    asked, go_on = asyncio.Event(), asyncio.Event()

    async def held_up(query):
        asked.set()
        await go_on.wait()
        return comity.concede(query)

    async with table.agent("buyer", strategy=held_up):
        async with vendor:
            negotiation = await table.open()
            await asyncio.wait_for(asked.wait(), 60)
        yield negotiation, go_on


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


async def test_by_default_an_agent_declines_a_second_probe(table):
    def peek_and_leave(query):
        raise comity.Withdraw

    async with table.agent("buyer", strategy=peek_and_leave), table.agent("vendor", **DEFAULTS):
        first, second = await table.negotiate(), await table.negotiate()

    assert (first.reason, first.by) == ("withdrawn", ["buyer"])
    assert (second.by, second.decline_reason) == (["vendor"], "mandate used")


async def test_by_default_an_agent_sells_once_among_ten_openings_and_returns(table):
    negotiations, closings = [await table.open() for _ in range(10)], []
    vendor = table.agent("vendor", on_close=closings.append, **DEFAULTS)

    async with table.agent("buyer"):
        await asyncio.wait_for(vendor.run(), 90)

    assert endings(await results(negotiations)) == ["agreed"] + ["declined"] * 9
    assert "agreed" in endings(closings)
    assert vendor.mandate_used == "1 deal made"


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


async def test_a_restart_with_no_named_mandate_counts_only_what_was_left_open(table):
    vendor = table.agent("vendor", **DEFAULTS)
    async with left_by(table, vendor) as (first, go_on):
        second = await table.open()
        async with vendor:
            go_on.set()
            agreements = await results([first, second])
        async with vendor:
            agreements.append(await table.negotiate())

    assert [each.reason for each in agreements] == [None, "declined", None]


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

    monkeypatch.setattr(counting, "read_layout", denied)  # as under an agent's ACLs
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
