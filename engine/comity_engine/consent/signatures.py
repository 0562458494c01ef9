"""Signatures: a compact JWS with Ed25519, over the RFC 8785 form of a document.

The payload is left out (RFC 7515, appendix F), so a certificate holds its document once. The header
holds the public key. That shows that some key signed; whose it is must be known from elsewhere.
It names the party too, so that nobody can pass the signature off as one for the other side.
"""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import rfc8785

from comity_contracts.problems import BadInput, inside

Jwk = Mapping[str, Any]

_ALGORITHM = "EdDSA"
_CURVE = {"crv": "Ed25519", "kty": "OKP"}
_FIELD_PRIME = 2**255 - 19
_is_32_bytes = re.compile(r"[\w-]{42}[AEIMQUYcgkosw048]", re.ASCII).fullmatch
"""In the one spelling that base64url has for them, so that a key has one thumbprint."""


def canonical(document: Mapping[str, Any]) -> bytes:
    """Raises `BadInput`."""
    try:
        return rfc8785.dumps(dict(document))
    except (rfc8785.CanonicalizationError, RecursionError):
        raise BadInput.at(("document",), "has a value that RFC 8785 has no form for") from None


def public_part(key: Jwk) -> dict[str, str]:
    """Raises `BadInput` unless it is an Ed25519 key."""
    if any(key.get(field) != word for field, word in _CURVE.items()) or "x" not in key:
        raise BadInput.at((), "is not an Ed25519 key as a JWK")
    if not isinstance(x := key["x"], str) or not _is_32_bytes(x):
        raise BadInput.at((), "is damaged: its `x` is not 32 bytes in base64url")
    if _has_small_order(x):
        raise BadInput.at((), "is a weak key, under which anybody can sign")
    return _CURVE | {"x": x}


def _has_small_order(x: str) -> bool:
    """OpenSSL takes these eight points, under which one signature holds for many documents."""
    y = int.from_bytes(_bytes(x), "little") % 2**255
    of_order_8 = 121666 * (2 * y**2 - 1) - 121665 * y**4
    return y * (y**2 - 1) * of_order_8 % _FIELD_PRIME == 0


def thumbprint(key: Jwk) -> str:
    """A key's name by RFC 7638, for people to compare."""
    return _base64(sha256(canonical(public_part(key))).digest())


def sign(document: Mapping[str, Any], party: str, private_key: Jwk) -> str:
    from jwt import PyJWK, PyJWS  # slow to import

    header = {"typ": None, "jwk": public_part(private_key), "party": party}
    key = PyJWK(dict(private_key), _ALGORITHM)
    protected, _, signature = (
        PyJWS().encode(canonical(document), key, _ALGORITHM, header).split(".")
    )
    return f"{protected}..{signature}"


def signer(signature: str, payload: bytes, party: str, key: Jwk | None = None) -> dict[str, str]:
    """The public key under which it holds: the one given, or else the one in its header.

    `payload` is the `canonical` document. Raises `BadInput` if it does not hold.
    """
    from jwt import PyJWK

    with inside("signature"):
        header = _header(signature)
        if header.get("party", party) != party:
            raise BadInput.at((), "was made for another party")
        try:
            own = public_part(header["jwk"] if isinstance(header.get("jwk"), dict) else key or {})
        except BadInput:
            raise BadInput.at((), "has no Ed25519 key as `jwk` in its header") from None
        if key and own != public_part(key):
            keys = f"{thumbprint(own)}, and the key given is {thumbprint(key)}"
            raise BadInput.at((), f"names another key: {keys}")
        # `PyJWS.decode` would check the payload's base64 a character at a time, for each party.
        protected, _, value = signature.encode().split(b".")
        signed, public = protected + b"." + _base64(payload).encode(), PyJWK(own, _ALGORITHM)
        if not public.Algorithm.verify(signed, public.key, _bytes(value.decode())):
            under = "the key given" if key else "its own key"
            raise BadInput.at((), f"does not hold for this document under {under}")
    return own


def _header(signature: str) -> dict[str, Any]:
    from jwt import PyJWS, PyJWTError

    try:
        is_detached = signature.isascii() and signature.split(".")[1:-1] == [""]
        header = PyJWS().get_unverified_header(signature) if is_detached else None
    except PyJWTError:
        header = None
    if header is None:
        raise BadInput.at((), "is not a compact JWS with its payload left out")
    if header.get("alg") != _ALGORITHM or header.keys() & {"b64", "crit"}:
        raise BadInput.at((), f"must have the `alg` {_ALGORITHM}, and no `b64` or `crit`")
    return header


def _base64(data: bytes) -> str:
    return urlsafe_b64encode(data).rstrip(b"=").decode()


def _bytes(text: str) -> bytes:
    return urlsafe_b64decode(text + "==")
