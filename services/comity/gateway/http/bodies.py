"""Request bodies, read as files are: numbers stay exact, and a repeated key is refused."""

import asyncio

from fastapi import Request
from starlette.requests import ClientDisconnect

from comity.errors import BadInput, Refused
from comity.files.json_reader import NotJson, read_json
from comity.runtime.tasks import aside_if_large
from comity_contracts.model import M, validate

_PATIENCE_S = 30


async def read_bytes(request: Request) -> bytes:
    try:
        async with asyncio.timeout(_PATIENCE_S):
            return await request.body()
    except (TimeoutError, ClientDisconnect):
        raise Refused("slow_body", f"the body did not arrive within {_PATIENCE_S} s") from None


async def read_body(request: Request, model: type[M], *, optional: bool = False) -> M:
    body = await read_bytes(request)
    if optional and not body.strip():
        return model()
    return await aside_if_large(len(body), lambda: _parse(body, model))


def _parse(body: bytes, model: type[M]) -> M:
    try:
        document = read_json(body.decode("utf-8-sig"), "body")
    except UnicodeDecodeError:
        raise Refused("malformed", "the body is not UTF-8 text") from None
    except NotJson as error:
        raise Refused("malformed", str(error)) from None
    try:
        checked = validate(model, document.data)
    except BadInput as error:
        raise BadInput([*document.slips, *error.problems]) from None
    if document.slips:
        raise BadInput(document.slips)
    return checked
