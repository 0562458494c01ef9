"""Taking a partition over, and again after every fault, until it must be let go."""

import asyncio
import time
from contextlib import AsyncExitStack, suppress

from aiokafka.errors import OffsetOutOfRangeError

from comity.bus.connection import PASSING_FAULTS, Bus
from comity.processor.gaps import input_is_gone
from comity.processor.partition import OwnedPartition, Partition
from comity.processor.stage import Interrupted
from comity.processor.transaction import TRANSACTION_TIMEOUT_MS, Transactions
from comity.runtime.logs import get_logger

log = get_logger(__name__)

_RETRY_S = 1.5
"""Longer than a heartbeat, so that a fenced owner hears of it before it fences back."""


async def keep_owning(
    bus: Bus, partition: Partition, settled: asyncio.Event, takeovers: asyncio.Semaphore
) -> None:
    """Until `stopping`. The partition is taken only while the group is `settled`."""
    while not partition.stopping.is_set():
        try:
            async with AsyncExitStack() as held:
                async with takeovers:
                    await settled.wait()
                    owned = await _take_over(bus, partition, held)
                while not partition.stopping.is_set():
                    await owned.turn()
                await owned.commit(group_offsets=True)
        except OffsetOutOfRangeError as error:
            raise input_is_gone(partition.service.name, str(error)) from None
        except (Interrupted, *PASSING_FAULTS) as error:
            if partition.stopping.is_set():
                return  # as a rule, the next owner was quicker, and does the last work again
            log.warning("starting again", partition=partition.number, cause=repr(error))
            partition.metrics.recoveries.inc()
            partition.ready, partition.progress.fault = False, repr(error)
            with suppress(TimeoutError):
                await asyncio.wait_for(partition.stopping.wait(), _RETRY_S)
        finally:
            partition.metrics.forget(partition.number)


async def _take_over(bus: Bus, partition: Partition, held: AsyncExitStack) -> OwnedPartition:
    service, directory, started = partition.service, partition.directory, time.monotonic()
    own_topics = {*service.inputs, *service.outputs, bus.topics.state(service.name)}
    await directory.refresh(own_topics.union(directory.partitions))
    if gone := own_topics.difference(directory.partitions):
        raise Interrupted(f"the topic {min(gone)} does not exist")
    fence = bus.topics.transactional_id(service.name, partition.number)
    producer = await held.enter_async_context(
        bus.producer(transactional_id=fence, transaction_timeout_ms=TRANSACTION_TIMEOUT_MS)
    )
    consumer = await held.enter_async_context(
        bus.consumer(max_partition_fetch_bytes=partition.layout.max_record_bytes)
    )
    transactions = Transactions(producer, directory, bus.topics.service_group(service.name))
    owned = OwnedPartition(partition, consumer, transactions)
    held.callback(owned.release)
    async with bus.scanner() as state_reader:
        await owned.restore(state_reader)
    partition.ready, seconds = True, round(time.monotonic() - started, 2)
    count = owned.stage.open_count
    log.info("partition ready", partition=partition.number, open=count, seconds=seconds)
    return owned
