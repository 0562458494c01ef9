"""Pages of real negotiations. Each reaches them through its caller's session, as the API does.

An id travels in the query, since a browser takes the id `..` in a path for a step upward.
"""

import asyncio
from collections.abc import Callable
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from comity.errors import Refused
from comity.gateway.console import moves
from comity.gateway.console.pages import draw_negotiation
from comity.gateway.console.reviews import TypedForm, draw_review
from comity.gateway.http.access import SignedInCaller
from comity.gateway.http.bodies import read_body
from comity.report.contract import contract_docx, contract_page
from comity_contracts.certificate import Certificate

router = APIRouter()

_FILES: dict[str, Callable[[Certificate], str | bytes]] = {
    "docx": contract_docx,
    "html": contract_page,
    "json": lambda certificate: certificate.model_dump_json(indent=2),
}


@router.get("/negotiation")
async def negotiation(session: SignedInCaller, id: str) -> Response:
    detail = await session.detail(id)
    view = await session.view(id) if session.has_view(detail) else None
    return HTMLResponse(await asyncio.to_thread(draw_negotiation, session.caller, detail, view))


@router.get("/invitation")
async def invitation(session: SignedInCaller) -> Response:
    """The one page of a link's holder."""
    if session.caller.negotiation is None:
        raise Refused("forbidden", "this is a token to sign in with, and not a link")
    return await negotiation(session, session.caller.negotiation)


@router.get("/negotiation/file")
async def download(
    session: SignedInCaller, id: str, kind: Literal["docx", "html", "json"]
) -> Response:
    """The contract or the certificate, for the script to save."""
    content = await session.contract(id, _FILES[kind])
    return Response(content, media_type="application/octet-stream")


@router.post("/negotiation/review")
async def review(session: SignedInCaller, id: str, request: Request) -> Response:
    detail, typed = await session.detail(id), await read_body(request, TypedForm)
    return HTMLResponse(await asyncio.to_thread(draw_review, session.caller, detail, typed))


router.include_router(moves.router)  # after `review`, which its path would also match
