"""From a path to documents: one for a file, or one for each line of a batch."""

import json
import os
from collections.abc import Iterator, Set
from contextlib import contextmanager
from io import BufferedReader, TextIOWrapper
from pathlib import Path

from comity.files.document import Document, refusal
from comity.files.json_reader import NotJson, read_json
from comity_contracts.limits import MAX_FILE_BYTES
from comity_contracts.problems import BadInput, visible

FilePath = str | os.PathLike[str]

_NOT_UNICODE = "is not UTF-8 text; save the file as UTF-8"


def is_batch(path: FilePath) -> bool:
    return Path(path).suffix.lower() in (".jsonl", ".ndjson")


def read_bytes(path: FilePath, most_bytes: int = MAX_FILE_BYTES) -> tuple[bytes, str]:
    """A whole file within the limit, and its name for messages."""
    with _opened(path) as (file, name):
        raw = file.read(most_bytes + 1)
    if len(raw) > most_bytes:
        raise refusal(name, None, too_large(most_bytes))
    return raw, name


def too_large(most_bytes: int) -> str:
    return f"is larger than the limit of {most_bytes // 2**20} MiB"


def read_document(path: FilePath, null_ids: Set[str] = frozenset()) -> Document:
    """YAML or JSON. `null_ids` are the deal's ids that YAML would otherwise read as null."""
    raw, name = read_bytes(path)
    try:
        text = raw.decode(json.detect_encoding(raw)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise refusal(name, raw.count(b"\n", 0, error.start) + 1, _NOT_UNICODE) from None
    if text.strip() and (Path(path).suffix.lower() == ".json" or is_batch(path)):
        return read_json(text, name)
    if text.lstrip().startswith("{"):
        try:
            return read_json(text, name)
        except NotJson:
            pass
    from comity.files.yaml_reader import read_yaml  # JSON need not wait for PyYAML to load

    return read_yaml(text, name, null_ids)


def read_lines(path: FilePath) -> Iterator[tuple[int, Document | BadInput]]:
    """Each line of a batch that is not blank, with its number. Holds one line at a time."""
    with _opened(path) as (file, name):
        lines = TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), "surrogateescape")
        number = 0
        try:
            while line := lines.readline(MAX_FILE_BYTES + 1):
                number += 1
                rest = line
                while len(rest) > MAX_FILE_BYTES and not rest.endswith("\n"):
                    rest = lines.readline(MAX_FILE_BYTES + 1)
                # Files that were joined keep their byte-order marks.
                if len(line) > MAX_FILE_BYTES or line.lstrip("\ufeff").strip():
                    yield number, _read_line(line.removesuffix("\n"), name, number)
        except UnicodeError:
            yield number + 1, refusal(name, number + 1, f"from here on, {_NOT_UNICODE}")


def _read_line(line: str, name: str, number: int) -> Document | BadInput:
    try:
        if len(line.encode()) > MAX_FILE_BYTES:
            return refusal(name, number, too_large(MAX_FILE_BYTES))
        return read_json(line.lstrip("\ufeff"), name, number)
    except UnicodeEncodeError:
        return refusal(name, number, _NOT_UNICODE)
    except BadInput as error:
        return error


@contextmanager
def _opened(path: FilePath) -> Iterator[tuple[BufferedReader, str]]:
    name = visible(os.fspath(path))
    try:
        with Path(path).open("rb") as file:
            yield file, name
    except OSError as error:
        raise refusal(name[:300], None, f"cannot be read: {error.strerror}") from None
