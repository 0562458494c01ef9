import asyncio

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

import comity
from comity.bus.connection import Bus
from comity.bus.settings import BusSettings
from comity.client.certificate import journaled_story
from tests.consent.certificates import key_files
from tests.rig.parties import table_at
from tests.rig.processes import deployed


async def certificate_of(table, id):
    return await asyncio.to_thread(table.services.run, "certificate", id)


async def test_the_certificate_of_an_agent_with_a_key_verifies(table, tmp_path):
    _, public = key_files(tmp_path)
    async with table.agent("buyer", key=tmp_path / "buyer.key"), table.agent("vendor"):
        agreement = await table.negotiate()

    (tmp_path / "c.json").write_text((await certificate_of(table, agreement.negotiation)).stdout)
    found = comity.verify(tmp_path / "c.json", {"buyer": public["buyer"]})
    assert (found.ok, found.certificate.document["terms"]) == (True, agreement.terms)


async def test_without_a_deal_it_says_why_there_is_no_certificate(table):
    negotiation = await table.open()
    still_open = await certificate_of(table, negotiation.id)
    await table.client.cancel(negotiation.id)
    await negotiation.result(60)
    cancelled = await certificate_of(table, negotiation.id)
    unknown = await certificate_of(table, "never-opened")

    for result, status, cause in [
        (still_open, 1, "is still open"),
        (cancelled, 3, "ended with no deal"),
        (unknown, 2, "has no negotiation 'never-opened'"),
    ]:
        assert (result.returncode, result.stdout) == (status, "")
        assert cause in result.stderr


async def test_an_erased_negotiation_is_told_from_an_unknown_one(kafka, namespace, tmp_path):
    with deployed(kafka, namespace, tmp_path, partitions=1) as services:
        services.start("coordinator")
        bus = Bus(BusSettings.given(**services.connection))
        async with table_at(services) as table, bus.admin() as admin:
            await table.open(id="n")
            await table.client.extend("n", 60)
            for offset, cause in (1, "has erased the start of 'n'"), (-1, "or has erased it since"):
                journal = TopicPartition(bus.topics.journal, 0)
                await admin.delete_records({journal: RecordsToDelete(before_offset=offset)})
                with pytest.raises(comity.ComityError, match=cause):
                    await journaled_story(bus, "n")
