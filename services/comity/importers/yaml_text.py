"""An import as YAML that is pleasant to edit, and that reads back to the same values."""

import json
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import chain

import yaml

from comity.files.plain_text import has_curly_quotes, stands_alone
from comity_contracts.limits import MAX_FILE_BYTES
from comity_contracts.numbers import number_text
from comity_contracts.problems import BadInput

_WIDTH = 100
_ONE_LINE_CHARACTERS = 80
# What a reader of YAML 1.1 or 1.2 might take for a number, a date, a truth value or nothing.
_needs_quotes = re.compile(r"[-+.0-9~<=]|(y|n|yes|no|on|off|true|false|null|)\Z", re.I).match


def yaml_text(data: Mapping[str, object]) -> str:
    """Raises `BadInput` if the text would be too large to read back."""
    events = chain(
        [yaml.StreamStartEvent(), yaml.DocumentStartEvent()],
        _events(data),
        [yaml.DocumentEndEvent(), yaml.StreamEndEvent()],
    )
    text: str = yaml.emit(events, Dumper=yaml.CSafeDumper, allow_unicode=True, width=_WIDTH)
    check_size(len(text.encode()))
    return text


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        cause = f"the import would take {size_bytes:,} bytes or more, and a file's limit is 8 MiB"
        raise BadInput.at((), cause)


def _events(value: object) -> Iterator[yaml.Event]:
    if isinstance(value, Mapping):
        numbers = all(isinstance(each, Decimal | int) for each in value.values())
        yield yaml.MappingStartEvent(None, None, True, flow_style=numbers)
        for key, each in value.items():
            yield _scalar(key)
            yield from _events(each)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        ids = all(isinstance(each, str) for each in value)
        yield yaml.SequenceStartEvent(None, None, True, flow_style=ids)
        for each in value:
            yield from [_quoted(each)] if ids and not stands_alone(each) else _events(each)
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar(value)


def _scalar(value: object) -> yaml.ScalarEvent:
    if isinstance(value, str):
        return yaml.ScalarEvent(None, None, (True, True), value, style=_style(value))
    text = number_text(value) if isinstance(value, Decimal) else json.dumps(value)
    return yaml.ScalarEvent(None, None, (True, False), text)


def _quoted(text: str) -> yaml.ScalarEvent:
    return yaml.ScalarEvent(None, None, (True, True), text, style='"')


def _style(text: str) -> str | None:
    """A wish: the emitter quotes whatever the style could not hold."""
    if not text.replace("\n", "").replace("\N{NO-BREAK SPACE}", "").isprintable():
        return '"'
    if len(text) > _ONE_LINE_CHARACTERS:
        # libyaml would wrap an indented line too, and there a line break is part of the text.
        return "|" if "\n " in f"\n{text}" else ">"
    if "\n" in text:
        return "|"
    is_plain = text.isprintable() and not (_needs_quotes(text) or has_curly_quotes(text))
    return None if is_plain else '"'
