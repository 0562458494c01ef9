"""Reading a certificate, with every value exact: a signature tells 1 from "1"."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from comity.errors import BadInput
from comity.files.document import TOO_DEEP, refusal
from comity.files.read import FilePath
from comity_contracts.certificate import Certificate
from comity_contracts.model import validate
from comity_contracts.problems import quoted, visible

CertificateSource = FilePath | Mapping[str, Any] | Certificate

MAX_CERTIFICATE_BYTES = 64 * 2**20
"""Above a deal's limit, as indenting a certificate can make it several times as large."""


class NoCertificate(BadInput):
    """The file could be read, and what it holds is at fault."""


def read_certificate(source: CertificateSource) -> Certificate:
    """Also from a closing that holds one. Raises `BadInput`."""
    if isinstance(source, Certificate):
        return source
    content = source if isinstance(source, Mapping) else _read(source)
    try:
        data = _parsed(content) if isinstance(content, bytes) else content
        # With a `document` of its own, a file would show one deal and prove another.
        if isinstance(data, Mapping) and "document" not in data:
            data = data.get("certificate") or data
        return validate(Certificate, data)
    except BadInput as error:
        raise NoCertificate(error.problems) from None


def _read(path: FilePath) -> bytes:
    name = visible(str(path))[:300]
    try:
        with Path(path).open("rb") as file:
            raw = file.read(MAX_CERTIFICATE_BYTES + 1)
    except OSError as error:
        raise refusal(name, None, f"cannot be read: {error.strerror}") from None
    if len(raw) > MAX_CERTIFICATE_BYTES:
        raise refusal(name, None, "is larger than the limit of 64 MiB")
    return raw


def _parsed(raw: bytes) -> object:
    try:
        return json.loads(raw, object_pairs_hook=_without_repeats)
    except BadInput:
        raise
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        cause = f"is not valid JSON at {place}: {error.msg.removesuffix(' at').lower()}"
    except UnicodeDecodeError:
        cause = "is not UTF-8 text"
    except ValueError:
        cause = "has a number with too many digits"
    except RecursionError:
        cause = TOO_DEEP
    raise BadInput.at((), cause)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    data: dict[str, object] = {}
    for key, value in pairs:
        if key in data:
            cause = f"repeats the key {quoted(key)}, which two programs may read differently"
            raise BadInput.at((), cause)
        data[key] = value
    return data
