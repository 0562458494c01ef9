"""Posting to one endpoint until it accepts, or until it is time to give up."""

import asyncio
import random
import time
from contextlib import suppress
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
from comity.runtime.logs import get_logger

log = get_logger("comity.webhooks")

DELIVERIES = Counter(
    "comity_webhook_deliveries",
    "Attempts accepted or failed, and agreements given up",
    ["endpoint", "result"],
    registry=None,
)
LONGEST_WAIT_S = 300
MAX_STRIKES = 10
"""A strike is a failure that the agreement seems to be the cause of, as others were accepted."""

_MOST_RESPONSE_BYTES = 64 * 1024
_WARN_EVERY_S = 10
_UNAVAILABLE = 408, 429, 502, 503, 504


class _Failure(NamedTuple):
    cause: str
    """A status, or an error's type. An error's text may quote the URL."""
    retry_after_s: int = 0
    is_refusal: bool = False
    """The endpoint itself answered, and not that it is busy or away."""


class Sender:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._slots = asyncio.Semaphore(endpoint.settings.concurrency)
        self._http = ClientSession(
            timeout=ClientTimeout(total=float(endpoint.settings.timeout)),
            cookie_jar=DummyCookieJar(),
            auto_decompress=False,
            headers={"user-agent": "comity"},
        )
        self._accepted = 0
        self._quiet_until = 0.0

    async def aclose(self) -> None:
        await self._http.close()

    async def deliver(self, message: Message) -> str | None:
        """Gives nothing once the endpoint has accepted the message, and otherwise the cause."""
        settings = self._endpoint.settings
        accepted_at_first = self._accepted
        failure = await self._attempt(message)
        give_up = time.monotonic() + float(settings.give_up_after)
        attempts, strikes, wait_s = 1, 0, float(settings.first_retry)
        while failure and strikes < MAX_STRIKES and (left_s := give_up - time.monotonic()) > 0:
            self._warn(message, failure, attempts)
            accepted_lately = self._accepted
            pause_s = max(wait_s * random.uniform(0.8, 1.2), failure.retry_after_s)
            await asyncio.sleep(min(pause_s, left_s))
            failure = await self._attempt(message)
            attempts, wait_s = attempts + 1, min(2 * wait_s, LONGEST_WAIT_S)
            # Refused agreements may fill the feed, and then no other can show signs of life.
            is_refusal = failure is not None and failure.is_refusal
            strikes += self._accepted > (accepted_at_first if is_refusal else accepted_lately)
        return failure and f"attempt {attempts} was the last: {failure.cause}"

    async def _attempt(self, message: Message) -> _Failure | None:
        failure = await self._post(message)
        DELIVERIES.labels(self._endpoint.name, "failed" if failure else "accepted").inc()
        return failure

    async def _post(self, message: Message) -> _Failure | None:
        async with self._slots:
            headers = message.headers(self._endpoint.keys)
            try:
                async with self._http.post(
                    self._endpoint.url, data=message.body, headers=headers, allow_redirects=False
                ) as response:
                    await _drain(response)
            except (ClientError, OSError, ValueError) as error:
                return _Failure(type(error).__name__)
        if not 200 <= response.status < 300:
            is_refusal = response.status not in _UNAVAILABLE
            return _Failure(f"HTTP {response.status}", _retry_after_s(response), is_refusal)
        self._accepted += 1
        log.debug("webhook delivered", endpoint=self._endpoint.name, id=message.id)
        return None

    def _warn(self, message: Message, failure: _Failure, attempts: int) -> None:
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + _WARN_EVERY_S
            log.warning(
                "webhook failed; trying again",
                endpoint=self._endpoint.name,
                id=message.id,
                attempts=attempts,
                cause=failure.cause,
            )


async def _drain(response: ClientResponse) -> None:
    """The status is the answer. A short body is read only so that the connection can be kept."""
    with suppress(ClientError, OSError, asyncio.IncompleteReadError):
        await response.content.readexactly(_MOST_RESPONSE_BYTES)


def _retry_after_s(response: ClientResponse) -> int:
    try:
        return min(int(response.headers.get("retry-after", "0")), LONGEST_WAIT_S)
    except ValueError:
        return 0
