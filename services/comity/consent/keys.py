"""Ed25519 keys, as JWKs."""

from typing import Any


def new_key() -> dict[str, Any]:
    """A private one, which holds its public part too."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from jwt.algorithms import OKPAlgorithm

    return dict(OKPAlgorithm.to_jwk(Ed25519PrivateKey.generate(), as_dict=True))
