"""The routes that `comity.Agent` and `comity.Client` read. They give the protocol's messages."""

from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from msgspec.json import encode

from comity.gateway.core.messages import Message
from comity.gateway.core.shapes import EVENT_ID, Bookmark, MandateUse
from comity.gateway.http.access import SignedInCaller
from comity.gateway.http.bodies import read_body
from comity.gateway.http.openapi import PROBLEMS, Responses, takes
from comity.gateway.http.routes import STREAM, Id, event_stream

router = APIRouter(prefix="/v1", responses=PROBLEMS, generate_unique_id_function=lambda r: r.name)

_LastId = Annotated[str | None, Header(pattern=f"^({EVENT_ID})?$")]
_SCHEMA = {"schema": {"type": "object", "description": "As in the AsyncAPI document."}}
_MESSAGES: Responses = {
    200: {"description": "Server-sent events.", "content": {"text/event-stream": _SCHEMA}}
}
_MESSAGE: Responses = {
    200: {"description": "The message.", "content": {"application/json": _SCHEMA}},
    204: {"description": "There is none now."},
}


@router.get("/inbox", responses=_MESSAGES, **STREAM)
async def follow_inbox(session: SignedInCaller, last_event_id: _LastId = None) -> Response:
    """Each `invitation`, `query` and `draft` that waits, and each `closing` after `Last-Event-ID`.

    Then comes `ready`, and each later message. None has a ticket.
    """
    return event_stream(await session.feed(last_event_id, is_inbox=True))


@router.get("/inbox/bookmark")
async def read_bookmark(session: SignedInCaller) -> Bookmark:
    """The one that the agent last saved, or else one for now."""
    return await session.bookmark()


@router.put("/inbox/bookmark", status_code=204, openapi_extra=takes(Bookmark))
async def save_bookmark(session: SignedInCaller, request: Request) -> None:
    """Keeps how far the agent has got, for its next start on any instance."""
    await session.save_bookmark(await read_body(request, Bookmark))


@router.get("/agreements", responses=_MESSAGES, **STREAM)
async def follow_agreements(session: SignedInCaller, last_event_id: _LastId = None) -> Response:
    """Each `agreement` or no-deal after `Last-Event-ID`, then `ready`, and each later one."""
    return event_stream(await session.feed(last_event_id, is_inbox=False))


@router.get("/negotiations/{id}/inbox", responses=_MESSAGE, response_class=Response)
async def read_message(session: SignedInCaller, id: Id) -> Response:
    """What waits for the caller in one negotiation, or its closing."""
    return _json(await session.message(id))


@router.get("/negotiations/{id}/agreement", responses=_MESSAGE, response_class=Response)
async def read_agreement(session: SignedInCaller, id: Id) -> Response:
    """The public agreement or no-deal, once the negotiation has closed."""
    return _json(await session.agreement(id))


@router.get("/mandate", response_model_exclude_none=True)
async def read_mandate_use(session: SignedInCaller) -> MandateUse:
    """For a token that is tied to a mandate: whether that is used."""
    return await session.mandate_use()


def _json(message: Message | None) -> Response:
    if message is None:
        return Response(status_code=204)
    return Response(encode(message), media_type="application/json")
