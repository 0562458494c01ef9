"""With `group_offsets.py`, every use of aiokafka's private names, so its version is pinned.

Importing this changes nothing. A program that embeds an agent or a client keeps aiokafka as it is,
and the log lines of its own clients too.
"""

import asyncio
import logging
import time
import traceback
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.consumer import fetcher
from aiokafka.errors import KafkaError
from aiokafka.producer import sender
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords, _MemoryRecordsPy

CLIENT_ID = "comity"

_LOGGERS = "conn consumer.fetcher consumer.group_coordinator producer.producer producer.sender"
_REPEAT_AFTER_S = 10


async def abandon_producer(producer: AIOKafkaProducer) -> None:
    """`stop` alone waits forever for a record that cannot be sent."""
    try:
        if sending := producer._sender.sender_task:
            while not sending.done():
                sending.cancel()
                await asyncio.wait([sending], timeout=0.05)
        with suppress(KafkaError, asyncio.CancelledError):
            await producer.stop()
    finally:
        await producer.client.close()


async def close_consumer(consumer: AIOKafkaConsumer) -> None:
    """While a broker is away `stop` gives up half way, and leaves tasks that retry forever."""
    try:
        await consumer.stop()
    finally:
        if consumer._fetcher:
            for task in consumer._fetcher._fetch_task, *consumer._fetcher._pending_tasks:
                task.cancel()
        await consumer._client.close()


class _OwnClientsFilter(logging.Filter):
    """Drops two kinds of line that comity's own clients log.

    At DEBUG they log whole requests, with playbooks and passwords. And each reports every attempt
    to reach a broker, which is hundreds of lines a second in all.
    """

    def __init__(self) -> None:
        self._quiet_until: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno == logging.INFO or not _is_from_own_client():
            return True
        place, now = (record.pathname, record.lineno), time.monotonic()
        if record.levelno < logging.INFO or now < self._quiet_until.get(place, 0):
            return False
        self._quiet_until[place] = now + _REPEAT_AFTER_S
        return True


def _is_from_own_client() -> bool:
    """All clients share their loggers, and a line does not say whose it is. Its caller does."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    callers = (f for f in frames if f.f_globals.get("__name__", "").startswith("aiokafka."))
    owner = next((frame.f_locals.get("self") for frame in callers), None)
    for step in "_coordinator", "_sender", "client", "_client":
        owner = getattr(owner, step, owner)
    return getattr(owner, "_client_id", None) == CLIENT_ID


_FILTER = _OwnClientsFilter()


def filter_own_log_lines() -> None:
    for name in "aiokafka", *[f"aiokafka.{part}" for part in _LOGGERS.split()]:
        logging.getLogger(name).addFilter(_FILTER)


def patch_this_process(*, reads_outsiders: bool) -> None:
    """For a coordinator or a resolver, which has its process to itself."""
    fetcher.PartitionRecords._contains_abort_marker = _contains_abort_marker
    # A transaction that follows hard on the last must wait for its markers, which take about 1 ms.
    # aiokafka sleeps 20 ms there, longer than a whole round.
    sender.BACKOFF_OVERRIDE = 0.002
    if reads_outsiders:
        fetcher.MemoryRecords = _fetched_records


def _contains_abort_marker(_: object, batch: Any) -> bool:
    """Compaction can empty a marker's batch. aiokafka raises there, and can never read past it."""
    marker = next(batch, None)
    return marker is not None and ControlRecord.parse(marker.key) == ABORT_MARKER


def _fetched_records(data: bytes) -> Any:
    """Reads past a header whose name is not UTF-8, on which aiokafka raises at every fetch.

    It uses the fast reader, unless a trial shows that it would raise. Bad bytes become U+FFFD.
    """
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
