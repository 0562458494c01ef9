"""Single sign-on: from an OpenID Connect issuer's JWT to what it grants."""

from functools import reduce
from itertools import chain
from typing import Annotated, Any
from urllib.parse import quote

import jwt
import msgspec
from cachetools import LRUCache

from comity.errors import Refused
from comity.gateway.core.clock import BrokerClock
from comity.gateway.core.issuer_keys import ALGORITHMS, IssuerKeys, Key
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.tokens import SCRAPER, SignOnGrant, digest_of
from comity_contracts.names import check_agent_name
from comity_contracts.problems import quoted

_OPERATOR, _METRICS = "comity.operator", "comity.metrics"
_AGENT, _OPENER, _OWNER = "comity.agent.", "comity.opener", "comity.owner"

_ALLOWED = tuple(chain(*ALGORITHMS.values()))
_EARLY_S = 60
"""How far the issuer's clock may be ahead of the broker's."""
_REMEMBERED = 10_000
_MAX_CREDENTIAL_CHARACTERS = 200

_Seconds = Annotated[float, msgspec.Meta(ge=0, le=10**11)]


class _Required(msgspec.Struct):
    iss: str
    aud: str | list[str]
    sub: Annotated[str, msgspec.Meta(min_length=1)]
    exp: _Seconds
    nbf: _Seconds = 0


class UnknownKey(Refused):
    """The issuer may have a new one."""


class SignOn:
    def __init__(self, settings: GatewaySettings, clock: BrokerClock, keys: IssuerKeys) -> None:
        self.keys, self._settings, self._clock = keys, settings, clock
        self._checked: LRUCache[str, tuple[list[Key], SignOnGrant]] = LRUCache(_REMEMBERED)
        """By a JWT's digest: the keys that were known, and its grant."""

    async def grant(self, token: str) -> SignOnGrant:
        try:
            return self.grant_by_known_keys(token)
        except UnknownKey:
            await self.keys.look_for_new()
            return self.grant_by_known_keys(token)

    def grant_by_known_keys(self, token: str) -> SignOnGrant:
        """Raises `Refused`, which quotes nothing that the issuer has not signed."""
        checked = self._checked.get(digest := digest_of(token))
        if checked is None or checked[0] is not self.keys.keys:
            checked = self._checked[digest] = self.keys.keys, self._grant(*self._verified(token))
        if checked[1].has_expired(self._clock.now()):
            raise _unauthorized("has expired")
        return checked[1]

    def _verified(self, token: str) -> tuple[_Required, dict[str, Any]]:
        """The signature comes last, so that only a JWT which is meant for us asks the issuer."""
        try:
            parts = jwt.decode_complete(token, options={"verify_signature": False})
            required = msgspec.convert(parts["payload"], _Required)
        except (jwt.PyJWTError, msgspec.ValidationError, UnicodeError):
            raise _unauthorized("is malformed, or lacks one of iss, aud, sub and exp") from None
        now_s = self._clock.now() / 1000
        audiences = [required.aud] if isinstance(required.aud, str) else required.aud
        if parts["header"].get("alg") not in _ALLOWED:
            raise _unauthorized("is not signed with an asymmetric algorithm")
        if required.iss != self._settings.oidc_issuer:
            raise _unauthorized("is from another issuer")
        if self._settings.oidc_audience not in audiences:
            raise _unauthorized("is meant for another audience")
        if now_s >= required.exp:
            raise _unauthorized("has expired")
        if now_s + _EARLY_S < required.nbf:
            raise _unauthorized("is not valid yet")
        self._require_signature(token, parts["header"].get("kid"))
        return required, parts["payload"]

    def _require_signature(self, token: str, key_id: str | None) -> None:
        keys = [key for key in self.keys.keys if key_id in (None, key.id)]
        if any(_is_signed_by(key, token) for key in keys):
            return
        refusal = Refused if keys and key_id is not None else UnknownKey
        raise refusal("unauthorized", "the JWT is not signed by any of its issuer's keys")

    def _grant(self, required: _Required, claims: dict[str, Any]) -> SignOnGrant:
        roles = _roles(_claim(claims, self._settings.oidc_roles_claim))
        agent = self._holder(roles, claims)
        return SignOnGrant(
            digest=f"{digest_of(required.sub)}-subject",  # so that a subject's JWTs share limits
            agent=agent,
            opener=agent is None or (agent != SCRAPER and _OPENER in roles),
            issued_at=self._clock.now(),
            expires_at=int(1000 * required.exp),
            subject=_issuer_and_subject(required),
            is_owner=_OWNER in roles,
        )

    def _holder(self, roles: set[str], claims: dict[str, Any]) -> str | None:
        names = {role.removeprefix(_AGENT) for role in roles if role.startswith(_AGENT)}
        if len(names) + bool(roles & {_OPERATOR, _METRICS}) > 1:
            raise Refused("forbidden", "the JWT's roles name more than one holder; ask for one")
        if _OPERATOR in roles:
            return None
        if _METRICS in roles:
            return SCRAPER
        own_claim = self._settings.oidc_agent_claim
        name = names.pop() if names else _claim(claims, own_claim) if own_claim else None
        if not isinstance(name, str):
            wanted = f"{_AGENT}NAME, {_OPERATOR} or {_METRICS}"
            place = quoted(self._settings.oidc_roles_claim)
            raise Refused("forbidden", f"the JWT names no agent: its claim {place} needs {wanted}")
        try:
            return check_agent_name(name)
        except ValueError as error:
            raise Refused("forbidden", f"the JWT names {quoted(name)}, which {error}") from None


def _unauthorized(cause: str) -> Refused:
    return Refused("unauthorized", f"the JWT {cause}")


def _is_signed_by(key: Key, token: str) -> bool:
    try:
        jwt.PyJWS(options={"verify_signature": True, "enforce_minimum_key_length": True}).decode(
            token, key.public, key.algorithms
        )
    except jwt.PyJWTError:
        return False
    return True


def _claim(claims: dict[str, Any], name: str) -> object:
    """Dots lead into objects, unless the name is a URL, as some issuers require."""
    steps = [name] if "://" in name else name.split(".")
    start: object = claims
    return reduce(lambda at, step: at.get(step) if isinstance(at, dict) else None, steps, start)


def _roles(claim: object) -> set[str]:
    """A list, or text with spaces between, as in `scope`."""
    listed = claim.split() if isinstance(claim, str) else claim if isinstance(claim, list) else []
    return {role for role in listed if isinstance(role, str)}


def _issuer_and_subject(required: _Required) -> str:
    named = f"{required.iss}#{quote(required.sub, safe='@|:/', errors='replace')}"
    if len(named) <= _MAX_CREDENTIAL_CHARACTERS:
        return named
    return f"{required.iss}#sha256={digest_of(required.sub)}"
