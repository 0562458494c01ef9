"""The playground as a server of its own, for the machine that it runs on."""

import asyncio
import socket

from fastapi import FastAPI
from starlette.middleware.trustedhost import TrustedHostMiddleware

from comity.gateway.console.playground import playground_router
from comity.gateway.console.shell import shell_router
from comity.gateway.http.guard import Guard
from comity.gateway.http.problems import answer_with_problems
from comity.gateway.http.serving import serve
from comity.runtime.tasks import first_to_finish

_MAX_BODY_BYTES = 64 * 2**10
_REQUESTS_A_SECOND = 200


def playground_app() -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.include_router(shell_router(on_gateway=False))
    app.include_router(playground_router())
    answer_with_problems(app)
    # There is no token here, so a site whose name is pointed at loopback must get nothing.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    app.add_middleware(Guard, _MAX_BODY_BYTES, _REQUESTS_A_SECOND)
    return app


async def run_playground(listener: socket.socket, stop: asyncio.Event) -> None:
    await first_to_finish(serve(playground_app(), listener), stop.wait())
