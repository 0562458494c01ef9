"""Where the pinned aiokafka falls short under faults. See also `header_names`."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaError
from aiokafka.producer import sender
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

_RETRYING_LOGGERS = (
    "aiokafka",
    "aiokafka.consumer.fetcher",
    "aiokafka.consumer.group_coordinator",
    "aiokafka.producer.sender",
)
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


def _contains_abort_marker(_: PartitionRecords, batch: Any) -> bool:
    """Compaction can empty a marker's batch. aiokafka raises there, and can never read past it."""
    marker = next(batch, None)
    return marker is not None and ControlRecord.parse(marker.key) == ABORT_MARKER


class _WithoutRepeats(logging.Filter):
    """Every client reports every attempt to reach a broker: hundreds of lines a second in all."""

    def __init__(self) -> None:
        self._quiet_until: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place, now = (record.pathname, record.lineno), time.monotonic()
        if record.levelno < logging.WARNING:
            return True
        if now < self._quiet_until.get(place, 0):
            return False
        self._quiet_until[place] = now + _REPEAT_AFTER_S
        return True


PartitionRecords._contains_abort_marker = _contains_abort_marker
# A transaction that follows hard on the last must wait for its markers, which take about 1 ms.
# aiokafka sleeps 20 ms there, longer than a whole round.
sender.BACKOFF_OVERRIDE = 0.002
for _name in _RETRYING_LOGGERS:
    logging.getLogger(_name).addFilter(_WithoutRepeats())
