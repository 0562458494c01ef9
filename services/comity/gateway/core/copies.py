"""Copies of open negotiations' entries, in a topic of the gateways' own.

With them, a gateway that starts after the journal was shortened still has those negotiations whole.
The topic also holds the key of `event_ids`.
"""

import re
import secrets
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from comity.bus.records import Incoming, Outgoing
from comity.bus.topics import Topics
from comity.gateway.core.index import Index

_KEY_PREFIX = b"key/"
_COPY = re.compile(rb"([0-9a-f]+)/(\d{1,9})/(\d{1,18})")
"""The opening, and the entry's partition and offset in the journal."""


class Copy(NamedTuple):
    partition: int
    offset: int
    value: bytes


class Copies:
    def __init__(self, topics: Topics, index: Index) -> None:
        self.topic, self._index, self._run = topics.open_copies, index, index.db.execute
        self.keys: list[bytes] = []
        """There are several only if instances began at the same moment."""

    def new_key(self) -> Outgoing:
        name = _KEY_PREFIX + secrets.token_hex(8).encode()
        return Outgoing(self.topic, 0, name, secrets.token_bytes(32))

    def take(self, records: Sequence[Incoming]) -> set[str]:
        """Gives the openings that got a copy."""
        openings = set()
        with self._index.db:
            for record in records:
                if record.value and (record.key or b"").startswith(_KEY_PREFIX):
                    self.keys.append(record.value)
                elif named := _COPY.fullmatch(record.key or b""):
                    key = named[1].decode(), int(named[2]), int(named[3])
                    self._run("DELETE FROM copies WHERE (opening, part, offset) = (?, ?, ?)", key)
                    if record.value is not None:
                        self._run("INSERT INTO copies VALUES (?, ?, ?, ?)", (*key, record.value))
                        openings.add(key[0])
            if self._index.is_shortened and any(record.value is None for record in records):
                self._index.commit_to_file()
        return openings

    def between(self, partition: int, first: int, end: int) -> Iterator[Copy]:
        where = "part = ? AND offset >= ? AND offset < ?"
        query = f"SELECT rowid FROM copies WHERE {where} ORDER BY offset"
        for rowid in self._run(query, (partition, first, end)).fetchall():
            query = "SELECT part, offset, line FROM copies WHERE rowid = ?"
            yield Copy(*self._run(query, rowid).fetchone())

    def openings(self) -> set[str]:
        """Those that have copies, or should have."""
        copied = self._run("SELECT DISTINCT opening FROM copies")
        return {opening for (opening,) in copied} | self._index.unclosed()

    def corrections(self, opening: str, starts: dict[int, int]) -> Iterator[Outgoing]:
        """What the topic lacks of a negotiation, or no longer needs. `starts` are the journal's."""
        query = "SELECT part, offset FROM copies WHERE opening = ?"
        copied: set[tuple[int, int]] = set(self._run(query, (opening,)))
        query = "SELECT serial, phase, part, first FROM negotiations WHERE opening = ?"
        if not (found := self._run(query, (opening,)).fetchone()):
            # It is erased, unless this instance has yet to read that far.
            read = (each for each in copied if self._index.has_read(*each))
            yield from (self._record(opening, *each, None) for each in read)
            return
        serial, phase, part, first = found
        if phase != "closed":
            query = "SELECT number, offset FROM entries WHERE serial = ? ORDER BY number"
            for number, offset in self._run(query, (serial,)).fetchall():
                if (part, offset) not in copied:
                    for line in self._index.lines(serial, number, number):
                        yield self._record(opening, part, offset, line)
        elif first >= starts.get(part, 0):
            yield from (self._record(opening, *each, None) for each in copied)

    def _record(self, opening: str, partition: int, offset: int, line: bytes | None) -> Outgoing:
        return Outgoing(self.topic, 0, f"{opening}/{partition}/{offset}".encode(), line)
