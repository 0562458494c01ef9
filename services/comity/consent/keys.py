"""Ed25519 keys, as JWKs. No message here quotes anything from a key's file."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from comity.errors import BadInput
from comity.files.document import refusal, writing
from comity.files.read import FilePath, read_bytes
from comity_contracts.problems import visible
from comity_engine import Jwk, public_part

KeySource = FilePath | Jwk


def new_key() -> dict[str, Any]:
    """A private one, which holds its public part too."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from jwt.algorithms import OKPAlgorithm

    return dict(OKPAlgorithm.to_jwk(Ed25519PrivateKey.generate(), as_dict=True))


def write_key_pair(key: Jwk, private: Path, public: Path) -> None:
    """Both files or neither, and never in the place of another."""
    written: list[Path] = []
    try:
        for path, part, mode in (public, public_part(key), 0o644), (private, key, 0o600):
            if os.path.lexists(path):
                cause = "exists, and a key is never replaced; choose another name"
                raise refusal(visible(str(path)), None, cause)
            with writing(str(path), is_first_try=True):
                descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
            written.append(path)
            with writing(str(path)), os.fdopen(descriptor, "w", encoding="ascii") as file:
                file.write(json.dumps(part, sort_keys=True) + "\n")
    except BaseException:
        for path in written:
            path.unlink()
        raise


def read_private_key(source: KeySource) -> Jwk:
    """Raises `BadInput`."""
    from jwt import PyJWTError
    from jwt.algorithms import OKPAlgorithm

    with _key_in(source) as key:
        public = public_part(key)
        if "d" not in key:
            raise BadInput.at((), "is a public key; signing takes the private one, NAME.key")
        private = public | {"d": str(key["d"])}
        try:
            OKPAlgorithm.from_jwk(private)
        except (PyJWTError, ValueError):
            raise BadInput.at((), "is damaged: its `x` does not belong to its `d`") from None
        return private


def read_public_key(source: KeySource) -> Jwk:
    """Raises `BadInput`. Of a private key, it gives the public part."""
    with _key_in(source) as key:
        return public_part(key)


@contextmanager
def _key_in(source: KeySource) -> Iterator[Jwk]:
    """Gives the problems that are raised within the file's name."""
    key, name = (source, "key") if isinstance(source, Mapping) else _read(source)
    try:
        yield key
    except BadInput as error:
        raise refusal(name, None, error.sealed) from None


def _read(path: FilePath) -> tuple[Jwk, str]:
    if os.fspath(path).lstrip().startswith(("{", "-----")):  # a message would name it as a file
        raise refusal("key", None, "is a key's text; give the path of its file, or a mapping")
    raw, name = read_bytes(path)
    try:
        key = json.loads(raw)
    except (ValueError, RecursionError):
        key = None
    if not isinstance(key, dict):
        raise refusal(name, None, "is not a JWK, which is a JSON object; `comity keygen` makes one")
    return key, name
