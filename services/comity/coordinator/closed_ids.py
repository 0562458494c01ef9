"""Ids whose negotiations have ended. They stay taken, so that no id has a second agreement.

Each takes 32 bytes: a hash of the id, the opening's fingerprint, and the opening's own id. They are
kept in blocks, each headed by a time. The newest block is one value in the store; when it is full,
it moves to a topic. They are looked up in a temporary file, so that memory stays flat.
"""

import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import blake2b

from comity.processor.stage import Interrupted

_HASH_BYTES, _ENTRY_BYTES, _TIME_BYTES = 16, 32, 8
_BLOCK_BYTES = 128 * _ENTRY_BYTES


@dataclass(slots=True, frozen=True)
class Ended:
    fingerprint: str
    opening: str


class ClosedIds:
    def __init__(self, newest: bytes) -> None:
        self.newest = newest
        self._index = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._index.close)
        self._index.executescript(
            "PRAGMA journal_mode = OFF;"
            "CREATE TABLE closed (hash BLOB PRIMARY KEY, ended BLOB) WITHOUT ROWID"
        )
        self.recall([])

    def recall(self, archived: Iterable[bytes]) -> None:
        """Oldest first. An earlier release let an id be used again, and the latest use holds."""
        self._insert(b"".join(block[_TIME_BYTES:] for block in (*archived, self.newest)))

    def find(self, key: bytes) -> Ended | None:
        query = "SELECT ended FROM closed WHERE hash = ?"
        with _faults_interrupt():
            row = self._index.execute(query, (_hash(key),)).fetchone()
        return Ended(row[0][:8].hex(), row[0][8:].hex()) if row else None

    def add(self, key: bytes, ended: Ended, now: int) -> bytes:
        """Gives the block that must now be archived, if this id has begun a new one."""
        entry = _hash(key) + bytes.fromhex(ended.fingerprint + ended.opening)
        self._insert(entry)
        if 0 < len(self.newest) < _BLOCK_BYTES:
            self.newest += entry
            return b""
        finished, self.newest = self.newest, now.to_bytes(_TIME_BYTES) + entry
        return finished

    def _insert(self, entries: bytes) -> None:
        rows = (
            (entries[at : at + _HASH_BYTES], entries[at + _HASH_BYTES : at + _ENTRY_BYTES])
            for at in range(0, len(entries), _ENTRY_BYTES)
        )
        with _faults_interrupt():
            self._index.executemany("INSERT OR REPLACE INTO closed VALUES (?, ?)", rows)


@contextmanager
def _faults_interrupt() -> Iterator[None]:
    """A full disk is the instance's trouble, and must refuse or end no negotiation."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise Interrupted(f"the temporary file of closed ids failed: {error}") from None


def _hash(key: bytes) -> bytes:
    return blake2b(key, digest_size=_HASH_BYTES).digest()
