"""How fast a backlog of agreements is delivered beside a dead endpoint, and in how much memory.

uv run python -m benchmarks.webhooks
"""

import asyncio
import json
import resource
import secrets
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from aiohttp import web

from comity.bus.connection import Bus
from comity.bus.namespace import ensure_namespace
from comity.bus.records import Outgoing, event_headers
from comity.bus.sending import send_all
from comity.bus.settings import NamespaceSettings
from comity.gateway.webhooks.endpoints import load_endpoints
from comity.gateway.webhooks.service import Webhooks
from tests.rig.brokers import any_broker
from tests.rig.receivers import endpoints_file, new_secret

CASES = (20_000, 10), (4_000, 1_000)
"""Agreements, and the terms in each."""


async def write_backlog(bus, layout, count, terms):
    value = json.dumps({"terms": {f"clause-{n}": "an-option-of-some-length" for n in range(terms)}})
    async with bus.producer() as producer:
        for first in range(0, count, 500):
            records = [
                Outgoing(
                    bus.topics.agreements,
                    number % layout.partitions,
                    b"order-%d" % number,
                    value.encode(),
                    event_headers("/benchmark", "agreement", f"{number}-agreement"),
                )
                for number in range(first, first + 500)
            ]
            await send_all(producer, records)
    return len(value)


def deliver(settings, layout, path):
    """In a process of its own, until the file is removed. Gives CPU seconds and peak MB."""

    async def run():
        webhooks = await Webhooks.enrolled(Bus(settings), layout, load_endpoints(path))
        running, began = asyncio.create_task(webhooks.run()), time.process_time()
        while path.exists():  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        running.cancel()
        await asyncio.wait([running])
        return time.process_time() - began

    settings.start_logging()
    return asyncio.run(run()), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


async def measure(kafka, folder, count, terms):
    namespace = f"hooks{secrets.token_hex(4)}"
    settings = NamespaceSettings.given(kafka=kafka, namespace=namespace, log_level="error")
    async with (bus := Bus(settings)).client() as client:
        layout = await ensure_namespace(bus, client, settings)
    size = await write_backlog(bus, layout, count, terms)
    arrivals, complete = {}, asyncio.Event()

    async def receive(request):
        await request.read()
        if request.path == "/dead":
            return web.Response(status=503)
        arrivals[request.headers["webhook-id"]] = time.monotonic()
        if len(arrivals) == count:
            complete.set()
        return web.Response(status=204)

    await (runner := web.ServerRunner(web.Server(receive))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url, shared = f"http://127.0.0.1:{runner.addresses[0][1]}", {"history": True}
    endpoints = {x: {"url": f"{url}/{x}", "secret": new_secret(), **shared} for x in ("up", "dead")}
    path = endpoints_file(folder, **endpoints)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        delivering = asyncio.wrap_future(pool.submit(deliver, settings, layout, path))
        await complete.wait()
        path.unlink()
        cpu_s, peak_mb = await delivering
    await runner.cleanup()
    rate = count / (max(arrivals.values()) - min(arrivals.values()))
    print(
        f"{count:,} agreements of {size:,} bytes: {rate:,.0f} a second, "
        f"{1000 * cpu_s / count:.2f} ms of CPU each, peak {peak_mb:.0f} MB"
    )


if __name__ == "__main__":
    with any_broker() as address, tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            asyncio.run(measure(address, Path(scratch), *case))
