"""One gateway with a long history and many open streams, on a broker of its own.

uv run python -m benchmarks.gateway [NEGOTIATIONS [STREAMS]]

The history is the price deal of the worked example, 9 entries each, written straight to the
journal. COMITY_TEST_KAFKA names a broker to use instead. Memory and CPU time are read from /proc.
"""

import asyncio
import os
import resource
import secrets
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

import aiohttp

import comity
from comity.bus.namespace import wait_for_layout
from comity.bus.records import Outgoing, partition_of
from comity.bus.sending import send_all
from comity.embedded import play
from tests.rig.brokers import any_broker
from tests.rig.callers import Caller, issue, on_bus, path, with_url
from tests.rig.parties import DEAL, PLAYBOOKS
from tests.rig.processes import deployed, wait_until

REQUESTS = 200
NEGOTIATIONS_WATCHED = 10
STREAMS_PER_TOKEN = 100
VENDORS = 100


async def write_history(bus, size):
    scenario = comity.load(DEAL | {"playbooks": PLAYBOOKS})
    async with bus.client() as client, bus.producer() as producer:
        partitions = (await wait_for_layout(bus, client)).partitions
        for first in range(0, size, 1000):
            records = []
            for number in range(first, min(size, first + 1000)):
                story = play(scenario, id=f"order-{number}")
                story.agents = {"buyer": "buyer", "vendor": f"vendor-{number % VENDORS}"}
                story.metadata, key = {"po": str(number)}, story.id.encode()
                place = bus.topics.journal, partition_of(key, partitions), key
                records += [Outgoing(*place, line) for line in story.journal(secrets.token_hex(16))]
            await send_all(producer, records)


def usage(process):
    """CPU seconds so far, and resident MB."""
    fields = Path(f"/proc/{process.popen.pid}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[21]) * resource.getpagesize() / 1e6


def show(name, seconds):
    median, p99 = statistics.median(seconds), statistics.quantiles(seconds, n=100)[-1]
    print(f"{name:52} median {1000 * median:7.1f} ms   p99 {1000 * p99:7.1f} ms", flush=True)


def time_requests(name, request, times=REQUESTS):
    seconds = []
    for number in range(times):
        started = time.perf_counter()
        request(number).raise_for_status()
        seconds.append(time.perf_counter() - started)
    show(name, seconds)


def measure_reads(operator, buyer, vendor, size):
    def page(caller, **filters):
        return lambda _: caller.get("/v1/negotiations", params=filters)

    listed, filters, started = 0, {"limit": 200}, time.perf_counter()
    while True:
        answer = page(operator, **filters)(0).json()
        listed += len(answer["negotiations"])
        if "next" not in answer:
            break
        filters["after"] = answer["next"]
    assert listed == size, listed
    print(f"listed all {listed:,}, 200 a page, in {time.perf_counter() - started:.1f} s")
    time_requests("first page of 50, operator", page(operator))
    time_requests("a page of 50 at the far end", page(operator, **filters | {"limit": 50}))
    time_requests("first page, a party in all of them", page(buyer))
    time_requests(f"first page, a party in 1 of {VENDORS}", page(vendor))
    time_requests("by a status that none has", page(buyer, status="no_deal"))
    time_requests("by metadata", page(buyer, metadata="po=7"))
    time_requests("one negotiation", lambda n: buyer.get(path(f"order-{n * size // REQUESTS}")))
    time_requests("its view", lambda n: buyer.get(path(f"order-{n * size // REQUESTS}", "/view")))


def measure_writes(operator, buyer, vendor):
    opening, times = {"deal": DEAL, "agents": {"vendor": vendor.name}}, REQUESTS // 4
    time_requests("open", lambda n: operator.put(path(f"new-{n}"), json=opening), times)
    time_requests("join", lambda n: buyer.join(f"new-{n}", PLAYBOOKS["buyer"]), times)

    def to_the_end(number):
        vendor.join(f"new-{number}", PLAYBOOKS["vendor"])
        return vendor.get(path(f"new-{number}", "/events"))

    time_requests("from the last join, through 5 rounds, to the close", to_the_end, times)


async def measure_streams(gateway, tokens, streams, negotiate):
    """The worst case: every stream is the buyer's, so each event goes to all of them."""
    heard = [[] for _ in range(streams)]
    delays = []

    async def follow(response, events):
        async for line in response.content:
            if line.startswith(b"event: "):
                events.append((line[7:-1], time.perf_counter()))

    async def until_all_have(length):
        async with asyncio.timeout(120):
            while any(len(events) < length for events in heard):  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    connector, patient = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout()
    async with AsyncExitStack() as stack:
        session = await stack.enter_async_context(
            aiohttp.ClientSession(gateway.url, connector=connector, timeout=patient)
        )
        before, readers = usage(gateway), []
        for number, events in enumerate(heard):
            headers = {"Authorization": f"Bearer {tokens[number // STREAMS_PER_TOKEN]}"}
            response = await stack.enter_async_context(session.get("/v1/events", headers=headers))
            response.raise_for_status()
            readers.append(asyncio.create_task(follow(response, events)))
        await until_all_have(1)
        held = usage(gateway)
        await asyncio.sleep(5)
        idle = usage(gateway)
        for number in range(NEGOTIATIONS_WATCHED):
            started = time.perf_counter()
            await asyncio.to_thread(negotiate, f"watched-{number}")
            await until_all_have(1 + 10 * (number + 1))
            delays += [events[1 + 10 * number][1] - started for events in heard]
        busy = usage(gateway)
        for reader in readers:
            reader.cancel()
    assert len({tuple(type for type, _ in events) for events in heard}) == 1
    delivered = sum(len(events) - 1 for events in heard)
    print(
        f"{streams:,} streams: {held[1] - before[1]:.0f} MB more, "
        f"{100 * (idle[0] - held[0]) / 5:.1f}% of a core while idle; {delivered:,} events, "
        f"none missing, {delivered / (busy[0] - idle[0]):,.0f} a CPU second"
    )
    show("from sending an opening to a stream having it", delays)


def main(size=100_000, streams=1000):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, streams + 1024), hard))
    with (
        any_broker() as kafka,
        tempfile.TemporaryDirectory() as folder,
        deployed(kafka, f"bench{secrets.token_hex(4)}", Path(folder)) as deployment,
    ):
        deployment.start_services()
        on_bus(deployment, lambda bus: write_history(bus, size))
        tokens = [issue(deployment, "buyer") for _ in range(0, streams, STREAMS_PER_TOKEN)]
        started = time.perf_counter()
        gateway = deployment.start("gateway", "--port", 0, gateway_rate=100_000)
        wait_until(gateway.is_ready, "the gateway to catch up", 3600)
        seconds, (cpu, memory) = time.perf_counter() - started, usage(with_url(gateway))
        print(
            f"ready with {size:,} negotiations in {seconds:.1f} s: {cpu:.1f} CPU s, {memory:.0f} MB"
        )
        operator, buyer, vendor = (
            Caller.new(deployment, gateway, name) for name in (None, "buyer", "vendor-0")
        )
        measure_reads(operator, buyer, vendor, size)
        measure_writes(operator, buyer, vendor)

        def negotiate(id):
            operator.put(path(id), json={"deal": DEAL, "agents": {"vendor": vendor.name}})
            buyer.join(id, PLAYBOOKS["buyer"]).raise_for_status()
            vendor.join(id, PLAYBOOKS["vendor"]).raise_for_status()

        asyncio.run(measure_streams(gateway, tokens, streams, negotiate))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
