"""An OpenID Connect issuer's public keys, found by discovery and kept up to date."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import jwt
import msgspec
from aiohttp import ClientError, ClientSession

from comity.errors import ComityError, Refused
from comity.runtime.logs import get_logger
from comity.runtime.network import is_protected

log = get_logger("comity.gateway")

T = TypeVar("T")

ALGORITHMS = {
    "RSA": ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    "EC": ("ES256", "ES384", "ES512"),
    "OKP": ("EdDSA",),
}
"""By key type. None is symmetric, or whoever knows the public key could sign."""

REFRESH_EVERY_S = 300
LEAST_GAP_S = 5
"""Between two fetches that unknown keys cause, however many come."""

_TIMEOUT_S = 5
_MAX_DOCUMENT_BYTES = 2**20


class Key(NamedTuple):
    id: str | None
    public: Any
    algorithms: list[str]


class _Discovery(msgspec.Struct):
    issuer: str
    jwks_uri: str


class _KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


class IssuerKeys:
    def __init__(self, issuer: str, clock: Callable[[], float] = time.monotonic) -> None:
        self.keys: list[Key] = []
        """The last that could be fetched. Each fetch gives a new list."""
        self.is_reachable = False
        self._issuer, self._clock = issuer, clock
        self._fetching: asyncio.Task[None] | None = None
        self._next_look = 0.0

    async def run(self) -> None:
        """So that a key which the issuer has withdrawn stops working."""
        while True:
            await self.refresh()
            await asyncio.sleep(REFRESH_EVERY_S if self.is_reachable else LEAST_GAP_S)

    async def look_for_new(self) -> None:
        """For a JWT whose key is unknown. Raises `Refused` if the issuer cannot say."""
        if self._fetching:
            await self.refresh()
        elif self._clock() >= self._next_look:
            self._next_look = self._clock() + LEAST_GAP_S
            await self.refresh()
        if not self.is_reachable:
            raise Refused("unavailable", "the gateway cannot get the keys of the JWT's issuer")

    async def refresh(self) -> None:
        """All who ask meanwhile share one fetch, which outlives any of them."""
        self._fetching = self._fetching or asyncio.create_task(self._replace_keys())
        await asyncio.shield(self._fetching)

    async def _replace_keys(self) -> None:
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                self.keys, self.is_reachable = await self._fetch(), True
        except (ComityError, ClientError, TimeoutError, ValueError) as error:
            self.is_reachable = False
            cause = str(error) or f"no answer within {_TIMEOUT_S} s"
            log.error("cannot get the issuer's keys", issuer=self._issuer, cause=cause)
        finally:
            self._fetching = None

    async def _fetch(self) -> list[Key]:
        async with ClientSession() as http:
            url = f"{self._issuer.rstrip('/')}/.well-known/openid-configuration"
            found = await _document(http, url, _Discovery)
            if found.issuer != self._issuer:
                raise ComityError(f"it calls itself {found.issuer!r}; set exactly that")
            if not is_protected(found.jwks_uri):
                raise ComityError(f"its jwks_uri {found.jwks_uri!r} is not https")
            return list(_signing_keys(await _document(http, found.jwks_uri, _KeySet)))


async def _document(http: ClientSession, url: str, shape: type[T]) -> T:
    async with http.get(url, allow_redirects=False) as response:
        if response.status != 200:
            raise ComityError(f"{url} answers {response.status}")
        body = bytearray()
        async for piece in response.content.iter_any():
            body += piece
            if len(body) > _MAX_DOCUMENT_BYTES:
                raise ComityError(f"{url} is larger than {_MAX_DOCUMENT_BYTES:,} bytes")
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ComityError(f"{url} cannot be read: {error}") from None


def _signing_keys(found: _KeySet) -> Iterator[Key]:
    """A set may also hold keys for encryption, or of kinds that are unknown here."""
    for jwk in found.keys:
        with suppress(jwt.PyJWTError, KeyError, TypeError, ValueError):
            algorithms = [each for each in ALGORITHMS[jwk["kty"]] if jwk.get("alg", each) == each]
            # With `d`, the private key is published, and anybody could sign.
            if algorithms and jwk.get("use", "sig") == "sig" and "d" not in jwk:
                yield Key(jwk.get("kid"), jwt.PyJWK(jwk, algorithms[0]).key, algorithms)
