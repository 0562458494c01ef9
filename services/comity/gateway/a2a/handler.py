"""The protocol's methods, at `/a2a`."""

from collections.abc import AsyncGenerator
from typing import NoReturn
from uuid import uuid4

from a2a import types
from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers import (
    RequestHandler,
    build_error_response,
    validate_request_params,
)
from a2a.server.routes import DefaultServerCallContextBuilder, create_jsonrpc_routes
from a2a.utils import errors
from a2a.utils.task import validate_history_length
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from comity.errors import BadInput, Refused
from comity.gateway.a2a.calls import call_in, guide, protocol_errors
from comity.gateway.a2a.card import HOW_TO_CALL, JSON
from comity.gateway.a2a.listing import task_page
from comity.gateway.a2a.streams import task_events
from comity.gateway.a2a.tasks import agent_message, is_working, task_of
from comity.gateway.core.session import CallerSession
from comity.gateway.core.shapes import Detail, Summary
from comity.gateway.tools.arguments import USUAL_WAIT_S


class _WithSession(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state["session"] = request.state.session
        return context


def _session(context: ServerCallContext) -> CallerSession:
    session: CallerSession = context.state["session"]
    return session


class _Seats(RequestHandler):
    @validate_request_params
    async def on_get_task(
        self, params: types.GetTaskRequest, context: ServerCallContext
    ) -> types.Task:
        validate_history_length(params)
        with protocol_errors():
            return task_of(await _session(context).detail(params.id))

    async def on_list_tasks(
        self, params: types.ListTasksRequest, context: ServerCallContext
    ) -> types.ListTasksResponse:
        with protocol_errors():
            return await task_page(_session(context), params)

    @validate_request_params
    async def on_cancel_task(
        self, params: types.CancelTaskRequest, context: ServerCallContext
    ) -> types.Task:
        with protocol_errors(errors.TaskNotCancelableError):
            await _session(context).leave(params.id)
            return task_of(await _session(context).next_turn(params.id, USUAL_WAIT_S))

    @validate_request_params
    async def on_message_send(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> types.Task | types.Message:
        wait_s = 0 if params.configuration.return_immediately else USUAL_WAIT_S
        with protocol_errors():
            answer = await _answer(_session(context), params, wait_s)
            return task_of(answer) if isinstance(answer, Detail) else answer

    @validate_request_params
    async def on_message_send_stream(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with protocol_errors():
            answer = await _answer(_session(context), params, wait_s=0)
            if not isinstance(answer, Detail):
                yield answer
                return
            async for event in task_events(_session(context), answer, is_working):
                yield event

    @validate_request_params
    async def on_subscribe_to_task(
        self, params: types.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with protocol_errors():
            detail = await _open_seat(_session(context), params.id)
            async for event in task_events(_session(context), detail, _is_open):
                yield event

    async def _no_push(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push

    async def on_get_extended_agent_card(
        self, params: object, context: ServerCallContext
    ) -> NoReturn:
        raise errors.UnsupportedOperationError("there is no extended card")


async def _answer(
    session: CallerSession, request: types.SendMessageRequest, wait_s: float
) -> Detail | types.Task | types.Message:
    """After a move, it waits so long for the next turn."""
    message = request.message
    if request.configuration.HasField("task_push_notification_config"):
        raise errors.PushNotificationNotSupportedError
    if message.task_id and message.context_id not in ("", message.task_id):
        raise BadInput.at(("contextId",), "must be the task's id, or left out")
    if call := call_in(message):
        tool, arguments = call
        result = await tool.call(session, arguments)
        if isinstance(result, Detail):
            waits = wait_s and tool.is_move and is_working(result)
            return await session.next_turn(result.id, wait_s) if waits else result
        reply = agent_message(result)
    elif message.task_id:
        seat = await _open_seat(session, message.task_id)
        return task_of(seat, f"Nothing was done, as the message names no tool. {HOW_TO_CALL}")
    else:
        reply = agent_message(guide(), HOW_TO_CALL)
    reply.message_id = str(uuid4())
    reply.context_id = message.task_id or message.context_id or str(uuid4())
    return reply


async def _open_seat(session: CallerSession, id: str) -> Detail:
    if not _is_open(detail := await session.detail(id)):
        raise Refused("late", "the negotiation has ended")
    return detail


def _is_open(seat: Summary) -> bool:
    return seat.status == "open"


[_route] = create_jsonrpc_routes(_Seats(), "/a2a", _WithSession())


async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    """For a request whose `state.session` is its caller's."""
    if "json" in Request(scope).headers.get("content-type", JSON).lower():
        await _route.app(scope, receive, send)
    else:
        error = errors.ContentTypeNotSupportedError(f"send `Content-Type: {JSON}`")
        await JSONResponse(build_error_response(None, error))(scope, receive, send)
