"""Running one gateway until it is told to stop."""

import asyncio
import resource
from contextlib import suppress

from comity.gateway.app import gateway_app
from comity.gateway.core.service import connected
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.http.serving import serve
from comity.runtime.logs import get_logger
from comity.runtime.network import address
from comity.runtime.tasks import first_to_finish

log = get_logger("comity.gateway")

_SPARE_FILES = 4096


async def run_gateway(settings: GatewaySettings, stop: asyncio.Event) -> None:
    _allow_open_files(settings.gateway_max_streams + _SPARE_FILES)
    await first_to_finish(_serve(settings), stop.wait())


async def _serve(settings: GatewaySettings) -> None:
    with settings.listen() as listener:
        async with connected(settings) as gateway:
            app = gateway_app(gateway)
            log.info("started", service="gateway", metrics=address(*listener.getsockname()[:2]))
            await first_to_finish(serve(app, listener), gateway.run())


def _allow_open_files(count: int) -> None:
    """The usual limit of 1,024 is below the number of streams."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        with suppress(ValueError, OSError):
            most = count if hard == resource.RLIM_INFINITY else min(count, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
