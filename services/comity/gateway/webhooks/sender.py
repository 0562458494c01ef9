"""One attempt to post to an endpoint, at the pace that the endpoint asks for."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from aiohttp import (
    ClientError,
    ClientResponse,
    ClientSession,
    ClientTimeout,
    DummyCookieJar,
)
from prometheus_client import Counter

from comity.gateway.webhooks.endpoints import Endpoint
from comity.gateway.webhooks.message import Message
from comity.runtime import tracing
from comity.runtime.logs import get_logger

log = get_logger("comity.webhooks")

DELIVERIES = Counter(
    "comity_webhook_deliveries",
    "Attempts accepted or failed, messages given up, and endpoints gone",
    ["endpoint", "result"],
    registry=None,
)

_MOST_RESPONSE_BYTES = 64 * 1024
_LONGEST_RETRY_AFTER_S = 3600
_GONE = 410
_OVERLOADED = 429, 502, 503, 504
_UNAVAILABLE = 408, *_OVERLOADED


class Gone(Exception):
    """The endpoint has answered 410: it wants no more."""


class Failure(NamedTuple):
    cause: str
    """A status, or an error's type. An error's text may quote the URL."""
    retry_after_s: float = 0
    is_refusal: bool = False
    """The endpoint itself answered, and not that it is busy or away."""


class Sender:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._slots = asyncio.Semaphore(endpoint.settings.concurrency)
        self._http = ClientSession(
            timeout=ClientTimeout(total=float(endpoint.settings.timeout)),
            cookie_jar=DummyCookieJar(),
            auto_decompress=False,
            headers={"user-agent": "comity"},
        )
        self._paused_until, self._is_gone = 0.0, False

    async def aclose(self) -> None:
        await self._http.close()

    async def attempt(self, message: Message) -> Failure | None:
        """Gives nothing if the endpoint accepts the message. Raises `Gone`."""
        async with self._slots:
            while (pause_s := self._paused_until - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(pause_s)
            if self._is_gone:
                raise Gone
            name, trace = self.endpoint.name, message.traceparent
            with tracing.span("gateway webhook", trace, kind="CLIENT", endpoint=name) as span:
                failure = await self._post(replace(message, traceparent=span.traceparent or trace))
                if failure:
                    span.fail(failure.cause)
        DELIVERIES.labels(name, "failed" if failure else "accepted").inc()
        return failure

    async def _post(self, message: Message) -> Failure | None:
        headers = message.headers(self.endpoint.keys)
        try:
            async with self._http.post(
                self.endpoint.url, data=message.body, headers=headers, allow_redirects=False
            ) as response:
                await _drain(response)
        except (ClientError, OSError, ValueError) as error:
            return Failure(type(error).__name__)
        if 200 <= response.status < 300:
            log.debug("webhook delivered", endpoint=self.endpoint.name, id=message.id)
            return None
        if response.status == _GONE:
            self._is_gone = True
            raise Gone
        retry_after_s = min(_retry_after_s(response), _LONGEST_RETRY_AFTER_S)
        if response.status in _OVERLOADED:
            pause_s = retry_after_s or float(self.endpoint.settings.first_retry)
            self._paused_until = max(self._paused_until, time.monotonic() + pause_s)
        is_refusal = response.status not in _UNAVAILABLE
        return Failure(f"HTTP {response.status}", retry_after_s, is_refusal)


async def _drain(response: ClientResponse) -> None:
    """The status is the answer. A short body is read only so that the connection can be kept."""
    with suppress(ClientError, OSError, asyncio.IncompleteReadError):
        await response.content.readexactly(_MOST_RESPONSE_BYTES)


def _retry_after_s(response: ClientResponse) -> float:
    """A date counts from the response's own `Date`, as the two clocks may disagree."""
    text = response.headers.get("retry-after", "")
    if (date := _http_date(text)) is not None:
        now = _http_date(response.headers.get("date", "")) or datetime.now(UTC)
        return max(0, (date - now).total_seconds())
    try:
        return max(0, int(text))
    except ValueError:
        return 0


def _http_date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
