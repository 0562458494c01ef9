"""Requests and event streams that ride out a gateway's absence. Every one is safe to repeat."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, Self
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from msgspec import DecodeError
from msgspec.json import decode, encode
from yarl import URL

from comity.errors import BusError, Refused
from comity.gateway_client.settings import GatewayAccess
from comity.runtime import tracing
from comity.runtime.logs import get_logger
from comity_contracts.names import LINK_SECRET_HEADER
from comity_contracts.problems import visible

log = get_logger(__name__)

REQUESTS_AT_ONCE = 200
"""A write waits for several round trips to Kafka, so fewer would not reach a token's rate."""

_FIRST_CONTACT_S = 6
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 4.0
"""A gateway that starts gives its callers 10 s to come back."""
_LONGEST_RETRY_AFTER_S = 300
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=_FIRST_CONTACT_S, sock_read=50)
"""A write has its verdict in 30 s, and an idle stream a comment every 15."""
_IDLE_S = 2
"""Less than a server keeps a connection that is not used."""
_LARGEST_EVENT_BYTES = 128 * 2**20


class Event(NamedTuple):
    type: str
    id: str | None
    data: bytes


class Answer(NamedTuple):
    status: int
    data: Any


class Invalid(Refused):
    """The gateway found faults in a request's body. Its text may quote that body."""


class _Passing(Exception):
    """A fault that may pass. The text is comity's own, as aiohttp's errors hold the headers."""

    def __init__(self, cause: str, pause_s: float = 0, code: str | None = None) -> None:
        super().__init__(cause)
        self.pause_s, self.code = pause_s, code


def path_of(negotiation: str, step: str = "") -> str:
    return f"/negotiations/{quote(negotiation, safe='')}{step}"


