"""What aiokafka gets wrong under faults, each shown on a real broker."""

import asyncio
import logging

import pytest
from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.producer import sender
from aiokafka.record.memory_records import MemoryRecords
from confluent_kafka import Producer

from comity.bus.aiokafka_patches import patch_this_process
from comity.bus.connection import Bus
from comity.bus.reading import bounds, read_between, seek_all
from comity.bus.settings import BusSettings
from tests.faults.admin import Admin
from tests.faults.fleet import EAGER_CLEANING
from tests.faults.storm import cluster
from tests.rig.outsider import write
from tests.rig.processes import wait_until

pytestmark = pytest.mark.broker


@pytest.fixture(scope="module")
def broker():
    with cluster(1) as [broker]:
        yield broker


def has_an_empty_marker(folder):
    try:
        segments = [MemoryRecords(path.read_bytes()) for path in folder.glob("*.log")]
    except FileNotFoundError:  # the cleaner is at work
        return False
    batches = [batch for segment in segments for batch in iter(segment.next_batch, None)]
    return any(batch.is_control_batch and not list(batch) for batch in batches)


async def test_reading_goes_past_a_marker_that_compaction_has_emptied(broker, monkeypatch):
    for owner, name in (PartitionRecords, "_contains_abort_marker"), (sender, "BACKOFF_OVERRIDE"):
        monkeypatch.setattr(owner, name, getattr(owner, name))  # so that it is put back
    patch_this_process(reads_outsiders=False)
    Admin(broker.address).create("state", 1, {"cleanup.policy": "compact", **EAGER_CLEANING})
    options = {"bootstrap.servers": broker.address, "transactional.id": "owner", "log_level": 0}
    crashed, successor = Producer(options), Producer(options)
    crashed.init_transactions(60)
    crashed.begin_transaction()
    crashed.produce("state", b"", b"aborted")
    crashed.flush(60)
    successor.init_transactions(60)

    def cleaned():
        write(broker.address, "state", b"", b"later")
        return has_an_empty_marker(broker.data / "records" / "state-0")

    wait_until(cleaned, "the cleaner")

    partition = TopicPartition("state", 0)
    async with Bus(BusSettings(kafka=broker.address)).consumer() as consumer:
        batches = read_between(consumer, partition, *await bounds(consumer, partition))
        assert {record.key async for batch in batches for record in batch} == {b"later"}


async def test_a_consumer_that_loses_its_broker_logs_little_and_leaves_nothing_running(
    broker, caplog
):
    Admin(broker.address).create("input", 1, {})
    before = asyncio.all_tasks()

    async with Bus(BusSettings(kafka=broker.address)).consumer() as consumer:
        seek_all(consumer, {TopicPartition("input", 0): 0})
        await consumer.getmany(timeout_ms=500)
        broker.kill()
        await consumer.getmany(timeout_ms=1500)
    await asyncio.sleep(0.1)

    assert asyncio.all_tasks() == before
    assert len([each for each in caplog.records if each.levelno >= logging.WARNING]) < 10
