"""The HTTP API. A route's docstring is its description in the OpenAPI document."""

from collections.abc import AsyncIterator
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from sse_starlette import EventSourceResponse

from comity.errors import Refused
from comity.gateway.core.index import ListedStatus
from comity.gateway.core.shapes import (
    EVENT_ID,
    Acceptance,
    Caller,
    Countering,
    Declining,
    Detail,
    DraftAnswer,
    Extending,
    Guest,
    IssuedLink,
    Joining,
    Opening,
    Page,
    Proposal,
)
from comity.gateway.http.access import SignedInCaller
from comity.gateway.http.bodies import read_body
from comity.gateway.http.openapi import EVENTS, PROBLEMS, gives_file, takes
from comity.report.contract import contract_docx, contract_page
from comity.report.views import NegotiationView
from comity.runtime.tasks import first_to_finish
from comity_contracts.certificate import Certificate
from comity_contracts.names import AgentName

router = APIRouter(prefix="/v1", responses=PROBLEMS, generate_unique_id_function=lambda r: r.name)

_ONE = "/negotiations/{id}"
_LONGEST_WAIT_S = 60
_HTML = "text/html"
_DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_TERSE: dict[str, Any] = {"response_model_exclude_none": True}


async def _id(id: Annotated[str, Path(description="The negotiation's id, URL-encoded.")]) -> str:
    """Paths are matched as they were sent, since an id may hold a slash."""
    return unquote(id, errors="surrogateescape")


async def _stream_slot(session: SignedInCaller) -> AsyncIterator[None]:
    with session.stream_slot():
        yield


Id = Annotated[str, Depends(_id)]
STREAM: dict[str, Any] = {"dependencies": [Depends(_stream_slot)], "response_class": Response}


@router.get("/me", **_TERSE)
async def who_am_i(session: SignedInCaller) -> Caller:
    """Whom the token stands for."""
    return session.caller


@router.get("/negotiations", **_TERSE)
async def list_negotiations(
    session: SignedInCaller,
    request: Request,
    status: ListedStatus | None = None,
    waiting: Annotated[bool, Query(description="Only those that wait for the caller.")] = False,
    agent: Annotated[AgentName | None, Query(description="For the operator: as whom.")] = None,
    metadata: Annotated[str | None, Query(pattern="=", description="`KEY=VALUE`")] = None,
    after: Annotated[str | None, Query(pattern="^[0-9]{1,16}-[0-9a-f]{16}$")] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    search: Annotated[
        str, Query(max_length=200, description="Words in the id, title, players or metadata.")
    ] = "",
    wait: Annotated[
        float, Query(ge=0, le=_LONGEST_WAIT_S, description="Seconds to hold back an empty page.")
    ] = 0,
) -> Page:
    """The caller's negotiations, newest first."""
    page = session.page(
        status=status,
        waiting=waiting,
        agent=agent,
        metadata=metadata,
        after=after,
        limit=limit,
        search=search,
        wait_s=wait,
    )
    found: Page = await (first_to_finish(page, _hung_up(request)) if wait else page)
    return found


async def _hung_up(request: Request) -> None:
    """So that a poll which nobody waits for holds no place among its token's streams."""
    while (await request.receive())["type"] != "http.disconnect":
        pass
    raise Refused("malformed", "the caller has hung up")


@router.put(
    _ONE,
    status_code=201,
    responses={200: {"model": Detail, "description": "The same opening was accepted before."}},
    openapi_extra=takes(Opening),
    **_TERSE,
)
async def open_negotiation(
    session: SignedInCaller, id: Id, request: Request, response: Response
) -> Detail:
    """The same opening again changes nothing. Another under the same id is a `conflict`."""
    session.require_opener()
    detail, is_new = await session.open(id, await read_body(request, Opening))
    response.status_code = 201 if is_new else 200
    return detail


@router.get(_ONE, **_TERSE)
async def read_negotiation(session: SignedInCaller, id: Id) -> Detail:
    """The deal, where it stands, the caller's open query or draft, and the result."""
    return await session.detail(id)


@router.get(f"{_ONE}/view")
async def view_negotiation(session: SignedInCaller, id: Id) -> NegotiationView:
    """What the report shows this caller, round by round."""
    return await session.view(id)


@router.post(f"{_ONE}/join", openapi_extra=takes(Joining), **_TERSE)
async def join(session: SignedInCaller, id: Id, request: Request) -> Detail:
    """Hands over the sealed playbook. Sent again, it can change the strategy and nothing else."""
    return await session.join(id, await read_body(request, Joining))


@router.post(f"{_ONE}/proposals", openapi_extra=takes(Proposal), **_TERSE)
async def propose(session: SignedInCaller, id: Id, request: Request) -> Detail:
    """Answers a query. Each offer must contain the one before."""
    return await session.propose(id, await read_body(request, Proposal))


@router.post(f"{_ONE}/decline", openapi_extra=takes(Declining, optional=True), **_TERSE)
async def decline(session: SignedInCaller, id: Id, request: Request) -> Detail:
    """Turns the invitation down, which ends the negotiation with no deal."""
    declining = await read_body(request, Declining, optional=True)
    return await session.leave(id, "decline", declining.reason)


