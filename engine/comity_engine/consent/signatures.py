"""Signatures: a compact JWS with Ed25519, over the RFC 8785 form of a document.

The payload is left out (RFC 7515, appendix F), so a certificate holds its document once. The header
holds the public key. That shows that some key signed; whose it is must be known from elsewhere.
It names the party too, so that nobody can pass the signature off as one for the other side.
"""

from base64 import urlsafe_b64encode
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import rfc8785

from comity_contracts.problems import BadInput

Jwk = Mapping[str, Any]

_ALGORITHM = "EdDSA"
_CURVE = {"crv": "Ed25519", "kty": "OKP"}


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
    return _CURVE | {"x": str(key["x"])}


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
    from jwt import PyJWK, PyJWS, PyJWTError

    protected, dots, value = signature.partition("..")
    whole, reader = f"{protected}.{_base64(payload)}.{value}", PyJWS([_ALGORITHM])
    if not dots or not signature.isascii():
        raise BadInput.at(("signature",), "is not a compact JWS with its payload left out")
    try:
        header = reader.get_unverified_header(signature)
        if header.get("party", party) != party:
            raise BadInput.at(("signature",), "was made for another party")
        named = key or header.get("jwk")
        if not isinstance(named, Mapping) or not _CURVE.items() <= named.items():
            raise BadInput.at(("signature",), "has no Ed25519 key as `jwk` in its header")
        public = public_part(named)
        reader.decode(whole, PyJWK(public, _ALGORITHM), [_ALGORITHM])
    except PyJWTError:
        under = "the key given" if key else "its own key"
        raise BadInput.at(
            ("signature",), f"does not hold for this document under {under}"
        ) from None
    return public


def _base64(data: bytes) -> str:
    return urlsafe_b64encode(data).rstrip(b"=").decode()
