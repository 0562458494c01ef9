"""A caller's tasks, a page at a time, with the latest opening first."""

from a2a import types
from a2a.utils.errors import UnsupportedOperationError
from a2a.utils.task import validate_history_length, validate_page_size

from comity.errors import Refused
from comity.gateway.a2a.tasks import STANDINGS, state_of, task_of
from comity.gateway.core.session import CallerSession
from comity.gateway.core.shapes import Counts, Summary
from comity.gateway.tools.arguments import Listing
from comity_contracts.model import validate

_USUAL_SIZE = 50


async def task_page(
    session: CallerSession, request: types.ListTasksRequest
) -> types.ListTasksResponse:
    size = request.page_size if request.HasField("page_size") else _USUAL_SIZE
    validate_page_size(size)
    validate_history_length(request)
    if request.HasField("status_timestamp_after"):
        raise UnsupportedOperationError("a task's status has no timestamp")
    response = types.ListTasksResponse(page_size=size)
    if request.context_id:
        seats = _in_state(await _in_context(session, request.context_id), request.status)
        response.total_size = len(seats)
    else:
        status, is_owed = STANDINGS.get(request.status, (None, False))
        after = validate(Listing, {"after": request.page_token or None}).after
        page = await session.page(status=status, waiting=is_owed, after=after, limit=size)
        seats = _in_state(page.negotiations, request.status)
        response.total_size = _total(page.counts, request.status)
        response.next_page_token = (response.total_size and page.next) or ""
    for seat in seats:
        has_artifact = request.include_artifacts and seat.status != "open"
        response.tasks.append(task_of(await session.detail(seat.id) if has_artifact else seat))
    return response


async def _in_context(session: CallerSession, id: str) -> list[Summary]:
    try:
        return [await session.detail(id)]
    except Refused as error:
        if error.code != "unknown":
            raise
        return []


def _in_state(seats: list[Summary], state: types.TaskState) -> list[Summary]:
    return [seat for seat in seats if not state or state_of(seat) == state]


def _total(counts: Counts, state: types.TaskState) -> int:
    totals = {
        ("open", True): counts.waiting,
        ("open", False): counts.open - counts.waiting,
        ("agreed", False): counts.agreed,
        ("no_deal", False): counts.no_deal,
    }
    return sum(totals[each] for its_state, each in STANDINGS.items() if state in (0, its_state))
