"""YAML, built from libyaml's events.

PyYAML's own loaders recurse, keep the last of two equal keys, and turn `no` into False. Events
allow none of that, and let a hostile file be refused at the line where it passes a limit.
"""

import re
from collections.abc import Set
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import yaml

from comity.files.document import MAX_DEPTH, TOO_DEEP, Document, refusal, too_many
from comity.files.plain_text import (
    CURLY_QUOTES,
    continues,
    has_curly_quotes,
    is_left_open,
    stands_alone,
)
from comity_contracts.limits import MAX_ENTRIES, MAX_FILE_BYTES
from comity_contracts.problems import MAX_PROBLEMS, BadInput, Path, Problem, printable, quoted

NULL_WORDS = frozenset({"null", "Null", "NULL", "~"})

_TAGS = {
    f"tag:yaml.org,2002:{kind}"
    for kind in ("str", "int", "float", "bool", "null", "timestamp", "seq", "map")
}
_COLLECTION_SIZE = 12
"""What a list or mapping counts for, in characters, beside its entries."""
_WORDING = {"title", "label", "text", "description", "unit"}
_LISTS_OF_IDS = {"parties", "options", "acceptable"}
_NARROWEST_WRAP = 60
"""Programs and editors wrap a line only past this column."""
_line_end = re.compile(r"[\r\n]").search
_colon_follows = re.compile(r"\s*:").match
_tight_hash = re.compile(r" ?(#[^\s#]\S*)").match
_spaced_hash = re.compile(r" # ?[0-9]+\b([^\r\n]*)").match
_number_of = re.compile(r" # of\b").match
_is_numbering = re.compile(r"#([0-9]|[A-Z](?![A-Za-z]))").match
_hash_follows = re.compile(r"(\s*)#").match
_is_digit_group = re.compile(r"[0-9]{3}\b").match
_dash_starts_a_line = re.compile(r"[\r\n] *- ").search
_misplaced_no_break_space = re.compile(r"(?m)(^ *-?|:)\xa0").search
_NO_BREAK_SPACE = "a no-break space (U+00A0) stands where YAML needs a plain space"
_is_number = re.compile(r"[-+0-9.,]+").fullmatch


def read_yaml(text: str, name: str, ids: Set[str] = frozenset()) -> Document:
    """`ids` are the words for null that name something in the deal, and so stay text."""
    builder = _Builder(text, name, ids)
    try:
        builder.build()
    except yaml.MarkedYAMLError as error:
        raise _syntax_refusal(text, name, error) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        cause = f"holds the control character U+{error.character:04X}, which YAML does not allow"
        raise refusal(name, line, cause) from None
    except UnicodeDecodeError:
        raise refusal(name, None, "holds a tag that is not valid Unicode") from None
    if builder.null_ids - ids:
        return read_yaml(text, name, ids | builder.null_ids)
    return Document(builder.root, name, builder.line_of, builder.slips)


