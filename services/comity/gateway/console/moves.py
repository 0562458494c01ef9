"""What a person does to a negotiation. Each move holds only for what their page showed."""

from typing import Literal

from fastapi import APIRouter, Request

from comity.errors import Refused
from comity.gateway.core.shapes import (
    Acceptance,
    Countering,
    Declining,
    DraftAnswer,
    Extending,
    Joining,
)
from comity.gateway.http.access import SignedInCaller
from comity.gateway.http.bodies import read_body

router = APIRouter()

Move = Literal[
    "join", "decline", "withdraw", "accept", "reject", "hold", "counter", "cancel", "extend"
]


@router.post("/negotiation/{move}", status_code=204)
async def make_move(
    session: SignedInCaller, id: str, move: Move, request: Request, opened: int | None = None
) -> None:
    """`opened` is the time on the page, as an id can be used again once it is forgotten."""
    if opened != (await session.detail(id)).opened_at:
        raise Refused("conflict", "this page shows an earlier negotiation with the same reference")
    match move:
        case "join":
            joining = await read_body(request, Joining)
            await session.join(id, joining.model_copy(update={"approval": True}))
        case "decline":
            await session.leave(id, move, (await read_body(request, Declining)).reason)
        case "withdraw":
            await session.leave(id, move)
        case "accept":
            await session.answer_draft(id, move, await read_body(request, Acceptance))
        case "reject" | "hold":
            await session.answer_draft(id, move, await read_body(request, DraftAnswer))
        case "counter":
            await session.answer_draft(id, move, await read_body(request, Countering))
        case "cancel":
            await session.cancel(id)
        case "extend":
            await session.extend(id, await read_body(request, Extending))
