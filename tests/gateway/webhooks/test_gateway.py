import asyncio
import json
import re

import httpx
import pytest

from comity.gateway.core.tokens import SCRAPER
from tests.rig.callers import issue, start_gateway, with_url
from tests.rig.outsider import read_topic
from tests.rig.parties import table_at, until
from tests.rig.processes import deployed
from tests.rig.receivers import Receiver, endpoints_file

TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


@pytest.fixture
def deployment(kafka, namespace, tmp_path):
    with deployed(kafka, namespace, tmp_path, partitions=2) as deployment:
        yield deployment


async def test_two_gateways_deliver_every_agreement_though_one_is_killed(deployment):
    ids = {f"order-{number}" for number in range(12)}
    with Receiver(lambda _: 503) as receiver:
        url = receiver.url.replace("//", "//erp:hunter2@") + "?key=hunter2"
        path = endpoints_file(deployment.folder, erp=receiver.endpoint(url=url, first_retry=0.2))
        deployment.start_services()
        scraper = {"Authorization": f"Bearer {issue(deployment, SCRAPER)}"}
        second = deployment.start("gateway", "--port", 0, webhooks=path, log_level="debug")
        first = start_gateway(deployment, "--webhooks", path, log_level="debug")

        def shares():
            latest = [each.events("webhook ready")[-1:] for each in (first, second)]
            return [len(event["partitions"]) for events in latest for event in events]

        await until(lambda: shares() == [1, 1], "a partition for each gateway")
        async with table_at(deployment) as table, table.agent("buyer"), table.agent("vendor"):
            for id in ids:
                await table.negotiate(id=id, traceparent=TRACE)
        await until(lambda: {x.negotiation for x in receiver.requests} == ids, "first attempts")
        first.kill()
        receiver.answer = lambda _: 200
        await until(lambda: receiver.negotiations == ids, "every delivery")

    url = f"{with_url(second).url}/metrics"
    metrics = (await asyncio.to_thread(httpx.get, url, headers=scraper)).text
    assert float(re.search(r'endpoint="erp",result="accepted"} (.+)', metrics)[1]) >= len(ids)
    assert second.stop() == 0
    published = {
        dict(record.headers())["ce_id"].decode(): json.loads(record.value())
        for record in read_topic(deployment.kafka, deployment.topic("agreements"))
    }
    for request in receiver.requests:
        assert request.body["data"] == published[request.headers["webhook-id"]]
        assert (request.body["type"], request.headers["traceparent"]) == ("comity.agreement", TRACE)
        assert request.headers["Authorization"].startswith("Basic ")
    log = first.log + second.log
    assert "HTTP 503" in log
    assert "hunter2" not in log
    assert receiver.secret.removeprefix("whsec_") not in log


async def test_a_gateway_tells_an_agents_endpoint_of_its_invitation_and_its_draft(deployment):
    with Receiver() as receiver:
        deployment.start_services()
        async with table_at(deployment) as table:
            own = receiver.endpoint(events=["invitation", "draft"], agent=table.names["buyer"])
            start_gateway(deployment, "--webhooks", endpoints_file(deployment.folder, mail=own))
            async with table.agent("buyer", approve=lambda _: True), table.agent("vendor"):
                await table.negotiate(metadata={"order": "PO-1"})
        await until(lambda: len(receiver.accepted) == 2, "both waits")

    waits = {each.body["type"]: each.body["data"] for each in receiver.accepted}
    assert waits.keys() == {"comity.invitation", "comity.draft"}
    for wait in waits.values():
        assert (wait["waiting_for"], wait["metadata"]) == (["buyer"], {"order": "PO-1"})


def test_a_gateway_does_not_start_with_a_faulty_file(deployment):
    (path := deployment.folder / "hooks.yaml").write_text("endpoints:\n  erp: {secret: hunter2}\n")

    result = deployment.run("gateway", "--port", 0, "--webhooks", path)

    assert result.returncode == 2
    assert "hooks.yaml:2: endpoints.erp.url: is missing" in result.stderr
