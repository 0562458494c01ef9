"""What every request passes first: limits on rate, size and memory, and safe response headers."""

import asyncio
import collections
import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager

from cachetools import LRUCache
from prometheus_client import Counter
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from comity.errors import Refused
from comity.gateway.core.allowance import MIB, SMALL_BYTES, Allowance
from comity.gateway.core.streams import before_long_wait
from comity.gateway.http.problems import problem_response
from comity.runtime.logs import get_logger, whereabouts

log = get_logger("comity.gateway")

RESPONSES = Counter("comity_gateway_responses", "Responses begun", ["status"], registry=None)

_PROBES = ("/healthz", "/readyz")
_BURST_S = 2
_REMEMBERED_CALLERS = 50_000
_UNANSWERED_EACH = 500
_UNANSWERED_IN_ALL = 2000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """`identify` names the caller of a valid token. All others count by their address."""

    def __init__(
        self,
        app: ASGIApp,
        max_body_bytes: int,
        rate: float,
        identify: Callable[[Headers], str | None] = lambda _: None,
    ) -> None:
        self._app, self._max_body_bytes, self._rate = app, max_body_bytes, rate
        self._identify = identify
        self._spent_until: LRUCache[str, float] = LRUCache(_REMEMBERED_CALLERS)
        self._unanswered = collections.Counter[str]()
        # A body takes some fifty times its size while it is read and checked.
        self._bodies = Allowance(total=6 * MIB, share=4 * MIB, patience_s=20, most_waiting=16)
        # A response is in memory already, so it cannot wait for room.
        self._unsent = Allowance(total=64 * MIB, share=24 * MIB, patience_s=0)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, received = Headers(scope=scope), 0
        caller = self._identify(headers) or (scope["client"] or ("",))[0]
        has_begun, refusal = False, None
        # A body of unknown length counts as small until it is not, and then as the largest.
        is_chunked = "transfer-encoding" in headers
        until_answered, until_sent = AsyncExitStack(), AsyncExitStack()

        async def send_with_headers(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                RESPONSES.labels(message["status"]).inc()
                has_begun, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            for piece in _pieces(message):
                await send(piece)
                if piece.get("more_body"):  # lets others run, and a lost connection be noticed
                    await asyncio.sleep(0)

        async def send_if_there_is_room(message: Message) -> None:
            nonlocal refusal
            if message["type"] == "http.response.start":
                await until_answered.aclose()
                size = int(Headers(scope=message).get("content-length", 0))
                try:
                    if size > SMALL_BYTES:
                        await until_sent.enter_async_context(self._unsent.held(caller, size))
                except Refused as error:
                    refusal = error
            if refusal is None:
                await send_with_headers(message)

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            before, received = received, received + len(message.get("body", b""))
            self._check_size(received)
            if is_chunked and before <= SMALL_BYTES < received:
                room = self._bodies.held(caller, self._max_body_bytes)
                await until_answered.enter_async_context(room)
            return message

        try:
            async with until_answered, until_sent:
                if scope["path"] not in _PROBES:
                    self._spend(caller)
                    at_work = until_answered.enter_context(ExitStack())
                    at_work.enter_context(self._counted(caller))
                    before_long_wait.set(at_work.close)
                self._check_size(size := int(headers.get("content-length", 0)))
                if size := SMALL_BYTES if is_chunked else size:
                    await until_answered.enter_async_context(self._bodies.held(caller, size))
                await self._app(scope, receive_within_limit, send_if_there_is_room)
        except Refused as error:
            refusal = error
        except Exception as error:
            log.error("request failed", cause=whereabouts(error))
            refusal = Refused("error", "the gateway failed on this request; its log says where")
        if refusal and not has_begun:
            await problem_response(refusal.code, str(refusal))(scope, receive, send_with_headers)

    @contextmanager
    def _counted(self, caller: str) -> Iterator[None]:
        if self._unanswered[caller] >= _UNANSWERED_EACH:
            raise Refused("too_many", f"the limit is {_UNANSWERED_EACH} requests at a time")
        if self._unanswered.total() >= _UNANSWERED_IN_ALL:
            raise Refused("busy", "this gateway works on as many requests as it may")
        self._unanswered[caller] += 1
        try:
            yield
        finally:
            self._unanswered -= collections.Counter([caller])

    def _spend(self, caller: str) -> None:
        """Each request uses up 1/rate of a second, and a caller may run a little ahead."""
        now = time.monotonic()
        spent_until = max(now, self._spent_until.get(caller, now))
        is_allowed = spent_until < now + _BURST_S
        self._spent_until[caller] = spent_until + is_allowed / self._rate
        if not is_allowed:
            raise Refused("too_many", f"the limit is {self._rate:g} requests a second")

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            cause = f"the body is larger than the limit of {self._max_body_bytes:,} bytes"
            raise Refused("too_large", cause)


def _pieces(message: Message) -> Iterator[Message]:
    """Each is sent once the one before has left, so that a connection buffers no more than one."""
    body = message.get("body", b"")
    last = max(len(body) - 1, 0) // SMALL_BYTES * SMALL_BYTES
    for start in range(0, last, SMALL_BYTES):
        yield {**message, "body": body[start : start + SMALL_BYTES], "more_body": True}
    yield {**message, "body": body[last:]} if last else message