@router.post(f"{_ONE}/withdraw", **_TERSE)
async def withdraw(session: SignedInCaller, id: Id) -> Detail:
    """Leaves before the rounds are over, or in place of answering a draft, with no deal."""
    return await session.leave(id, "withdraw")


@router.post(f"{_ONE}/accept", openapi_extra=takes(Acceptance), **_TERSE)
async def accept_draft(session: SignedInCaller, id: Id, request: Request) -> Detail:
    """The draft is the agreement once every party that was sent it has accepted."""
    return await session.answer_draft(id, "accept", await read_body(request, Acceptance))


@router.post(f"{_ONE}/reject", openapi_extra=takes(DraftAnswer), **_TERSE)
async def reject_draft(session: SignedInCaller, id: Id, request: Request) -> Detail:
    """Ends the negotiation with no deal."""
    return await session.answer_draft(id, "reject", await read_body(request, DraftAnswer))


@router.post(f"{_ONE}/hold", openapi_extra=takes(DraftAnswer), **_TERSE)
async def hold_draft(session: SignedInCaller, id: Id, request: Request) -> Detail:
    """Asks for the draft before this one to be sent again."""
    return await session.answer_draft(id, "hold", await read_body(request, DraftAnswer))


@router.post(f"{_ONE}/counter", openapi_extra=takes(Countering), **_TERSE)
async def counter_draft(session: SignedInCaller, id: Id, request: Request) -> Detail:
    """Asks for a new draft, from a changed playbook."""
    return await session.answer_draft(id, "counter", await read_body(request, Countering))


@router.post(f"{_ONE}/cancel", **_TERSE)
async def cancel(session: SignedInCaller, id: Id) -> Detail:
    """For the opener and the operator. Ends the negotiation with no deal, unless it is settled."""
    return await session.cancel(id)


@router.post(f"{_ONE}/extend", openapi_extra=takes(Extending), **_TERSE)
async def extend(session: SignedInCaller, id: Id, request: Request) -> Detail:
    """For the opener and the operator. Puts off the deadline. The same body again adds nothing."""
    return await session.extend(id, await read_body(request, Extending))


@router.post(f"{_ONE}/links", openapi_extra=takes(Guest))
async def issue_link(session: SignedInCaller, id: Id, request: Request) -> IssuedLink:
    """For the opener and the operator. Gives a guest's link, and ends its earlier one."""
    return IssuedLink(link=await session.issue_link(id, (await read_body(request, Guest)).guest))


@router.post(f"{_ONE}/links/revoke", status_code=204, openapi_extra=takes(Guest))
async def revoke_link(session: SignedInCaller, id: Id, request: Request) -> None:
    """For the opener and the operator. The guest's seat stays, for a link that is issued later."""
    await session.revoke_link(id, (await read_body(request, Guest)).guest)


@router.get(f"{_ONE}/certificate")
async def read_certificate(session: SignedInCaller, id: Id) -> Certificate:
    """What was agreed, and how each party consented. Its `document` is exactly what was signed."""
    return await session.certificate(id)


@router.get(f"{_ONE}/contract.html", responses=gives_file(_HTML), response_class=Response)
async def read_contract_page(session: SignedInCaller, id: Id) -> Response:
    """The neutral contract, as a page to print. It loads nothing and runs nothing."""
    return _attachment(await session.contract(id, contract_page), _HTML, "contract.html")


@router.get(f"{_ONE}/contract.docx", responses=gives_file(_DOCX), response_class=Response)
async def read_contract_docx(session: SignedInCaller, id: Id) -> Response:
    """The neutral contract, for Word."""
    return _attachment(await session.contract(id, contract_docx), _DOCX, "contract.docx")


@router.get(
    f"{_ONE}/events", responses=EVENTS | {204: {"description": "No event is left."}}, **STREAM
)
async def follow_negotiation(
    session: SignedInCaller,
    id: Id,
    last_event_id: Annotated[str | None, Header(pattern="^[0-9]{0,16}$")] = None,
) -> Response:
    """One negotiation's events, from its start or after `Last-Event-ID`, until it closes."""
    events = await session.events_of(id, last_event_id)
    return Response(status_code=204) if events is None else event_stream(events)


@router.get("/events", responses=EVENTS, **STREAM)
async def follow_all(
    session: SignedInCaller,
    last_event_id: Annotated[str | None, Header(pattern=f"^({EVENT_ID})?$")] = None,
) -> Response:
    """The events of all the caller's negotiations, from now or after `Last-Event-ID`.

    The id `0` is the very start. The first event, `ready`, holds nothing but an id.
    """
    return event_stream(await session.events(last_event_id))


def _attachment(content: str | bytes, media_type: str, name: str) -> Response:
    """A browser that showed it all the same would be held to the guard's policy."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type=media_type)


def event_stream(events: AsyncIterator[bytes]) -> Response:
    """An event may come in pieces, so the stream sends its own pings, between events."""
    return EventSourceResponse(events, ping=0)
