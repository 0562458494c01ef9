"""A flood of the largest openings beside small negotiations, with 1 GB for each service.

uv run python -m benchmarks.flood [--over kafka|http] [--seconds 40]

COMITY_TEST_KAFKA names a broker to use instead of its own. It needs Linux. The status is 1 if
a service ends, a small negotiation fails, or a large opening gets an answer that it should not.
"""

import argparse
import asyncio
import json
import re
import resource
import statistics
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path

import aiohttp

import comity
from comity.bus.connection import Bus
from comity.bus.namespace import ensure_inboxes, wait_for_layout
from comity.bus.records import Outgoing, event_headers, partition_of
from comity.bus.sending import send_all
from comity.bus.settings import BusSettings
from tests.rig.brokers import any_broker
from tests.rig.callers import Caller, Table, fresh, path, start_gateway
from tests.rig.outsider import read_values
from tests.rig.parties import DEAL, PLAYBOOKS, in_process
from tests.rig.processes import deployed

CAP_BYTES = 10**9
HTTP_FLOODERS, KAFKA_PAUSE_S = 24, 0.2
PARTIES = [f"p{n}" for n in range(100)]
EXPECTED = {"accepted", "busy", "too_large"}
TERMS = in_process().terms


def largest_deals():
    """As JSON: the most options, bare or spelled out; the most text; and the most parties.

    The last has a million options. It fits in a record as it is, but not in an invitation.
    """
    bare, number = [*range(1000)], {"min": 0, "max": 9}
    spelled_out = [{"id": str(n)} for n in bare]

    def choices(count, options):
        return [{"id": f"c{n}", "ordered": False, "options": options} for n in range(count)]

    deals = (
        (2, choices(280, bare)),
        (2, choices(280, spelled_out)),
        (15, [{"id": f"c{n}", "text": "x" * 100_000, **number} for n in range(39)]),
        (100, [{"id": f"c{n}", **number} for n in range(170)]),
        (2, choices(1000, bare)),
    )
    return [
        json.dumps({"parties": PARTIES[:parties], "clauses": clauses}, separators=(",", ":"))
        for parties, clauses in deals
    ]


async def flood_over_kafka(bus, partitions, until, answers):
    async with bus.producer() as producer:
        for deal in cycle(largest_deals()):
            if time.monotonic() > until:
                return
            id = fresh("large")
            value = f'{{"type": "open", "negotiation": "{id}", "deal": {deal}}}'.encode()
            place = bus.topics.openings, partition_of(id.encode(), partitions), id.encode()
            headers = event_headers("/flood", "open", id, None)
            await send_all(producer, [Outgoing(*place, value, headers)])
            answers["unanswered"] += 1
            await asyncio.sleep(KAFKA_PAUSE_S)


async def flood_over_http(caller, until, answers):
    bodies = cycle([f'{{"deal": {deal}}}'.encode() for deal in largest_deals()])

    async def flood(session):
        while time.monotonic() < until:
            async with session.put(path(fresh("large")), data=next(bodies)) as response:
                body = await response.read()
                answers["accepted" if response.ok else json.loads(body)["code"]] += 1
            await asyncio.sleep(0.5)

    headers = {"Authorization": f"Bearer {caller.token}"}
    async with aiohttp.ClientSession(str(caller.base_url), headers=headers) as session:
        await asyncio.gather(*(flood(session) for _ in range(HTTP_FLOODERS)))


async def keep_negotiating(negotiate, until):
    """The seconds that each small negotiation took."""
    times = []
    while (started := time.monotonic()) < until:
        assert await negotiate() == TERMS
        times.append(time.monotonic() - started)
        await asyncio.sleep(0.2)
    return times


async def run(deployment, table, flooder, over, seconds):
    connection, answers = deployment.connection, Counter()
    bus = Bus(BusSettings.given(**connection))
    async with bus.client() as cluster:
        layout = await wait_for_layout(bus, cluster)
        await ensure_inboxes(bus, cluster, PARTIES, layout)

    async def over_kafka():
        return (await (await client.open(DEAL)).result(60)).terms

    async def over_http():
        return (await asyncio.to_thread(lambda: table.buyer.result(table.joined())))["terms"]

    async with (
        comity.Client(**connection) as client,
        comity.Agent(name="buyer", playbook=lambda _: PLAYBOOKS["buyer"], **connection),
        comity.Agent(name="vendor", playbook=lambda _: PLAYBOOKS["vendor"], **connection),
    ):
        await asyncio.gather(over_kafka(), over_http())
        until = time.monotonic() + seconds
        *times, _ = await asyncio.gather(
            keep_negotiating(over_kafka, until),
            keep_negotiating(over_http, until),
            flood_over_http(flooder, until, answers)
            if over == "http"
            else flood_over_kafka(bus, layout.partitions, until, answers),
        )
        for _ in range(8 * layout.partitions):  # their receipts come after those of the flood
            await over_kafka()
    if over == "kafka":
        for receipt in read_values(deployment.kafka, deployment.topic("receipts")):
            if receipt["negotiation"].startswith("large"):
                answers.update({receipt["code"] or "accepted": 1, "unanswered": -1})
    return +answers, dict(zip(("Kafka", "HTTP"), times, strict=True))


def peak_mb(process):
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def flood(kafka, folder, over, seconds):
    """Whether all went well."""
    with deployed(kafka, fresh("flood"), folder) as deployment:
        services = [*deployment.start_services(), gateway := start_gateway(deployment)]
        for each in services:
            resource.prlimit(each.popen.pid, resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        callers = Table(deployment, gateway), Caller.new(deployment, gateway, None)
        answers, times = asyncio.run(run(deployment, *callers, over, seconds))
        print(f"A flood over {over} for {seconds} s: {dict(answers)}")
        for way, each in times.items():
            figures = f"median {statistics.median(each):.2f} s, worst {max(each):.2f} s"
            print(f"  {len(each):3} small negotiations over {way}: {figures}")
        for each in services:
            assert each.popen.poll() is None, each.log
            print(f"  {each.arguments[0]} peaked at {peak_mb(each):.0f} MB", flush=True)
        return answers.keys() <= EXPECTED


def main():
    parser = argparse.ArgumentParser(
        "python -m benchmarks.flood", description=__doc__.split("\n")[0]
    )
    parser.add_argument("--over", choices=("kafka", "http"), action="append")
    parser.add_argument("--seconds", type=int, default=40)
    options = parser.parse_args()
    with any_broker() as kafka:
        for over in options.over or ("kafka", "http"):
            with tempfile.TemporaryDirectory() as folder:
                if not flood(kafka, Path(folder), over, options.seconds):
                    sys.exit(1)


if __name__ == "__main__":
    main()
