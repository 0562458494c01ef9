"""From a bearer token to its caller's session."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers

from comity.errors import Refused
from comity.gateway.core.service import Gateway
from comity.gateway.core.session import CallerSession
from comity.gateway.core.tokens import Grant

_documented = HTTPBearer(auto_error=False, description="From `comity token`.")


def grant_of(gateway: Gateway, headers: Headers) -> Grant | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return gateway.replica.tokens.find(token.strip()) if scheme.lower() == "bearer" else None


def require_ready(gateway: Gateway) -> None:
    if not gateway.replica.is_ready:
        raise Refused("unavailable", "the gateway is catching up with Kafka, or cannot reach it")


async def caller_session(
    request: Request, _: Annotated[object, Depends(_documented)]
) -> CallerSession:
    gateway: Gateway = request.app.state.gateway
    require_ready(gateway)
    if grant := grant_of(gateway, request.headers):
        return CallerSession(gateway, grant, request.headers.get("traceparent"))
    cause = "the token is missing, unknown, expired or revoked; send `Authorization: Bearer TOKEN`"
    raise Refused("unauthorized", f"{cause} with one from `comity token`")


SignedInCaller = Annotated[CallerSession, Depends(caller_session)]


async def refuse_links(session: SignedInCaller) -> None:
    session.require_no_link("use the playground")
