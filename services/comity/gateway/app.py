"""The gateway as an ASGI application."""

from functools import cache
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from msgspec.json import encode
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from comity.errors import Refused
from comity.gateway import extras
from comity.gateway.console.playground import playground_router
from comity.gateway.console.routes import console_router
from comity.gateway.console.shell import shell_router
from comity.gateway.core.service import Gateway
from comity.gateway.core.tokens import SCRAPER
from comity.gateway.http import feeds, routes
from comity.gateway.http.access import bearer_token, grant_of, refuse_links, require_ready
from comity.gateway.http.guard import Guard
from comity.gateway.http.metrics import exposition
from comity.gateway.http.openapi import complete_openapi
from comity.gateway.http.problems import answer_with_problems


def gateway_app(gateway: Gateway) -> FastAPI:
    # With no `openapi_url` there are no /docs pages, which would load scripts from elsewhere.
    app = FastAPI(
        title="comity gateway", version=version("comity"), openapi_url=None, redirect_slashes=False
    )
    app.state.gateway, settings = gateway, gateway.settings
    app.include_router(routes.router)
    app.include_router(feeds.router)
    app.include_router(shell_router(on_gateway=True))
    app.include_router(playground_router(), dependencies=[Depends(refuse_links)])
    app.include_router(console_router())
    app.include_router(extras.router)
    answer_with_problems(app)

    def identify(headers: Headers) -> str | None:
        grant = gateway.credentials.known(bearer_token(headers))
        return grant.digest if grant else None

    app.add_middleware(_EscapedPaths)
    app.add_middleware(Guard, settings.gateway_max_body_bytes, settings.gateway_rate, identify)
    document = cache(lambda: encode(complete_openapi(app)))

    @app.get("/openapi.json", include_in_schema=False)
    async def openapi() -> Response:
        return Response(document(), media_type="application/json")

    @app.get("/healthz", include_in_schema=False)
    async def health() -> Response:
        return PlainTextResponse("ok\n")

    @app.get("/readyz", include_in_schema=False)
    async def readiness() -> Response:
        require_ready(gateway)
        return PlainTextResponse("ready\n")

    @app.get("/metrics", include_in_schema=False)
    async def metrics(request: Request) -> Response:
        if (await grant_of(gateway, request.headers)).agent not in (None, SCRAPER):
            raise Refused("forbidden", "the metrics need a token from `comity token --metrics`")
        return Response(exposition(gateway), media_type=CONTENT_TYPE_LATEST)

    return app


class _EscapedPaths:
    """Keeps the `%2F` in a negotiation's id from being taken for a step of the path."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith("/v1/"):
            scope["path"] = scope["raw_path"].decode(errors="replace")
        await self._app(scope, receive, send)