def _syntax_refusal(text: str, name: str, error: yaml.MarkedYAMLError) -> BadInput:
    mark, context, problem = error.problem_mark, error.context_mark, error.problem or ""
    assert mark is not None
    cause = f"is not valid YAML at column {mark.column + 1}: {problem}"
    if context is not None and context.line != mark.line:
        cause += f", {error.context} that starts on line {context.line + 1}"
    nearby = text[text.rfind("\n", 0, max(0, mark.index - mark.column - 1)) + 1 : mark.index + 1]
    if _misplaced_no_break_space(nearby):
        cause += f"; {_NO_BREAK_SPACE}, on this line or the one before"
    elif text.startswith("```", mark.index):
        cause += "; remove the Markdown fence"
    elif "tab character" in problem or text.startswith("\t", mark.index):
        cause += "; indent with spaces, not tabs"
    elif "mapping values" in problem:
        cause += "; check the indentation, and put quotes around text that holds ': '"
    elif "expected key" in problem or "expected '-'" in problem:
        cause += "; check the indentation"
    elif "expected ',' or '}'" in problem and text.startswith("[", mark.index):
        cause += "; inside {…}, put double quotes around a value that holds a ["
    elif "escape" in problem or "hexdecimal" in problem:
        cause += "; inside double quotes, write a backslash twice"
    elif "cannot start any token" in problem:
        cause += "; put quotes around the value"
    return refusal(name, mark.line + 1, cause)


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not come yet."""

    data: Any
    start: Any
    size_before: int
    lines: dict[str | int, int] = field(default_factory=dict)
    key: Any = None
    """The event of the key that awaits its value."""
    merged: list[dict[str, object]] = field(default_factory=list)
    last_key: str = ""
    last_entry: str = ""
    """In square brackets, the entry before, if it had no quotes."""
    digit_end: int = -2
    """In brackets, where the last value ended, if that was in a digit."""
    has_tight_comma: bool = False
    has_spaced_comma: bool = False


class _Builder:
    def __init__(self, text: str, name: str, ids: Set[str]) -> None:
        self.text, self.name = text, name
        self.nulls = NULL_WORDS - ids
        self.null_ids: set[str] = set()
        self.root: object = None
        self.root_line = 1
        self.slips: list[Problem] = []
        self.open: list[_Open] = []
        self.lines: dict[int, tuple[object, dict[str | int, int]]] = {}
        """By a collection's `id`, which stays its own for as long as it is held here."""
        self.anchors: dict[str, tuple[object, int]] = {}
        self.unused_anchors: dict[str, tuple[Problem, ...]] = {}
        """Each with what to say if no alias comes."""
        self.size = 0
        """About how long the file would be with its aliases written out."""

    def build(self) -> None:
        next_event = yaml.CBaseLoader(self.text).get_event
        documents = count(1)
        event: Any
        while event := next_event():
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent:
                self._start({}, event)
            elif kind is yaml.SequenceStartEvent:
                self._start([], event)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._end()
            elif kind is yaml.AliasEvent:
                self._alias(event)
            elif kind is yaml.DocumentStartEvent and next(documents) > MAX_ENTRIES:
                raise self._refusal(event, "has over a thousand `---`; a file holds one document")
        for problems in self.unused_anchors.values():
            self._add_slips(problems)

    def line_of(self, path: Path) -> int:
        part: Any = self.root
        line = self.root_line
        for step in path:
            _, lines = self.lines.get(id(part), (None, {}))
            if step not in lines:
                break
            part, line = part[step], lines[step]
        return line

    def _scalar(self, event: Any) -> None:
        value = event.value
        self.size += len(value) + 1
        if event.tag:
            self._check_tag(event)
        if event.anchor:
            self._await_alias(event)
        inside = self.open[-1] if self.open else None
        is_key = inside is not None and inside.key is None and type(inside.data) is dict
        if not (is_key or event.style or event.tag == "tag:yaml.org,2002:str"):
            if inside is not None and self._is_stray(event, inside):
                inside.key = None
                return
            if not value:
                value = None
            elif value in self.nulls:
                if inside is not None and (inside.key is None or inside.key.value == "id"):
                    self.null_ids.add(value)
                value = None
        elif event.style in ("|", ">") and inside is not None and self._is_contract_text(inside):
            self._check_block_text(event, inside.key)
        if event.anchor:
            self.anchors[event.anchor] = value, len(event.value) + 1
        if inside is not None and is_key:
            inside.key = event
        else:
            self._add(value, event)

    def _is_stray(self, event: Any, inside: _Open) -> bool:
        """Notes where YAML reads an unquoted value otherwise than its writer may have meant."""
        value, end = event.value, event.end_mark.index
        if self._is_contract_text(inside):
            self._check_contract_text(event, inside.key)
        elif "#" in self.text[end : end + 2]:
            self._check_comment(event, inside)
        if not value.isascii() and has_curly_quotes(value):
            self._slip(event, CURLY_QUOTES)
        elif inside.start.flow_style and inside.key is None:
            self._check_entry(event, inside)
        if "\xa0" in value and _misplaced_no_break_space(value) and inside.key is None:
            self._slip(event, _NO_BREAK_SPACE)
        if event.end_mark.line > event.start_mark.line:
            self._check_line_break(event, inside)
        if not inside.start.flow_style:
            return False
        if inside.key is None:
            if value[:1].isdigit() and event.start_mark.index == inside.digit_end + 1:
                inside.has_tight_comma = True
            elif inside.data:
                inside.has_spaced_comma = True
        elif not value and not _colon_follows(self.text, inside.key.end_mark.index):
            self._key_without_colon(inside)
            return True
        if value[-1:].isdigit():
            inside.digit_end = end
        return False

    def _check_line_break(self, event: Any, inside: _Open) -> None:
        """YAML joins the lines of a value, and so two entries that lack a comma or a dash."""
        start = event.start_mark
        if _dash_starts_a_line(self.text, start.index, event.end_mark.index):
            cause = "runs on into a line that starts with '-'; line the dashes up, or quote it"
            self._slip(event, cause)
        elif inside.key is None and self._is_in_list_of_ids():
            end = _line_end(self.text, start.index, event.end_mark.index)
            if end and start.column + end.start() - start.index < _NARROWEST_WRAP:
                sign = "a comma" if inside.start.flow_style else "a '- '"
                way_out = f"put {sign} between two entries, or quotes around one"
                self._slip(event, f"runs on into the next line; {way_out}")

    def _check_entry(self, event: Any, inside: _Open) -> None:
        """In square brackets, every comma ends an entry that is not in quotes."""
        value, before = event.value, inside.last_entry if inside.data else ""
        inside.last_entry = value
        is_tight = event.start_mark.index == inside.digit_end + 1 and _is_digit_group(value)
        if not is_tight and stands_alone(value):
            return
        is_next = bool(before) and inside.data[-1] is before
        if is_next and (
            (is_tight and (value[0] == "0" or not (before + value).isdigit()))
            or continues(before, value, is_party=self._is_under("parties"))
        ):
            whole = printable(f"{before}{',' if is_tight else ', '}{value}")
            way_out = f'write "{whole}" if that is one entry, or else "{printable(value)}"'
            cause = "a comma ends an entry that is not in quotes"
            self._slip(event, cause, f"{cause}; {way_out}")
        elif is_left_open(value):
            way_out = "put straight quotes around the whole entry"
            self._slip(event, f"ends inside a bracket or a quotation; {way_out}")

    def _check_contract_text(self, event: Any, key: Any) -> None:
        """No comment may touch it: on its own lines, or indented as if it went on."""
        end = event.end_mark.index
        is_cut = "#" in self.text[key.end_mark.index : event.start_mark.index]
        if not event.value:
            is_cut = any(sign(self.text, end) for sign in (_tight_hash, _spaced_hash, _number_of))
        elif gap := _hash_follows(self.text, end):
            *earlier_lines, indent = re.split(r"[\r\n]", gap[1])
            is_cut |= not earlier_lines or len(indent) > key.start_mark.column
        if is_cut:
            way_out = "put quotes around it, also if a comment follows"
            self._slip(event, f"a '#' cuts the contract's text short; {way_out}")

    def _check_block_text(self, event: Any, key: Any) -> None:
        """Under `text: |`, a line that is indented less than the first can only be a comment."""
        gap = _hash_follows(self.text, event.end_mark.index)
        if gap and len(re.split(r"[\r\n]", gap[1])[-1]) > key.start_mark.column:
            way_out = "indent its line as far as the text, or a comment no further than `text`"
            self._slip(event, f"a '#' cuts the contract's text short; {way_out}")

    def _check_comment(self, event: Any, inside: _Open) -> None:
        """`Tier #2`, `Tier # 2` and `Max # of seats` are cut. Other comments are taken as meant."""
        field, end = inside.key.value if inside.key else "id", event.end_mark.index
        is_name = event.value and not _is_number(event.value)
        if _number_of(self.text, end):
            is_cut = field in _WORDING or (field == "id" and is_name)
        elif comment := _tight_hash(self.text, end):
            is_cut = field in _WORDING or (_is_numbering(comment[1]) and is_name)
        elif is_name and (comment := _spaced_hash(self.text, end)):
            is_cut = field in _WORDING - {"unit"} or (field == "id" and not comment[1].strip())
        else:
            is_cut = False
        if is_cut:
            way_out = "put quotes around the value, also if a comment follows"
            self._slip(event, f"a '#' cuts the value short; {way_out}")

    def _await_alias(self, event: Any) -> None:
        """`&Partners pays` is `pays` to YAML, with an anchor that its writer never meant."""
        self._add_slips(self.unused_anchors.pop(event.anchor, ()))
        cause = "YAML takes the word that starts with '&' for an anchor, and nothing uses it"
        way_out = "if it is text, put quotes around the value, and otherwise remove it"
        self.unused_anchors[event.anchor] = self._refusal(event, f"{cause}; {way_out}").problems

    def _key_without_colon(self, inside: _Open) -> None:
        """In `{prefer: 84,5}` YAML sees a key `5`, which can only be the rest of the number."""
        key = inside.key
        if key.value.isdigit() and key.start_mark.index == inside.digit_end + 1:
            inside.data[inside.last_key] = f"{inside.data.get(inside.last_key)},{key.value}"
            inside.digit_end = key.end_mark.index if len(inside.data[inside.last_key]) < 99 else -2
        elif ":" in key.value:
            self._slip(key, "has no value; put a space after the colon")
        else:
            self._slip(key, "has no value; a comma inside {…} ends a value that is not in quotes")

    def _start(self, data: object, event: Any) -> None:
        self._check_tag(event)
        self._require_value(event)
        if len(self.open) == MAX_DEPTH:
            raise refusal(self.name, event.start_mark.line + 1, TOO_DEEP)
        if event.anchor:
            self._await_alias(event)
            self.anchors.pop(event.anchor, None)
        self.open.append(_Open(data, event, self.size))
        self.size += _COLLECTION_SIZE

    def _end(self) -> None:
        ended = self.open.pop()
        for source in ended.merged:
            for key, value in source.items():
                if key not in ended.data:
                    ended.data[key], ended.lines[key] = value, self.lines[id(source)][1][key]
        if ended.has_tight_comma and ended.has_spaced_comma:
            way_out = "put a space after each comma between entries, and quotes around a number"
            self._slip(ended.start, f"has a comma that could be part of a number; {way_out}")
        if ended.lines:
            self.lines[id(ended.data)] = ended.data, ended.lines
        if ended.start.anchor:
            self.anchors[ended.start.anchor] = ended.data, self.size - ended.size_before
        self._add(ended.data, ended.start)

    def _alias(self, event: Any) -> None:
        if event.anchor not in self.anchors:
            cause = f"the alias {quoted('*' + event.anchor)} has no finished anchor before it"
            raise self._refusal(event, f"{cause}; if it is text, put quotes around it")
        self.unused_anchors.pop(event.anchor, None)
        value, size = self.anchors[event.anchor]
        self.size += size
        if self.size > MAX_FILE_BYTES:
            raise self._refusal(event, "its aliases expand the file past the limit of 8 MiB")
        if isinstance(value, str) and self._awaits_key():
            self.open[-1].key = yaml.ScalarEvent(
                None, None, (False, True), value, event.start_mark, event.end_mark, "'"
            )
        else:
            self._require_value(event)
            self._add(value, event)

    def _add(self, value: object, event: Any) -> None:
        if not self.open:
            self._set_root(value, event)
            return
        inside = self.open[-1]
        data, key = inside.data, inside.key
        if key is None:
            inside.lines[len(data)] = event.start_mark.line + 1
            data.append(value)
        elif key.value == "<<" and not key.style:
            sources: list[Any] = value if isinstance(value, list) else [value]
            if all(isinstance(source, dict) for source in sources):
                inside.merged += sources
            else:
                self._slip(key, "can only merge a mapping, or a list of mappings")
        elif key.value in data:
            self._slip(key, f"is repeated; the first is on line {inside.lines.get(key.value)}")
        else:
            data[key.value], inside.lines[key.value] = value, key.start_mark.line + 1
            inside.last_key = key.value
        inside.key = None
        if len(data) > MAX_ENTRIES:
            self.open.pop()
            raise self._refusal(inside.start, too_many(self._path()))

    def _set_root(self, value: object, event: Any) -> None:
        if value is None:
            return
        if self.root is not None:
            cause = "starts a second document; give each its own file, or use a .jsonl batch"
            raise self._refusal(event, cause)
        self.root, self.root_line = value, event.start_mark.line + 1

    def _awaits_key(self) -> bool:
        return bool(self.open) and self.open[-1].key is None and type(self.open[-1].data) is dict

    def _is_under(self, field: str) -> bool:
        return self.open[0].key is not None and self.open[0].key.value == field

    def _is_contract_text(self, inside: _Open) -> bool:
        return inside.key is not None and inside.key.value == "text" and self._is_under("clauses")

    def _is_in_list_of_ids(self) -> bool:
        key = self.open[-2].key if len(self.open) > 1 else None
        return key is not None and key.value in _LISTS_OF_IDS

    def _require_value(self, event: Any) -> None:
        if self._awaits_key():
            cause = "a key must be text; put quotes around text that starts with '{' or '['"
            raise self._refusal(event, cause)

    def _check_tag(self, event: Any) -> None:
        is_quoted = event.tag == "!" and getattr(event, "style", None)  # as PyYAML writes some text
        if event.tag and event.tag not in _TAGS and not is_quoted:
            cause = f"has the unknown tag {quoted(event.tag)}; quote text that starts with '!'"
            raise self._refusal(event, cause)

    def _path(self) -> Path:
        return tuple(
            each.key.value if each.key else len(each.data)
            for each in self.open
            if each.key or type(each.data) is list
        )

    def _slip(self, event: Any, cause: str, private_cause: str = "") -> None:
        [problem] = self._refusal(event, cause).problems
        self._add_slips((problem._replace(private_cause=private_cause),))

    def _add_slips(self, problems: tuple[Problem, ...]) -> None:
        self.slips += problems
        if len(self.slips) >= MAX_PROBLEMS:
            raise BadInput(self.slips)

    def _refusal(self, event: Any, cause: str) -> BadInput:
        return refusal(self.name, event.start_mark.line + 1, cause, self._path())
