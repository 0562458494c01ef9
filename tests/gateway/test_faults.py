import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

import httpx
import pytest

import comity
from comity.local.broker import LocalBroker
from tests.rig.brokers import SMALL_JVM
from tests.rig.callers import Caller, Table, fresh, issue, path, problem, start_gateway
from tests.rig.outsider import read_values
from tests.rig.parties import PLAYBOOKS, in_process, with_settings
from tests.rig.processes import deployed, wait_until


def test_a_killed_gateway_loses_no_acknowledged_write_and_its_streams_resume(
    kafka, namespace, tmp_path
):
    with deployed(kafka, namespace, tmp_path) as deployment:
        coordinator, _ = deployment.start_services()
        doomed = start_gateway(deployment)
        table, ids = Table(deployment, doomed), [fresh("order") for _ in range(24)]
        acknowledged, enough = set(), threading.Event()

        def write(id, operator, buyer, vendor):
            operator.put(path(id), json=table.opening()).raise_for_status()
            acknowledged.add((id, "open", None))
            for party, caller in ("buyer", buyer), ("vendor", vendor):
                caller.join(id, PLAYBOOKS[party]).raise_for_status()
                acknowledged.add((id, "join", party))
            if len(acknowledged) >= len(ids):
                enough.set()

        def write_until_cut_off(id):
            with suppress(httpx.TransportError):
                write(id, table.operator, table.buyer, table.vendor)

        # One party joins this one here, and the other on a later gateway.
        orphan = table.open()
        table.buyer.join(orphan, PLAYBOOKS["buyer"]).raise_for_status()
        with table.buyer.following(last_id="0") as events, ThreadPoolExecutor(4) as writers:
            writes = writers.map(write_until_cut_off, ids)
            assert enough.wait(60)
            received = list(islice(events, 20))
            doomed.kill()
            with suppress(httpx.TransportError):
                for event in events:
                    received.append(event)
            list(writes)

        journal = read_values(kafka, deployment.topic("journal"))
        kept = {
            (e["negotiation"], e["command"]["type"], e["command"].get("party")) for e in journal
        }
        assert len(ids) <= len(acknowledged) < 3 * len(ids)
        assert acknowledged <= kept

        gateways = [start_gateway(deployment, gateway_write_timeout=s) for s in (30, 1)]
        callers = [each.at(gateways[0]) for each in (table.operator, table.buyer, table.vendor)]
        for id in ids:
            write(id, *callers)
        callers[2].join(orphan, PLAYBOOKS["vendor"]).raise_for_status()
        one, other = callers[1], table.buyer.at(gateways[1])
        for id in orphan, *ids:
            assert one.result(id)["terms"] == {"price": "94"}
            assert other.all_events(id) == one.all_events(id)
        with other.following(last_id=received[-1].id) as events:
            received += islice(events, 1, 2 + 10 * (1 + len(ids)) - len(received))

        for id in orphan, *ids:
            told = [each.data for each in received if each.data.get("negotiation") == id]
            assert told == [each.data for each in one.all_events(id)]
        assert one.get("/v1/negotiations").json() == other.get("/v1/negotiations").json()
        assert len(read_values(kafka, deployment.topic("agreements"))) == 1 + len(ids)

        coordinator.popen.send_signal(signal.SIGSTOP)
        unanswered = table.operator.at(gateways[1]).put(path("late"), json=table.opening())
        coordinator.popen.send_signal(signal.SIGCONT)
        assert problem(unanswered) == (504, "timeout")
        assert callers[0].put(path("late"), json=table.opening()).is_success

        def streams():
            return table.operator.at(gateways[0]).get("/metrics").text

        with one.following() as events, ThreadPoolExecutor(1) as thread:
            next(events)
            poll = thread.submit(one.get, "/v1/negotiations?search=nothing&wait=60")
            wait_until(lambda: "streams 2.0" in streams(), "the poll to wait")
            assert gateways[0].stop() == 0
        assert poll.result().json()["negotiations"] == []


@pytest.mark.broker
def test_a_gateway_that_is_cut_off_from_kafka_stops_trusting_its_tokens(tmp_path):
    broker = LocalBroker(java_options=SMALL_JVM)
    with broker, deployed(broker.address, "comity", tmp_path) as deployment:
        deployment.run("topics")
        caller = Caller.new(deployment, start_gateway(deployment), "buyer")

        with caller.following() as events:
            broker.kill()
            assert [each.type for each in events] == ["ready"]

        assert problem(caller.get("/v1/me")) == problem(caller.get("/readyz"))
        assert problem(caller.get("/v1/me")) == (503, "unavailable")
        assert caller.get("/healthz").is_success


def test_a_gateway_that_is_down_for_all_of_the_rounds_changes_no_term(kafka, namespace, tmp_path):
    deal = with_settings(round_timeout=0.001)
    with deployed(kafka, namespace, tmp_path) as deployment:
        deployment.start_services()
        table = Table(deployment, gateway := start_gateway(deployment))
        issue(deployment, "vendor")
        id = table.open(deal, agents={"buyer": table.buyer.name})
        manual = table.open(deal, agents={"buyer": table.buyer.name})
        table.buyer.join(manual, PLAYBOOKS["buyer"], strategy="manual").raise_for_status()
        table.buyer.join(id, PLAYBOOKS["buyer"]).raise_for_status()
        invited = table.open()
        gateway.kill()

        async def vendor_joins():
            options = {"playbook": PLAYBOOKS["vendor"], "counterparts": "*", "deals": "any"}
            async with (
                comity.Agent(deal, party="vendor", **options, **deployment.connection),
                comity.Client(**deployment.connection) as client,
            ):
                return await client.result(id, 60)

        agreement, expected = asyncio.run(vendor_joins()), in_process()

        assert (agreement.terms, agreement.rounds) == (expected.terms, expected.rounds)
        commands = read_values(kafka, deployment.topic("proposals"))
        held = {each["party"] for each in commands if each.get("negotiation") == invited}
        assert held == {"buyer", "vendor"}

        buyer = table.buyer.at(start_gateway(deployment))
        assert buyer.read(manual)["owes"] == "proposal"
        buyer.join(manual, PLAYBOOKS["buyer"]).raise_for_status()
        assert buyer.result(id)["terms"] == buyer.result(manual)["terms"] == expected.terms
