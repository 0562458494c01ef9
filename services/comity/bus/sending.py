"""Sending many records at once, as whole batches, which spares a future for each record."""

import asyncio
import time
from collections.abc import Iterable, Mapping

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.structs import RecordMetadata

from comity.bus.records import RECORD_OVERHEAD_BYTES, Outgoing

_Destination = tuple[str, int]

_BATCH_BYTES = 1_000_000


async def send_all(
    producer: AIOKafkaProducer,
    records: Iterable[Outgoing],
    *,
    transactional: bool = False,
    limits: Mapping[str, int] | None = None,
) -> dict[_Destination, RecordMetadata]:
    """Returns once the broker has them all, with where the last batch of each partition began."""
    batches: dict[_Destination, list[BatchBuilder]] = {}
    now = time.time_ns() // 1_000_000
    for record in records:
        filling = batches.setdefault((record.topic, record.partition), [])
        key, value, headers = record.key, record.value, [*record.headers]
        # An empty batch takes a record of any size.
        while not (
            filling and filling[-1].append(timestamp=now, key=key, value=value, headers=headers)
        ):
            limit = (limits or {}).get(record.topic, _BATCH_BYTES)
            size = min(_BATCH_BYTES, limit - RECORD_OVERHEAD_BYTES)
            filling.append(BatchBuilder(size, 0, is_transactional=transactional))
    sends = [asyncio.ensure_future(_send(producer, *each)) for each in batches.items()]
    try:
        return dict(zip(batches, await asyncio.gather(*sends), strict=True))
    finally:
        for send in sends:
            send.cancel()


async def _send(
    producer: AIOKafkaProducer, destination: _Destination, batches: list[BatchBuilder]
) -> RecordMetadata:
    topic, partition = destination
    for batch in batches:
        written = await (await producer.send_batch(batch, topic, partition=partition))
    return written
