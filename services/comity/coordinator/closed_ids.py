"""Ids whose negotiations have ended, kept so that a repeated opening makes no second agreement.

Each takes 32 bytes: a hash of the id, the opening's fingerprint, and the opening's own id. The
newest are one value in the store; when that is full it moves to a topic that forgets in time.
"""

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
    def __init__(self, remember_ms: int) -> None:
        self._span_ms = -(-remember_ms // _GENERATIONS)
        self._generations: dict[int, dict[int, bytearray]] = {}
        """By when the ids closed, so that they are forgotten in bulk; then by their hash."""
        self._newest = b""

    def find(self, key: bytes, now: int) -> Ended | None:
        for age in [age for age in self._generations if age < now // self._span_ms - _GENERATIONS]:
            del self._generations[age]
        digest = _hash(key)
        for age in sorted(self._generations, reverse=True):
            bucket = self._generations[age].get(_bucket(digest), b"")
            if (at := bucket.rfind(digest)) >= 0:
                rest = bucket[at + _HASH_BYTES : at + _ENTRY_BYTES]
                return Ended(rest[:8].hex(), rest[8:].hex())
        return None

    def add(self, key: bytes, ended: Ended, now: int) -> tuple[bytes, bool]:
        """Gives the block of newest ids, and whether it is now full and must be archived."""
        entry = _hash(key) + bytes.fromhex(ended.fingerprint + ended.opening)
        self._index(entry, now)
        entries = self._newest + entry
        full = len(entries) >= _BLOCK_BYTES
        self._newest = b"" if full else entries
        return now.to_bytes(_TIME_BYTES) + entries, full

    def restore(self, block: bytes, *, newest: bool = False) -> None:
        self._index(block[_TIME_BYTES:], int.from_bytes(block[:_TIME_BYTES]))
        if newest:
            self._newest = block[_TIME_BYTES:]

    def _index(self, entries: bytes, closed_at: int) -> None:
        buckets = self._generations.setdefault(closed_at // self._span_ms, {})
        for start in range(0, len(entries), _ENTRY_BYTES):
            entry = entries[start : start + _ENTRY_BYTES]
            buckets.setdefault(_bucket(entry), bytearray()).extend(entry)


def _hash(key: bytes) -> bytes:
    return blake2b(key, digest_size=_HASH_BYTES).digest()


def _bucket(digest: bytes) -> int:
    return digest[0] << 2 | digest[1] >> 6
