"""JSON, with numbers kept as typed. Lines are worked out only when a problem needs one."""

import json
import re
from functools import cache, partial
from typing import Any

from comity.files.document import MAX_DEPTH, TOO_DEEP, Document, refusal, too_many
from comity_contracts.limits import MAX_ENTRIES
from comity_contracts.problems import MAX_PROBLEMS, BadInput, Path, Problem

_Decoder = partial(json.JSONDecoder, parse_int=str, parse_float=str, parse_constant=str)
_between_values = re.compile(r"[\s,:]*")
_line_end = re.compile(r"\r\n?")


class NotJson(BadInput):
    """The syntax is not JSON's, though it may be YAML's."""


class _WithRepeats(dict[str, object]):
    repeated: list[str]


def read_json(text: str, name: str, line: int | None = None) -> Document:
    """`line` is where the text stands, if it is one line of a batch."""
    needs_a_walk = "true" in text or "false" in text

    def mapping(pairs: list[tuple[str, object]]) -> dict[str, object]:
        nonlocal needs_a_walk
        data = dict(pairs)
        if len(data) == len(pairs) <= MAX_ENTRIES:
            return data
        needs_a_walk = True
        marked, unseen = _WithRepeats(data), dict(data)
        marked.repeated = [key for key, _ in pairs if unseen.pop(key, unseen) is unseen]
        return marked

    try:
        data = _Decoder(object_pairs_hook=mapping).decode(text)
    except json.JSONDecodeError as error:
        cause = _cause(error, in_batch=bool(line))
        raise NotJson(refusal(name, line or error.lineno, cause).problems) from None
    except RecursionError:
        raise refusal(name, line or 1, TOO_DEEP) from None
    document = Document(data, name, (lambda _: line) if line else _Lines(text).line_of)
    if needs_a_walk and isinstance(data, dict | list):
        _walk(data, (), document)
    return document


def _cause(error: json.JSONDecodeError, *, in_batch: bool) -> str:
    cause = f"is not valid JSON at column {error.colno}: {error.msg.removesuffix(' at').lower()}"
    here = error.doc[error.pos : error.pos + 1]
    if error.msg == "Extra data" and here == "{" and not in_batch:
        return f"{cause}; a batch has one scenario a line, in a file named .jsonl"
    if here in ("}", "]") and error.doc[: error.pos].rstrip().endswith(","):
        return f"{cause}; remove the comma before the closing bracket"
    if here in ("/", "#"):
        return f"{cause}; JSON has no comments"
    if here == "`":
        return f"{cause}; remove the Markdown fence"
    return f"{cause}; each line of a batch holds one whole scenario" if in_batch else cause


def _walk(part: Any, path: Path, document: Document) -> None:
    """Spells out booleans, which may be ids, and finds the paths of repeated keys."""
    if len(path) == MAX_DEPTH:
        raise document.refusal([Problem(path[:1], TOO_DEEP)])
    if len(part) > MAX_ENTRIES:
        raise document.refusal([Problem(path, too_many(path))])
    if type(part) is _WithRepeats:
        repeated = part.repeated[:MAX_PROBLEMS]
        document.slips += [Problem((*path, key), "is repeated") for key in repeated]
        if len(document.slips) >= MAX_PROBLEMS:
            raise document.refusal([])
    for step, value in enumerate(part) if type(part) is list else part.items():
        if type(value) is bool:
            part[step] = "true" if value else "false"
        elif value and type(value) is not str:
            _walk(value, (*path, step), document)


class _Lines:
    """Follows a path through valid JSON, letting the parser skip what lies beside it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def line_of(self, path: Path) -> int:
        if not hasattr(self, "entries"):
            self.text = _line_end.sub("\n", self.text)
            self.entries = cache(self._entries)
        start = value = self._next(0)
        for step in path:
            if step not in self.entries(value):
                break
            start, value = self.entries(value)[step]
        return self.text.count("\n", 0, start) + 1

    def _entries(self, opening: int) -> dict[str | int, tuple[int, int]]:
        """For each entry of a list or mapping: where it starts, and where its value does."""
        entries: dict[str | int, tuple[int, int]] = {}
        if self.text[opening] not in "[{":
            return entries
        read, start = _Decoder().raw_decode, self._next(opening + 1)
        for index in range(2 * MAX_ENTRIES):
            if self.text[start] in "]}":
                break
            step, value = index, start
            if self.text[opening] == "{":
                step, end = read(self.text, start)
                value = self._next(end)
            entries[step] = start, value
            start = self._next(read(self.text, value)[1])
        return entries

    def _next(self, offset: int) -> int:
        gap = _between_values.match(self.text, offset)
        assert gap is not None
        return gap.end()
