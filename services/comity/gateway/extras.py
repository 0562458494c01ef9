"""The routes of MCP and A2A. Each SDK takes a while to load, so that waits for its first caller."""

import asyncio

from fastapi import APIRouter, Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from comity.gateway.core.session import CallerSession
from comity.gateway.http.access import SignedInCaller
from comity.gateway.http.bodies import read_bytes
from comity.runtime.extras import import_with_extra

router = APIRouter(include_in_schema=False)

_loaded: dict[str, ASGIApp] = {}


@router.api_route("/mcp", methods=["GET", "POST", "DELETE"])
async def mcp(session: SignedInCaller, request: Request) -> Response:
    return await _handed_to("mcp", "seats", request, session)


@router.post("/a2a")
@router.post("/a2a/")
async def a2a(session: SignedInCaller, request: Request) -> Response:
    return await _handed_to("a2a", "handler", request, session)


@router.get("/.well-known/agent-card.json")
async def agent_card(request: Request) -> Response:
    return await _handed_to("a2a", "card", request, None)


async def _handed_to(
    extra: str, module: str, request: Request, session: CallerSession | None
) -> Response:
    """The body is read here, within the gateway's limits and with its errors."""
    body, name = await read_bytes(request), f"comity.gateway.{extra}.{module}"
    if name not in _loaded:
        _loaded[name] = (await asyncio.to_thread(import_with_extra, name, extra)).serve
    request.state.session = session
    return _Delegated(_loaded[name], body)


class _Delegated(Response):
    """Whatever another application answers to the same request."""

    def __init__(self, app: ASGIApp, request_body: bytes) -> None:
        super().__init__()
        self._app, self._unread = app, [{"type": "http.request", "body": request_body}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_again() -> Message:
            return self._unread.pop() if self._unread else await receive()

        await self._app(scope, receive_again, send)
