"""A Kafka client that shares no code with comity: librdkafka, reading only what is committed."""

import json
import time
from uuid import uuid4

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition


def read_topic(kafka, topic, timeout=60, **config):
    """Every committed record so far."""
    consumer = Consumer(
        {
            "bootstrap.servers": kafka,
            "group.id": f"outsider-{uuid4()}",
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 10,
            "log_level": 0,
            **config,
        }
    )
    try:
        unfinished = set(consumer.list_topics(topic, timeout=timeout).topics[topic].partitions)
        assert unfinished, f"{topic} does not exist"
        consumer.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in unfinished])
        records, give_up = [], time.monotonic() + timeout
        while unfinished:
            assert time.monotonic() < give_up, f"could not read {topic} to its end"
            for record in consumer.consume(5000, timeout=0.05):
                if record.error() is None:
                    records.append(record)
                elif record.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(record.partition())
        return records
    finally:
        consumer.close()


def read_values(kafka, topic, key=None, **config):
    records = read_topic(kafka, topic, **config)
    return [
        json.loads(each.value()) for each in records if key is None or each.key() == key.encode()
    ]


def write(kafka, topic, value, key=None, *, config=None, **record):
    """Sends one record, partitioned as Java does unless `record` names a partition."""
    producer = Producer(
        {
            "bootstrap.servers": kafka,
            "partitioner": "murmur2_random",
            "linger.ms": 0,
            **(config or {}),
        }
    )
    errors = []
    value = json.dumps(value) if isinstance(value, dict) else value
    producer.produce(topic, value, key, on_delivery=lambda error, _: errors.append(error), **record)
    producer.flush(30)
    assert errors == [None], errors
