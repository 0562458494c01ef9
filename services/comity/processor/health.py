"""Health, readiness and metrics over HTTP."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from comity.runtime.network import listen


@asynccontextmanager
async def serve_health(
    host: str, port: int, registry: CollectorRegistry, troubles: Callable[[], list[str]]
) -> AsyncIterator[int]:
    """Gives the port. It answers from the service's own event loop, so a stuck one shows."""

    async def health(request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(request: web.Request) -> web.Response:
        if found := troubles():
            return web.Response(text="\n".join(["not ready", *found, ""]), status=503)
        return web.Response(text="ready\n")

    async def metrics(request: web.Request) -> web.Response:
        return web.Response(
            body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST}
        )

    app = web.Application()
    app.add_routes(
        [web.get("/healthz", health), web.get("/readyz", readiness), web.get("/metrics", metrics)]
    )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listen(host, port, "--metrics-port")).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
