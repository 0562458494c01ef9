"""Pages of real negotiations. Each reaches them through its caller's session, as the API does.

An id travels in the query, since a browser takes the id `..` in a path for a step upward.
"""

import asyncio
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from comity.gateway.console import lists
from comity.gateway.console.commitments import commitments
from comity.gateway.console.drawing import draw
from comity.gateway.console.forms import empty_form
from comity.gateway.console.typed import TypedPlaybook, checked_playbook
from comity.gateway.core.shapes import Detail, Joining
from comity.gateway.http.access import SignedInCaller
from comity.gateway.http.bodies import read_body
from comity.report.views import NegotiationView
from comity_contracts.model import Model
from comity_contracts.problems import inside
from comity_engine import point_deal

router = APIRouter(prefix="/console", include_in_schema=False)
router.include_router(lists.router)


class _Draft(Model):
    playbook: TypedPlaybook


@router.get("/negotiation")
async def negotiation(session: SignedInCaller, id: str) -> Response:
    detail, view = await session.detail(id), await session.view(id)
    return HTMLResponse(await asyncio.to_thread(_page, detail, view))


@router.post("/negotiation/review")
async def review(session: SignedInCaller, id: str, request: Request) -> Response:
    """What joining with a playbook would mean. Nothing of it is kept."""
    detail, draft = await session.detail(id), await read_body(request, _Draft)
    return HTMLResponse(await asyncio.to_thread(_review, detail, draft.playbook))


@router.post("/negotiation/{move}", status_code=204)
async def make_move(
    session: SignedInCaller, id: str, move: Literal["join", "decline", "withdraw"], request: Request
) -> None:
    if move == "join":
        await session.join(id, await read_body(request, Joining))
    else:
        await session.leave(id, move)


def _page(detail: Detail, view: NegotiationView) -> str:
    if detail.owes == "join":
        assert detail.party is not None
        form = empty_form(detail.deal, point_deal(detail.deal), detail.party, view.rules)
        return draw("invitation", detail=detail, form=form)
    own = detail.playbook and commitments(detail.deal, point_deal(detail.deal), detail.playbook)
    return draw("negotiation", detail=detail, view=view, own=own)


def _review(detail: Detail, typed: TypedPlaybook) -> str:
    points = point_deal(detail.deal)
    with inside("playbook"):
        playbook = checked_playbook(detail.deal, points, typed)
    return draw("review", detail=detail, own=commitments(detail.deal, points, playbook))
