"""Running one gateway until it is told to stop."""

import asyncio
import resource
from contextlib import suppress

from comity.gateway.app import gateway_app
from comity.gateway.core.service import Gateway, run_connected
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.http.serving import serve
from comity.runtime.logs import get_logger
from comity.runtime.network import address
from comity.runtime.tasks import first_to_finish

log = get_logger("comity.gateway")

_SPARE_FILES = 4096


async def run_gateway(settings: GatewaySettings, stop: asyncio.Event) -> None:
    _allow_open_files(settings.gateway_max_streams + _SPARE_FILES)

    async def serve_http(gateway: Gateway) -> None:
        log.info("started", service="gateway", metrics=address(*listener.getsockname()[:2]))
        await serve(gateway_app(gateway), listener, gateway.streams.end_polls)

    with settings.listen() as listener:
        # Links must name the port that 0 turned into.
        settings = settings.model_copy(update={"gateway_port": listener.getsockname()[1]})
        await first_to_finish(run_connected(settings, serve_http), stop.wait())


def _allow_open_files(count: int) -> None:
    """The usual limit of 1,024 is below the number of streams."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        with suppress(ValueError, OSError):
            most = count if hard == resource.RLIM_INFINITY else min(count, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