class Connection:
    """Use it with `async with`. A refusal raises `Refused`, and a lasting fault `BusError`."""

    def __init__(self, access: GatewayAccess, link_secret: str | None = None) -> None:
        self.url, self._access = access.gateway, access
        self._secret = {LINK_SECRET_HEADER: link_secret} if link_secret else {}
        self.last_fault: str | None = None
        """Unset once a request has gone through."""

    async def __aenter__(self) -> Self:
        access = self._access
        is_direct = access.is_local or proxy_bypass(urlsplit(self.url).hostname or "")
        self._proxy = getproxies().get("https") if access.is_encrypted and not is_direct else None
        self._base, self._turns = f"{URL(self.url)}/v1", asyncio.Semaphore(REQUESTS_AT_ONCE)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_S),
            headers={"Authorization": f"Bearer {access.token.get_secret_value()}", **self._secret},
            timeout=_TIMEOUT,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def caller(self) -> dict[str, Any]:
        """Whom the token stands for. It waits for a gateway that starts, but not long for none."""
        give_up_at, pauses = time.monotonic() + _FIRST_CONTACT_S, _pauses()
        while True:
            try:
                caller = (await self._attempt("GET", "/me", None, {})).data
            except _Passing as fault:
                if fault.code is None and time.monotonic() > give_up_at:
                    raise BusError(f"cannot reach a gateway at {self.url}: {fault}") from None
                await self._wait_out(fault, pauses)
            except Refused as refusal:
                raise BusError(f"cannot use the gateway at {self.url}: {refusal}") from None
            else:
                if not (isinstance(caller, dict) and "operator" in caller):
                    raise BusError(f"{self.url} does not answer as a comity gateway does")
                return caller

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        traceparent: str | None = None,
        give_up_on: Collection[str] = (),
    ) -> Answer:
        """It tries again after any fault that may pass, but for the codes in `give_up_on`."""
        content, pauses = None if body is None else encode(body), _pauses()
        traceparent = traceparent or tracing.current()
        headers = {"traceparent": traceparent} if traceparent else {}
        headers |= {"Content-Type": "application/json"} if content else {}
        async with self._turns:  # held while it waits, so that a backlog adds nothing to the load
            while True:
                try:
                    return await self._attempt(method, path, content, headers)
                except _Passing as fault:
                    if fault.code and fault.code in give_up_on:
                        raise Refused(fault.code, str(fault)) from None
                    await self._wait_out(fault, pauses)

    async def events(self, path: str, last_id: str | None) -> AsyncGenerator[Event, None]:
        """Without end, and with no gap where it has to connect again."""
        pauses = _pauses()
        while True:
            headers, began_at = {"Last-Event-ID": last_id} if last_id else {}, time.monotonic()
            fault = None
            try:
                async with self._response("GET", path, None, headers) as response:
                    async for event in _events_in(response.content):
                        last_id = event.id or last_id
                        yield event
            except _Passing as error:
                fault = error
            if time.monotonic() > began_at + _LONGEST_PAUSE_S:
                pauses = _pauses()
            await (self._wait_out(fault, pauses) if fault else asyncio.sleep(next(pauses)))

    async def _attempt(
        self, method: str, path: str, content: bytes | None, headers: Mapping[str, str]
    ) -> Answer:
        async with self._response(method, path, content, headers) as response:
            body = await response.read()
        with suppress(DecodeError, UnicodeDecodeError):
            return Answer(response.status, decode(body) if body else None)
        raise _Passing("the answer is not JSON")

    @asynccontextmanager
    async def _response(
        self, method: str, path: str, content: bytes | None, headers: Mapping[str, str]
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        url = URL(self._base + path, encoded=True)  # or an id such as `..` would be resolved
        error: Exception
        try:
            async with self._session.request(
                method, url, data=content, headers=headers, allow_redirects=False, proxy=self._proxy
            ) as response:
                if response.status >= 300:
                    raise await self._fault_in(response)
                self.last_fault = None
                yield response
                return
        except aiohttp.ClientConnectorCertificateError:
            way_out = "if it is from your own authority, name that one's file in SSL_CERT_FILE"
            error = BusError(f"the certificate of {self.url} is not trusted; {way_out}")
        except aiohttp.ClientConnectorError as cause:
            error = _Passing(f"no connection ({type(cause.os_error).__name__})")
        except (aiohttp.ClientError, TimeoutError) as cause:
            error = _Passing(f"the connection broke ({type(cause).__name__})")
        raise error

    async def _fault_in(self, response: aiohttp.ClientResponse) -> Exception:
        status, problem = response.status, {}
        if status < 400:
            cause = "the token follows no redirect, so give the gateway's own address"
            return BusError(f"{self.url} redirects elsewhere; {cause}")
        if status == 401:
            cause = "it is unknown, expired or revoked; ask the operator for a new one"
            return BusError(f"the gateway at {self.url} refuses the token: {cause}")
        if response.content_type == "application/problem+json":
            with suppress(DecodeError, UnicodeDecodeError):
                problem = decode(await response.read(), type=dict)
        # A proxy answers in its own way, for one thing while the gateway behind it is away.
        code = problem.get("code") or {413: "too_large", 429: "too_many"}.get(status)
        cause = visible(str(problem.get("detail", f"the answer has the status {status}")))
        if code is None or status in (408, 429) or status >= 500:
            asked = response.headers.get("Retry-After", "")
            pause_s = min(float(asked), _LONGEST_RETRY_AFTER_S) if asked.isdecimal() else 0
            return _Passing(cause, pause_s, code)
        return (Invalid if problem.get("errors") else Refused)(code, cause)

    async def _wait_out(self, fault: _Passing, pauses: Iterator[float]) -> None:
        if self.last_fault is None:
            write = log.debug if fault.code == "too_many" else log.warning
            write("trying again", gateway=self.url, cause=str(fault))
        self.last_fault = str(fault)
        await asyncio.sleep(max(fault.pause_s, next(pauses)))


def _pauses() -> Iterator[float]:
    """By lot, so that those who were cut off together do not come back together."""
    pause = _FIRST_PAUSE_S
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(2 * pause, _LONGEST_PAUSE_S)


async def _events_in(content: aiohttp.StreamReader) -> AsyncIterator[Event]:
    """As a gateway writes them: with one line for each field. One that is cut off is dropped."""
    unread = bytearray()
    async for chunk in content.iter_any():
        unread += chunk
        if unread.find(b"\n\n", max(0, len(unread) - len(chunk) - 1)) < 0:
            if len(unread) > _LARGEST_EVENT_BYTES:
                raise BusError(f"the gateway sent an event of over {_LARGEST_EVENT_BYTES:,} bytes")
            continue
        *frames, rest = bytes(unread).split(b"\n\n")
        unread = bytearray(rest)
        for frame in frames:
            fields = dict(line.partition(b": ")[::2] for line in frame.split(b"\n"))
            if type := fields.get(b"event"):
                id = fields.get(b"id", b"").decode() or None
                yield Event(type.decode(), id, fields.get(b"data", b""))
