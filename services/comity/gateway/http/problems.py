"""Every error as an RFC 9457 problem."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from comity.errors import BadInput, Refused
from comity_contracts.problems import Path, Problem

MEDIA_TYPE = "application/problem+json"

_STATUS = {
    "malformed": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "unknown": 404,
    "slow_body": 408,
    "conflict": 409,
    "late": 409,
    "no_inbox": 409,
    "not_agreed": 409,
    "gone": 410,
    "too_large": 413,
    "invalid": 422,
    "too_many": 429,
    "not_installed": 501,
    "busy": 503,
    "unavailable": 503,
    "timeout": 504,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "2"},
}


class Fault(BaseModel):
    pointer: str = Field(description="Where in the request, as a JSON Pointer in a URI fragment.")
    detail: str


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="The cause in one word, such as `late` or `conflict`.")
    detail: str
    errors: list[Fault] | None = None


def problem_response(
    code: str,
    detail: str,
    problems: Sequence[Problem] = (),
    status: int = 500,
    headers: Mapping[str, str] | None = None,
) -> Response:
    """`status` is for a code that has none of its own. The detail is for the caller, and no log."""
    status = _STATUS.get(code, status)
    faults = [
        Fault(pointer=_pointer(each.path), detail=_sound(each.private_cause or each.cause))
        for each in problems
    ]
    title = HTTPStatus(status).phrase
    document = ProblemDocument(
        title=title, status=status, code=code, detail=_sound(detail), errors=faults or None
    )
    body = document.model_dump_json(exclude_none=True)
    return Response(body, status, headers or _HEADERS.get(status), MEDIA_TYPE)


def answer_with_problems(app: FastAPI) -> None:
    for kind in Refused, BadInput, RequestValidationError, HTTPException:
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case Refused():
            return problem_response(error.code, str(error))
        case BadInput():
            return problem_response("invalid", str(error), error.problems)
        case RequestValidationError():
            problems = [Problem(tuple(each["loc"][1:]), each["msg"]) for each in error.errors()]
            return await _answer(request, BadInput(problems))
    assert isinstance(error, HTTPException)
    code = HTTPStatus(error.status_code).name.lower()
    return problem_response(code, str(error.detail), (), error.status_code, error.headers)


def _pointer(path: Path) -> str:
    steps = (_sound(str(step)).replace("~", "~0").replace("/", "~1") for step in path)
    return "#" + "".join(f"/{quote(step)}" for step in steps)


def _sound(text: str) -> str:
    """JSON can spell half a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
