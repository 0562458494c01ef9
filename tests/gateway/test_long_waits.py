"""Waits that outlast every topic's retention, and a restart of everything."""

import asyncio

import comity
from tests.faults.admin import Admin
from tests.rig.callers import Caller, Table, holder, problem, with_url
from tests.rig.parties import DEAL, PLAYBOOKS, with_settings
from tests.rig.processes import deployed

PATIENT = with_settings(join_timeout=90 * 86_400, approval_timeout=90 * 86_400)
EXPIRING = "openings", "receipts", "proposals", "resolutions", "handbacks", "journal"


def start_everything(deployment):
    gateway = deployment.start("gateway", "--port", 0)
    return [gateway, *deployment.start_services()], with_url(gateway)


async def open_over_kafka(deployment, id, agents):
    async with comity.Client(**deployment.connection) as client:
        await client.open(PATIENT, id=id, agents=agents)


def test_an_invitation_a_draft_and_a_mandates_count_outlast_retention_and_a_restart(
    kafka, namespace, tmp_path
):
    with deployed(kafka, namespace, tmp_path, partitions=1) as deployment:
        processes, gateway = start_everything(deployment)
        table = Table(deployment, gateway)
        seller = holder(table, tmp_path, deals=2, attempts="any")
        with_seller = table.agents | {"vendor": seller.name}
        sold, *offered = (table.open(DEAL, agents=with_seller) for _ in range(3))
        seller.join(sold).raise_for_status()
        table.buyer.join(sold, PLAYBOOKS["buyer"]).raise_for_status()
        seller.result(sold)
        drafted = table.drafted(PATIENT)
        table.buyer.answer(drafted, "accept", 1).raise_for_status()
        # It has no token yet, so no gateway keeps its ticket.
        asyncio.run(open_over_kafka(deployment, "invited", table.agents | {"vendor": "late"}))
        table.buyer.join("invited", PLAYBOOKS["buyer"]).raise_for_status()
        guests = table.open(PATIENT, agents={"buyer": "guest:Bo", "vendor": "guest:Åsa"})
        bo, asa = (table.operator.link(guests, name).with_secret() for name in ("Bo", "Åsa"))
        bo.join(guests, PLAYBOOKS["buyer"], strategy="manual").raise_for_status()
        assert [each.stop() for each in processes] == [0, 0, 0]

        inboxes = [f"inbox.{name}" for name in (*table.agents.values(), seller.name, "late")]
        for topic in *EXPIRING, *inboxes, "inbox._guests":
            Admin(kafka).delete_records(deployment.topic(topic))
        _, gateway = start_everything(deployment)
        buyer, vendor, seller = (each.at(gateway) for each in (table.buyer, table.vendor, seller))
        late = Caller.new(deployment, gateway, "late")

        assert buyer.answer(drafted, "accept", 1).is_success
        assert problem(buyer.answer(drafted, "reject", 1)) == (409, "conflict")
        vendor.answer(drafted, "accept", 1).raise_for_status()
        late.join("invited", PLAYBOOKS["vendor"], approval=True).raise_for_status()
        late.answer("invited", "accept", late.draft("invited", 1)["number"]).raise_for_status()
        for id in drafted, "invited":
            assert buyer.result(id)["terms"] == {"price": "94"}
            assert buyer.read(id, "/certificate")["consent"]["vendor"]["how"] == "accepted"
        assert bo.at(gateway).join(guests, PLAYBOOKS["buyer"]).json()["strategy"] == "built_in"
        asa.at(gateway).join(guests, PLAYBOOKS["vendor"]).raise_for_status()
        assert asa.at(gateway).result(guests)["terms"] == {"price": "94"}
        assert [seller.join(id).status_code for id in offered] == [200, 409]
