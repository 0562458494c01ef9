"""The least that one hop can take: a bare aiokafka process that echoes in a transaction."""

import asyncio
import os
import statistics
import time

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition


def reader(kafka, topic):
    consumer = AIOKafkaConsumer(
        bootstrap_servers=kafka, isolation_level="read_committed", auto_offset_reset="earliest"
    )
    consumer.assign([TopicPartition(topic, 0)])
    return consumer


async def echo(kafka, there, back):
    producer = AIOKafkaProducer(bootstrap_servers=kafka, transactional_id=there)
    async with producer, reader(kafka, there) as consumer:
        async for record in consumer:
            async with producer.transaction():
                await producer.send(back, record.value, partition=0)
                offsets = {TopicPartition(there, 0): record.offset + 1}
                await producer.send_offsets_to_transaction(offsets, there)


async def median_seconds(kafka, there, back, trips=300):
    """`echo` must be running."""
    seconds = []
    producer = AIOKafkaProducer(bootstrap_servers=kafka, acks="all")
    async with producer, reader(kafka, back) as consumer:
        await consumer.seek_to_end()
        for _ in range(trips):
            started = time.perf_counter()
            await producer.send(there, b"x" * 400, partition=0)
            await consumer.getone()
            seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


if __name__ == "__main__":
    inbox = f"{os.environ['COMITY_NAMESPACE']}.inbox"
    asyncio.run(echo(os.environ["COMITY_KAFKA"], f"{inbox}.there", f"{inbox}.back"))
