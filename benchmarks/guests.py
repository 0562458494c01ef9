"""One gateway with very many open negotiations of guests, and many long polls.

uv run python -m benchmarks.guests [NEGOTIATIONS [POLLS]]

Each is a campaign's row, whose entries, tickets and link are written straight to their topics.
"""

import asyncio
import resource
import secrets
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
from msgspec.json import encode

import comity
from benchmarks.gateway import STREAMS_PER_TOKEN, time_requests, usage
from comity.bus.namespace import wait_for_layout
from comity.bus.records import Outgoing, event_headers, partition_of
from comity.bus.sending import send_all
from comity.gateway.core.links import link_record
from comity_engine import Chain
from tests.rig.brokers import any_broker
from tests.rig.callers import Caller, issue, on_bus, path, with_url
from tests.rig.parties import DEAL, PLAYBOOKS, with_settings
from tests.rig.processes import deployed, wait_until

IDLE_S = 10


def row_records(topics, partitions, deal, number):
    id, now = f"row-{number}", time.time_ns() // 10**6
    guests = {"buyer": "guest:Acme", "vendor": f"guest:supplier{number}@example.com"}
    chain, key = Chain(id), id.encode()
    partition = partition_of(key, partitions)
    first = chain.open(now, secrets.token_hex(16), 2, deal, guests, {"campaign": "c"}, "acme")
    opening, join = chain.opening, {"type": "join", "party": "buyer", "strategy": "built_in"}
    for line in first, chain.append(now, join | {"playbook": PLAYBOOKS["buyer"]}):
        yield Outgoing(topics.journal, partition, key, line)
    for party, guest in guests.items():
        seat = {"negotiation": id, "party": party, "agent": guest, "partition": partition}
        seat |= {"type": "invitation", "ticket": "0" * 32, "deadline": now, "timeout_ms": 0}
        headers = event_headers("/benchmark", "invitation", f"{opening}-0-{guest}")
        yield Outgoing(topics.guests, partition, key, encode(seat), headers)
    seat = {"guest": guests["vendor"], "negotiation": id, "opening": opening}
    yield link_record(topics, f"link-{number}", **seat, issued_at=now, inviter="Acme")


async def write_rows(bus, size):
    deal = comity.Deal.model_validate(with_settings(join_timeout=86_400)).as_data()
    async with bus.client() as client, bus.producer() as producer:
        partitions = (await wait_for_layout(bus, client)).partitions
        for first in range(0, size, 1000):
            numbers = range(first, min(size, first + 1000))
            rows = (row_records(bus.topics, partitions, deal, number) for number in numbers)
            await send_all(producer, [record for row in rows for record in row])


def cpu_share(gateway, seconds):
    before = usage(gateway)[0]
    time.sleep(seconds)
    return (usage(gateway)[0] - before) / seconds


async def measure_polls(gateway, tokens, polls, operator):
    async def poll(session, number):
        headers = {"Authorization": f"Bearer {tokens[number // STREAMS_PER_TOKEN]}"}
        async with session.get("/v1/negotiations?waiting=true&wait=60", headers=headers) as answer:
            return len((await answer.json())["negotiations"])

    def all_wait():
        return f"comity_gateway_streams {polls}.0" in operator.get("/metrics").text

    connector, before = aiohttp.TCPConnector(limit=0), usage(gateway)
    async with aiohttp.ClientSession(gateway.url, connector=connector) as session:
        answers = asyncio.gather(*[poll(session, number) for number in range(polls)])
        await asyncio.to_thread(wait_until, all_wait, "every poll to wait")
        share, held = await asyncio.to_thread(cpu_share, gateway, IDLE_S), usage(gateway)
        opening = {"deal": DEAL, "agents": {"vendor": "guest:Ann"}}
        await asyncio.to_thread(operator.put, path("awaited"), json=opening)
        assert await answers == [1] * polls
    print(
        f"{polls:,} long polls: {held[1] - before[1]:.0f} MB more, {share:.1%} of a core while "
        f"idle, {usage(gateway)[0] - held[0]:.2f} CPU s to answer them all"
    )


def main(size=100_000, polls=1000):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, polls + 1024), hard))
    with (
        any_broker() as kafka,
        tempfile.TemporaryDirectory() as folder,
        deployed(kafka, f"bench{secrets.token_hex(4)}", Path(folder)) as deployment,
    ):
        deployment.start_services()
        tokens = [issue(deployment, "buyer") for _ in range(0, polls, STREAMS_PER_TOKEN)]
        on_bus(deployment, lambda bus: write_rows(bus, size))
        gateway = deployment.start("gateway", "--port", 0, gateway_rate=100_000)
        wait_until(gateway.is_ready, "the gateway to catch up", 3600)
        ready = usage(with_url(gateway))[0]
        wait_until(lambda: cpu_share(gateway, 3) < 0.1, "its copies and deadlines", 3600)
        settled, memory = usage(gateway)
        print(
            f"{size:,} open: ready after {ready:.1f} CPU s, and idle after {settled:.1f}; "
            f"then {memory:.0f} MB and {cpu_share(gateway, IDLE_S):.1%} of a core"
        )
        operator, owner = (Caller.new(deployment, gateway, name) for name in (None, "acme"))
        guest, search = Caller(gateway, "link-7"), {"search": "supplier7@"}
        time_requests("first page with counts, the owner", lambda _: owner.get("/v1/negotiations"))
        time_requests("a search", lambda _: owner.get("/v1/negotiations", params=search), 10)
        time_requests("one negotiation, by its link", lambda _: guest.get(path("row-7")))
        asyncio.run(measure_polls(gateway, tokens, polls, operator))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
