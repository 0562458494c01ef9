"""Reading a certificate, with every value exact: a signature tells 1 from "1"."""

import json
from collections.abc import Mapping
from typing import Any

from comity.errors import BadInput
from comity.files.document import TOO_DEEP
from comity.files.read import FilePath, read_bytes
from comity_contracts.certificate import Certificate
from comity_contracts.model import validate
from comity_contracts.problems import quoted

CertificateSource = FilePath | Mapping[str, Any] | Certificate

MAX_CERTIFICATE_BYTES = 64 * 2**20
"""Above a deal's limit, as indenting a certificate can make it several times as large."""


class NoCertificate(BadInput):
    """The file could be read, and what it holds is at fault."""


def read_certificate(source: CertificateSource) -> Certificate:
    """Also from a closing that holds one. Raises `BadInput`."""
    if isinstance(source, Certificate):
        return source
    content = (
        source if isinstance(source, Mapping) else read_bytes(source, MAX_CERTIFICATE_BYTES)[0]
    )
    try:
        data = _parsed(content) if isinstance(content, bytes) else content
        # With a `document` of its own, a file would show one deal and prove another.
        if isinstance(data, Mapping) and "document" not in data:
            data = data.get("certificate") or data
        return validate(Certificate, data)
    except BadInput as error:
        raise NoCertificate(error.problems) from None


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
