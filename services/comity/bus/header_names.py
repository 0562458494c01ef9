"""Reading past a header whose name is not UTF-8.

Kafka stores such a record, and aiokafka raises on it at every fetch, so that one of them would
stop a partition for good. This leans on aiokafka's private reader, which is why it is pinned.
"""

from contextlib import suppress
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.errors import KafkaError
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords, _MemoryRecordsPy


def forgive_header_names() -> None:
    """For every consumer of this process. Bad bytes in a name become U+FFFD, as in Java."""
    fetcher.MemoryRecords = _fetched_records


def _fetched_records(data: bytes) -> Any:
    """The fast reader, unless a trial shows that it would raise."""
    trial = MemoryRecords(data)
    try:
        with suppress(KafkaError):  # the real reading reports these
            while trial.has_next():
                list(trial.next_batch())
    except UnicodeDecodeError:
        return _ForgivingRecords(data)
    return MemoryRecords(data)


class _ForgivingRecords(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> Any:
        batch = _ForgivingBatch(self._next_slice)
        self._cache_next()
        return batch


class _ForgivingBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytearray

    def __iter__(self) -> Any:
        super().__iter__()  # decompresses
        self._buffer = _ForgivingBytes(self._buffer)
        return self


class _ForgivingBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _ForgivingBytes(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
