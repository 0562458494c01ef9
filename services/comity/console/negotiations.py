"""Pages of real negotiations. Each reaches them through its caller's desk, as the API does.

An id travels in the query, since a browser takes the id `..` in a path for a step upward.
"""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from comity.console.drawing import draw
from comity.console.forms import empty_form
from comity.gateway.access import CallersDesk
from comity.gateway.bodies import read_body
from comity.gateway.shapes import Detail, Joining, Status
from comity_engine.deal import point_deal

router = APIRouter(prefix="/console", include_in_schema=False)

_RECENT = 10

Cursor = Annotated[str | None, Query(pattern="^[0-9]{1,16}-[0-9a-f]{16}$")]


@router.get("/negotiations")
async def listing(
    desk: CallersDesk, status: Status | None = None, after: Cursor = None
) -> Response:
    page = desk.page(status=status, after=after)
    return await _drawn("negotiations", caller=desk.caller, page=page, status=status, after=after)


@router.get("/take-part")
async def invitations(desk: CallersDesk, after: Cursor = None) -> Response:
    if desk.caller.operator:
        return await _drawn("take_part", caller=desk.caller)
    waiting = desk.page(waiting=True, after=after)
    recent = [each for each in desk.page(limit=_RECENT).negotiations if not each.owes]
    return await _drawn("take_part", caller=desk.caller, page=waiting, after=after, recent=recent)


@router.get("/negotiation")
async def negotiation(desk: CallersDesk, id: str) -> Response:
    detail = await desk.detail(id)
    if detail.owes == "join":
        return HTMLResponse(await asyncio.to_thread(_invitation, detail))
    return await _drawn("negotiation", detail=detail, view=await desk.view(id))


@router.post("/negotiation/{move}", status_code=204)
async def make_move(
    desk: CallersDesk, id: str, move: Literal["join", "decline", "withdraw"], request: Request
) -> None:
    if move == "join":
        await desk.join(id, await read_body(request, Joining))
    else:
        await (desk.decline(id) if move == "decline" else desk.withdraw(id))


def _invitation(detail: Detail) -> str:
    assert detail.party is not None
    form = empty_form(detail.deal, point_deal(detail.deal), detail.party)
    return draw("invitation", detail=detail, form=form)


async def _drawn(template: str, **values: object) -> Response:
    return HTMLResponse(await asyncio.to_thread(draw, template, **values))
