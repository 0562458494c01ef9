"""A partition's state: keys and values in memory, with every change in a compacted topic.

Compaction lags, so the topic is mostly history. The store therefore knows the first offset that
is still needed, and a restart reads from there. A key that has fallen far
behind is written again, so one long negotiation cannot hold that offset down.
"""

from collections import OrderedDict
from collections.abc import Iterator

_RECORD_COST_BYTES = 1500
"""What reading a record costs beyond its value: as much time as so many bytes more."""
_SLACK_BYTES = 16 * 2**20


def _cost(value: bytes | None) -> int:
    return len(value or b"") + _RECORD_COST_BYTES


class Store:
    def __init__(self) -> None:
        self._values: dict[bytes, bytes] = {}
        self._changed: dict[bytes, None] = {}
        self._written: OrderedDict[bytes, tuple[int, int]] = OrderedDict()
        """Oldest first: an offset at or below the key's record, and `_log_bytes` at the time."""
        self._log_bytes = 0
        self._live_bytes = 0

    def get(self, key: bytes) -> bytes | None:
        return self._values.get(key)

    def items(self) -> Iterator[tuple[bytes, bytes]]:
        return iter(self._values.items())

    def put(self, key: bytes, value: bytes | None) -> None:
        """`None` deletes."""
        self._set(key, value)
        self._changed[key] = None

    def restore(self, key: bytes, value: bytes | None, offset: int) -> None:
        self._set(key, value)
        self._note_written(key, value, offset)

    @property
    def has_changes(self) -> bool:
        return bool(self._changed)

    def take_changes(self, next_offset: int) -> list[tuple[bytes, bytes | None]]:
        """What the next transaction must write, at or after `next_offset`."""
        before = self._log_bytes
        changes = []
        for key in self._changed:
            value = self._values.get(key)
            if value is not None or key in self._written:
                changes.append((key, value))
                self._note_written(key, value, next_offset)
        self._changed = {}
        allowance = self._log_bytes + 2 * (self._log_bytes - before)
        while self._written and self._log_bytes < allowance:
            key, (_, position) = next(iter(self._written.items()))
            if self._log_bytes - position <= 2 * self._live_bytes + _SLACK_BYTES:
                break
            changes.append((key, self._values[key]))
            self._note_written(key, self._values[key], next_offset)
        return changes

    def first_needed(self, next_offset: int) -> int:
        return next((offset for offset, _ in self._written.values()), next_offset)

    def _set(self, key: bytes, value: bytes | None) -> None:
        if (old := self._values.pop(key, None)) is not None:
            self._live_bytes -= _cost(old)
        if value is not None:
            self._values[key] = value
            self._live_bytes += _cost(value)

    def _note_written(self, key: bytes, value: bytes | None, offset: int) -> None:
        self._written.pop(key, None)
        if value is not None:
            self._written[key] = offset, self._log_bytes
        self._log_bytes += _cost(value)
