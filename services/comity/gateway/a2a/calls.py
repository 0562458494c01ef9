"""From a message to the tool that it calls, and from a refusal to the protocol's error."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from a2a import types
from a2a.helpers import get_data_parts, get_text_parts
from a2a.utils import errors

from comity.errors import BadInput
from comity.gateway.a2a.card import JSON
from comity.gateway.tools.results import Result, error_result
from comity.gateway.tools.seat import INSTRUCTIONS, TOOLS, Tool
from comity_contracts.problems import nearest_name

_ERRORS: dict[str, type[errors.A2AError]] = {
    "unknown": errors.TaskNotFoundError,
    "gone": errors.TaskNotFoundError,
    **dict.fromkeys(("invalid", "too_large"), errors.InvalidParamsError),
    **dict.fromkeys(("busy", "too_many", "unavailable", "timeout", "error"), errors.InternalError),
}


def call_in(message: types.Message) -> tuple[Tool, dict[str, Any]] | None:
    """Some clients send only text, so JSON in a text part counts too."""
    for part in message.parts:
        is_readable = part.media_type.partition(";")[0] in ("", JSON, "text/plain")
        if not is_readable or part.WhichOneof("content") not in ("data", "text"):
            raise errors.ContentTypeNotSupportedError("send a data part, or JSON as text")
    parts = [_with_whole_numbers(each) for each in get_data_parts(message.parts)]
    for text in get_text_parts(message.parts):
        with suppress(ValueError, RecursionError):
            parts.append(json.loads(text, parse_float=str))
    calls = [each for each in parts if isinstance(each, dict) and "tool" in each]
    if not calls:
        return None
    if len(calls) > 1:
        raise BadInput.at(("parts",), "must name one tool at a time")
    [arguments] = calls
    if (name := str(arguments.pop("tool"))) not in TOOLS:
        raise BadInput.at(("tool",), f"is not a tool; {nearest_name(name, TOOLS)}")
    is_for_task = message.task_id and "id" in TOOLS[name].arguments.model_fields
    if is_for_task and arguments.setdefault("id", message.task_id) != message.task_id:
        raise BadInput.at(("id",), "differs from the message's task")
    return TOOLS[name], arguments


def _with_whole_numbers(data: Any) -> Any:
    """A data part makes 12 into 12.0, which would not name the option `12`."""
    if isinstance(data, dict):
        return {key: _with_whole_numbers(each) for key, each in data.items()}
    if isinstance(data, list):
        return [_with_whole_numbers(each) for each in data]
    return int(data) if isinstance(data, float) and data.is_integer() else data


def guide() -> Result:
    tools = {
        name: {"description": tool.description, "arguments": tool.arguments.model_json_schema()}
        for name, tool in TOOLS.items()
    }
    return {"instructions": INSTRUCTIONS, "tools": tools}


@contextmanager
def protocol_errors(
    otherwise: type[errors.A2AError] = errors.UnsupportedOperationError,
) -> Iterator[None]:
    """The SDK logs and traces an error's message, so the cause travels in its data alone."""
    try:
        yield
    except errors.A2AError:
        raise
    except Exception as error:
        result = error_result(error)
        code = result["error"]
        message = f"refused as `{code}`; see `untrusted_cause` in the error's data"
        data = {"code": code, "untrusted_cause": result["untrusted"]["cause"]}
        raise _ERRORS.get(code, otherwise)(message, data) from None
