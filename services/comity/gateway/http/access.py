"""From a bearer token to its caller's session."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers

from comity.errors import Refused
from comity.gateway.core.links import with_secret
from comity.gateway.core.service import Gateway
from comity.gateway.core.session import CallerSession
from comity.gateway.core.tokens import Grant
from comity_contracts.names import LINK_SECRET_HEADER

_documented = HTTPBearer(
    auto_error=False,
    description="From `comity token`, a JWT, or a link's. With a link, send a random "
    f"secret as `{LINK_SECRET_HEADER}` from the join on, to be shown the playbook.",
)


def bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def grant_of(gateway: Gateway, headers: Headers) -> Grant:
    require_ready(gateway)
    return await gateway.credentials.grant(bearer_token(headers))


def require_ready(gateway: Gateway) -> None:
    if not gateway.replica.is_ready:
        raise Refused("unavailable", "the gateway is catching up with Kafka, or cannot reach it")


async def caller_session(
    request: Request, _: Annotated[object, Depends(_documented)]
) -> CallerSession:
    gateway: Gateway = request.app.state.gateway
    grant = with_secret(
        await grant_of(gateway, request.headers), request.headers.get(LINK_SECRET_HEADER)
    )
    return CallerSession(gateway, grant, request.headers.get("traceparent"))


SignedInCaller = Annotated[CallerSession, Depends(caller_session)]


async def refuse_links(session: SignedInCaller) -> None:
    session.require_no_link("use the playground")
