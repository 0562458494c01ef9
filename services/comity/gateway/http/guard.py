"""What every request passes first: the limits on rate and size, and safe response headers."""

import time
from collections.abc import Callable

from cachetools import LRUCache
from prometheus_client import Counter
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from comity.errors import Refused
from comity.gateway.http.problems import problem_response
from comity.runtime.logs import get_logger, whereabouts

log = get_logger("comity.gateway")

RESPONSES = Counter("comity_gateway_responses", "Responses begun", ["status"], registry=None)

_PROBES = ("/healthz", "/readyz")
_BURST_S = 2
_REMEMBERED_CALLERS = 50_000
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

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        has_begun, received = False, 0

        async def send_with_headers(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                RESPONSES.labels(message["status"]).inc()
                has_begun, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(received)
            return message

        try:
            self._admit(scope)
            await self._app(scope, receive_within_limit, send_with_headers)
            return
        except Refused as error:
            refusal = error
        except Exception as error:
            log.error("request failed", cause=whereabouts(error))
            refusal = Refused("error", "the gateway failed on this request; its log says where")
        if not has_begun:
            await problem_response(refusal.code, str(refusal))(scope, receive, send_with_headers)

    def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        if scope["path"] not in _PROBES:
            self._spend(self._identify(headers) or (scope["client"] or ("",))[0])
        self._check_size(int(headers.get("content-length", 0)))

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
