"""Pages of real negotiations. Each reaches them through its caller's session, as the API does.

An id travels in the query, since a browser takes the id `..` in a path for a step upward.
"""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from comity.gateway.console.drawing import draw
from comity.gateway.console.forms import empty_form
from comity.gateway.core.index import ListedStatus
from comity.gateway.core.shapes import Detail, Joining
from comity.gateway.http.access import SignedInCaller
from comity.gateway.http.bodies import read_body
from comity_engine import point_deal

router = APIRouter(prefix="/console", include_in_schema=False)

_RECENT = 10

Cursor = Annotated[str | None, Query(pattern="^[0-9]{1,16}-[0-9a-f]{16}$")]


@router.get("/negotiations")
async def listing(
    session: SignedInCaller, status: ListedStatus | None = None, after: Cursor = None
) -> Response:
    page = session.page(status=status, after=after)
    return await _drawn(
        "negotiations", caller=session.caller, page=page, status=status, after=after
    )


@router.get("/take-part")
async def invitations(session: SignedInCaller, after: Cursor = None) -> Response:
    if session.caller.operator:
        return await _drawn("take_part", caller=session.caller)
    waiting = session.page(waiting=True, after=after)
    recent = [each for each in session.page(limit=_RECENT).negotiations if not each.owes]
    return await _drawn(
        "take_part", caller=session.caller, page=waiting, after=after, recent=recent
    )


@router.get("/negotiation")
async def negotiation(session: SignedInCaller, id: str) -> Response:
    detail, view = await session.detail(id), await session.view(id)
    if detail.owes == "join":
        return HTMLResponse(await asyncio.to_thread(_invitation, detail, view.rules))
    return await _drawn("negotiation", detail=detail, view=view)


@router.post("/negotiation/{move}", status_code=204)
async def make_move(
    session: SignedInCaller, id: str, move: Literal["join", "decline", "withdraw"], request: Request
) -> None:
    if move == "join":
        await session.join(id, await read_body(request, Joining))
    else:
        await session.leave(id, move)


def _invitation(detail: Detail, rules: int) -> str:
    assert detail.party is not None
    form = empty_form(detail.deal, point_deal(detail.deal), detail.party, rules)
    return draw("invitation", detail=detail, form=form)


async def _drawn(template: str, **values: object) -> Response:
    return HTMLResponse(await asyncio.to_thread(draw, template, **values))
