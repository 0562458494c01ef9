"""A seat as a task. It is worked out from the index each time, so nothing else is stored."""

from hashlib import sha256
from typing import NamedTuple

from a2a import types
from a2a.helpers import new_data_part, new_text_part

from comity.gateway.a2a.card import JSON
from comity.gateway.core.index import ListedStatus
from comity.gateway.core.shapes import Detail, Summary
from comity.gateway.tools.results import Result, negotiation_result, next_step, summary_result

State = types.TaskState


class Standing(NamedTuple):
    status: ListedStatus
    is_owed: bool = False


STANDINGS = {
    State.TASK_STATE_INPUT_REQUIRED: Standing("open", is_owed=True),
    State.TASK_STATE_WORKING: Standing("open"),
    State.TASK_STATE_COMPLETED: Standing("agreed"),
    State.TASK_STATE_CANCELED: Standing("no_deal"),
}
_STATES = {standing: state for state, standing in STANDINGS.items()}


def state_of(seat: Summary) -> State:
    return _STATES[Standing(seat.status, seat.owes is not None)]


def is_working(seat: Summary) -> bool:
    return state_of(seat) == State.TASK_STATE_WORKING


def task_of(seat: Summary, text: str | None = None) -> types.Task:
    """A summary gives a task with no artifact, as in a list."""
    task = types.Task(id=seat.id, context_id=seat.id)
    if isinstance(seat, Detail):
        message = agent_message(negotiation_result(seat), text or next_step(seat))
    else:
        message = agent_message(summary_result(seat))
    message.task_id = message.context_id = seat.id
    # The same status is the same message, in every stream and on every instance.
    message.message_id = sha256(message.SerializeToString(deterministic=True)).hexdigest()[:32]
    task.status.CopyFrom(types.TaskStatus(state=state_of(seat), message=message))
    if isinstance(seat, Detail) and seat.result:
        task.artifacts.add(artifact_id="closing", name="closing", parts=message.parts[:1])
    return task


def agent_message(result: Result, text: str | None = None) -> types.Message:
    """It has no ids yet."""
    parts = [new_data_part(result, JSON), *([new_text_part(text)] if text else [])]
    return types.Message(role=types.Role.ROLE_AGENT, parts=parts)
