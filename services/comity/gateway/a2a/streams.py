"""A task as a stream of events."""

from collections.abc import AsyncGenerator, Callable

from a2a import types
from a2a.server.events import Event

from comity.gateway.a2a.tasks import task_of
from comity.gateway.core.index import SeatRow
from comity.gateway.core.session import CallerSession
from comity.gateway.core.shapes import Detail, Summary
from comity.gateway.tools.arguments import USUAL_WAIT_S


async def task_events(
    session: CallerSession, detail: Detail, goes_on: Callable[[Summary], bool]
) -> AsyncGenerator[Event]:
    """The task, and then its status at each new phase or turn."""
    yield task_of(detail)
    id, told = detail.id, _progress(detail)

    def is_news(seat: Summary | SeatRow) -> bool:
        return _progress(seat) != told

    while goes_on(detail):
        if is_news(detail := await session.detail_once(id, USUAL_WAIT_S, is_news)):
            task, told = task_of(detail), _progress(detail)
            for artifact in task.artifacts:
                yield types.TaskArtifactUpdateEvent(
                    task_id=id, context_id=id, artifact=artifact, last_chunk=True
                )
            yield types.TaskStatusUpdateEvent(task_id=id, context_id=id, status=task.status)


def _progress(seat: Summary | SeatRow) -> object:
    """Each turn has a deadline of its own."""
    return seat.phase, seat.owes, seat.owes and seat.deadline
