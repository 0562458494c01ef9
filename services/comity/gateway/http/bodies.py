"""Request bodies, read as files are: numbers stay exact, and a repeated key is refused."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from fastapi import Request
from starlette.requests import ClientDisconnect

from comity.errors import BadInput
from comity.files.json_reader import NotJson, read_json
from comity.gateway.http.problems import Rejection
from comity_contracts.model import M, validate

T = TypeVar("T")

_PATIENCE_S = 30
_QUICK_BYTES = 32 * 2**10


async def read_body(request: Request, model: type[M]) -> M:
    try:
        async with asyncio.timeout(_PATIENCE_S):
            body = await request.body()
    except (TimeoutError, ClientDisconnect):
        raise Rejection("slow_body", f"the body did not arrive within {_PATIENCE_S} s") from None
    return await aside_if_large(len(body), lambda: _parse(body, model))


async def aside_if_large(size_bytes: int, work: Callable[[], T]) -> T:
    """Keeps one large deal from holding up every other caller."""
    return work() if size_bytes <= _QUICK_BYTES else await asyncio.to_thread(work)


def _parse(body: bytes, model: type[M]) -> M:
    try:
        document = read_json(body.decode("utf-8-sig"), "body")
    except UnicodeDecodeError:
        raise Rejection("malformed", "the body is not UTF-8 text") from None
    except NotJson as error:
        raise Rejection("malformed", str(error)) from None
    try:
        checked = validate(model, document.data)
    except BadInput as error:
        raise BadInput([*document.slips, *error.problems]) from None
    if document.slips:
        raise BadInput(document.slips)
    return checked
