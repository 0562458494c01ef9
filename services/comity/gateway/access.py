"""From a bearer token to its caller's desk."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers

from comity.gateway.desk import Desk
from comity.gateway.problems import Rejection
from comity.gateway.service import Gateway
from comity.gateway.tokens import Grant

_documented = HTTPBearer(auto_error=False, description="From `comity token`.")


def grant_of(gateway: Gateway, headers: Headers) -> Grant | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return gateway.replica.tokens.find(token.strip()) if scheme.lower() == "bearer" else None


def require_ready(gateway: Gateway) -> None:
    if not gateway.replica.is_ready:
        raise Rejection("unavailable", "the gateway is catching up with Kafka, or cannot reach it")


async def callers_desk(request: Request, _: Annotated[object, Depends(_documented)]) -> Desk:
    gateway: Gateway = request.app.state.gateway
    require_ready(gateway)
    if grant := grant_of(gateway, request.headers):
        return Desk(gateway, grant, request.headers.get("traceparent"))
    cause = "the token is missing, unknown or revoked; send `Authorization: Bearer TOKEN`"
    raise Rejection("unauthorized", f"{cause} with one from `comity token`")


CallersDesk = Annotated[Desk, Depends(callers_desk)]
