"""Records on the bus: CloudEvents 1.0 with JSON data, keyed by the negotiation's id."""

import re
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

import msgspec
from aiokafka.partitioner import murmur2

from comity.errors import BadInput
from comity.runtime.logs import get_logger

log = get_logger(__name__)

Headers = Sequence[tuple[str, bytes | None]]

TYPE_PREFIX = "comity."
RECORD_OVERHEAD_BYTES = 1024
"""More than a record's headers and its batch's framing take."""

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_MAX_ID_CHARACTERS = 200

# Fractions stay the text they were written as, so that no float rounds them.
_decode = msgspec.json.Decoder(float_hook=str).decode


class Incoming(Protocol):
    """A record as aiokafka hands it over."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers


@dataclass(slots=True, repr=False)
class Outgoing:
    topic: str
    partition: int
    key: bytes | None
    value: bytes | None
    headers: Headers = ()

    @property
    def size(self) -> int:
        """At least what the record counts for against a topic's limit."""
        return len(self.key or b"") + len(self.value or b"") + RECORD_OVERHEAD_BYTES


@dataclass(slots=True, repr=False)
class Envelope:
    type: str
    id: str | None
    traceparent: str | None
    data: dict[str, Any]


def partition_of(key: bytes, partitions: int) -> int:
    """Where Java's default partitioner puts a key."""
    return int(murmur2(key) & 0x7FFFFFFF) % partitions


def event_headers(source: str, type: str, id: str, traceparent: str | None = None) -> Headers:
    headers = [("ce_id", id.encode()), *_headers_of_kind(source, type)]
    if traceparent:
        # CloudEvents readers look for the first, and OpenTelemetry for the second.
        headers += [("ce_traceparent", traceparent.encode()), ("traceparent", traceparent.encode())]
    return headers


@lru_cache(maxsize=256)
def _headers_of_kind(source: str, type: str) -> Sequence[tuple[str, bytes]]:
    return (
        ("ce_specversion", b"1.0"),
        ("ce_source", source.encode()),
        ("ce_type", f"{TYPE_PREFIX}{type}".encode()),
        ("content-type", b"application/json"),
    )


def valid_traceparent(text: object) -> str | None:
    """W3C Trace Context has one that cannot be read passed over, not refused."""
    return text if isinstance(text, str) and _TRACEPARENT.fullmatch(text) else None


def traceparent_of(record: Incoming | Outgoing) -> str | None:
    headers = dict(record.headers)
    return valid_traceparent(_text(headers.get("ce_traceparent") or headers.get("traceparent")))


def read_event(record: Incoming) -> Envelope:
    """Reads binary and structured mode. Raises `BadInput`, which quotes nothing of the record."""
    if record.value is None:
        raise BadInput.at((), "the record has no value")
    headers = dict(record.headers)
    data = _json_object(_without_schema_id(record.value))
    trace = traceparent_of(record)
    if "specversion" in data:
        type, id = data.get("type"), data.get("id")
        trace = valid_traceparent(data.get("traceparent")) or trace
        data = _structured_data(data)
    else:
        type, id = _text(headers.get("ce_type")), _text(headers.get("ce_id"))
    type = type.removeprefix(TYPE_PREFIX) if isinstance(type, str) else data.get("type")
    if not isinstance(type, str):
        raise BadInput.at(("type",), "is missing from both the CloudEvent and its data")
    return Envelope(type, id[:_MAX_ID_CHARACTERS] if isinstance(id, str) else None, trace, data)


@contextmanager
def passed_over_if_unreadable(record: Incoming) -> Iterator[None]:
    try:
        yield
    except (BadInput, msgspec.DecodeError) as error:
        cause = error.sealed if isinstance(error, BadInput) else type(error).__name__
        place = f"{record.topic}:{record.partition}:{record.offset}"
        log.error("unreadable record", place=place, cause=cause)


def _text(header: bytes | None) -> str | None:
    return header.decode(errors="replace") if header else None


def _without_schema_id(value: bytes) -> bytes:
    """A schema registry's serializer puts a zero and an id of four bytes before the JSON."""
    return value[5:] if value.startswith(b"\0") else value


def _json_object(value: bytes) -> dict[str, Any]:
    try:
        data = _decode(value)
    except msgspec.DecodeError as error:
        raise BadInput.at((), f"the value is not JSON ({error})") from None
    except UnicodeDecodeError:
        raise BadInput.at((), "the value is not JSON in UTF-8") from None
    except RecursionError:
        raise BadInput.at((), "the value is nested too deeply") from None
    if not isinstance(data, dict):
        raise BadInput.at((), "the value is not a JSON object")
    return data


def _structured_data(event: dict[str, Any]) -> dict[str, Any]:
    if isinstance(data := event.get("data"), dict):
        return data
    try:
        value = b64decode(event["data_base64"])
    except (KeyError, TypeError, ValueError):
        raise BadInput.at(("data",), "the CloudEvent holds no JSON object") from None
    return _json_object(value)
