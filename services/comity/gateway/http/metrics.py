"""A gateway's metrics. Labels are fixed words, never callers' text."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Gauge,
    ProcessCollector,
    generate_latest,
)

from comity.gateway.core.service import Gateway
from comity.gateway.http.guard import RESPONSES
from comity.gateway.webhooks.sender import DELIVERIES
from comity.runtime.network import listen


def exposition(gateway: Gateway) -> bytes:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    streams = Gauge("comity_gateway_streams", "Open event streams", registry=registry)
    streams.set(gateway.streams.open_count)
    for counter in RESPONSES, DELIVERIES:
        registry.register(counter)
    return generate_latest(registry)


@asynccontextmanager
async def serving_metrics(gateway: Gateway) -> AsyncIterator[None]:
    """On a port of their own, so that a scraper needs no token that also opens every playbook."""

    async def metrics(request: web.Request) -> web.Response:
        return web.Response(body=exposition(gateway), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app, settings = web.Application(), gateway.settings
    app.router.add_get("/metrics", metrics)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        if port := settings.gateway_metrics_port:
            listener = listen(settings.gateway_host, port, "COMITY_GATEWAY_METRICS_PORT")
            await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()
