"""Ids whose negotiations have ended, kept so that a repeated opening makes no second agreement.

Each takes 32 bytes: a hash of the id, the opening's fingerprint, and the opening's own id. They are
kept in blocks, each headed by a time. The newest block is one value in the store; when it is full,
or its generation is over, it moves to a topic that forgets in time.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

_HASH_BYTES, _ENTRY_BYTES, _TIME_BYTES = 16, 32, 8
_BLOCK_BYTES = 128 * _ENTRY_BYTES
_GENERATIONS = 7


@dataclass(slots=True, frozen=True)
class Ended:
    fingerprint: str
    opening: str


class ClosedIds:
    def __init__(self, remember_ms: int, archive: Iterable[bytes], newest: bytes) -> None:
        self._span_ms = -(-remember_ms // _GENERATIONS)
        self._generations: dict[int, dict[int, bytearray]] = {}
        """By when the ids closed, so that they are forgotten in bulk; then by their hash."""
        self.newest = newest
        for block in filter(None, (*archive, newest)):
            self._index(block[_TIME_BYTES:], self._generation_of(block))

    def find(self, key: bytes) -> Ended | None:
        digest = _hash(key)
        for generation in sorted(self._generations, reverse=True):
            bucket = self._generations[generation].get(_bucket(digest), b"")
            if (at := bucket.rfind(digest)) >= 0:
                rest = bucket[at + _HASH_BYTES : at + _ENTRY_BYTES]
                return Ended(rest[:8].hex(), rest[8:].hex())
        return None

    def add(self, key: bytes, ended: Ended, now: int) -> bytes:
        """Gives the block that must now be archived, if this id has begun a new one."""
        entry = _hash(key) + bytes.fromhex(ended.fingerprint + ended.opening)
        generation = now // self._span_ms
        self._index(entry, generation)
        if 0 < len(self.newest) < _BLOCK_BYTES and self._generation_of(self.newest) == generation:
            self.newest += entry
            return b""
        finished, self.newest = self.newest, now.to_bytes(_TIME_BYTES) + entry
        return finished

    def forget(self, now: int) -> None:
        """An id is kept for its whole time, and for at most a seventh longer."""
        oldest = now // self._span_ms - _GENERATIONS
        for generation in [each for each in self._generations if each < oldest]:
            del self._generations[generation]

    def _generation_of(self, block: bytes) -> int:
        return int.from_bytes(block[:_TIME_BYTES]) // self._span_ms

    def _index(self, entries: bytes, generation: int) -> None:
        buckets = self._generations.setdefault(generation, {})
        for start in range(0, len(entries), _ENTRY_BYTES):
            entry = entries[start : start + _ENTRY_BYTES]
            buckets.setdefault(_bucket(entry), bytearray()).extend(entry)


def _hash(key: bytes) -> bytes:
    return blake2b(key, digest_size=_HASH_BYTES).digest()


def _bucket(digest: bytes) -> int:
    return digest[0] << 2 | digest[1] >> 6
