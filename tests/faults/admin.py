"""What an operator might do to a cluster, through librdkafka."""

from contextlib import closing, suppress

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
)

from tests.rig.processes import wait_until

_TIMEOUT_S = 60


def _results(futures):
    return [future.result(_TIMEOUT_S) for future in futures.values()]


class Admin:
    def __init__(self, kafka):
        self._config = {"bootstrap.servers": kafka, "log_level": 0}
        self._client = AdminClient(self._config)

    def partitions(self, topic):
        return self._client.list_topics(topic, timeout=_TIMEOUT_S).topics[topic].partitions

    def topics(self, namespace):
        names = self._client.list_topics(timeout=_TIMEOUT_S).topics
        return [name for name in names if name.startswith(f"{namespace}.")]

    def is_in_sync(self):
        topics = self._client.list_topics(timeout=_TIMEOUT_S).topics.values()
        partitions = [each for topic in topics for each in topic.partitions.values()]
        return all(len(each.isrs) == len(each.replicas) for each in partitions)

    def configure(self, topic, config):
        """`None` puts a setting back to its default."""
        entries = [
            ConfigEntry(name, value, incremental_operation=AlterConfigOpType[operation])
            for name, value in config.items()
            for operation in ["DELETE" if value is None else "SET"]
        ]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        _results(self._client.incremental_alter_configs([resource]))

    def create(self, topic, partitions, config):
        _results(self._client.create_topics([NewTopic(topic, partitions, config=config)]))
        wait_until(lambda: self.partitions(topic), f"{topic} to appear")

    def delete(self, topic):
        _results(self._client.delete_topics([topic]))
        wait_until(lambda: not self.partitions(topic), f"{topic} to go")

    def add_partitions(self, topics, total):
        _results(self._client.create_partitions([NewPartitions(each, total) for each in topics]))

    def delete_records(self, topic):
        ends = [TopicPartition(topic, *each) for each in self.ends(topic).items()]
        _results(self._client.delete_records(ends))

    def delete_what_was_read(self, group, topics):
        """As retention does, at the worst moment that is still allowed."""
        read = self.group_offsets(group).items()
        ends = [TopicPartition(*place, offset) for place, offset in read if place[0] in topics]
        _results(self._client.delete_records(ends))

    def delete_group(self, group):
        """As Kafka does a week after its last member left."""

        def deleted():
            with suppress(KafkaException):
                return _results(self._client.delete_consumer_groups([group]))

        wait_until(deleted, f"{group} to be empty")

    def rewind(self, group, topics):
        """Sets a group's offsets to 0, once it has no members."""
        starts = [TopicPartition(topic, n, 0) for topic in topics for n in self.partitions(topic)]

        def rewound():
            with suppress(KafkaException):
                request = ConsumerGroupTopicPartitions(group, starts)
                [result] = _results(self._client.alter_consumer_group_offsets([request]))
                return not any(each.error for each in result.topic_partitions)

        wait_until(rewound, f"{group} to be empty")

    def group_offsets(self, group):
        request = ConsumerGroupTopicPartitions(group)
        [result] = _results(self._client.list_consumer_group_offsets([request]))
        return {(each.topic, each.partition): each.offset for each in result.topic_partitions}

    def ends(self, topic):
        with self._consumer() as consumer:
            return {
                n: consumer.get_watermark_offsets(TopicPartition(topic, n), _TIMEOUT_S)[1]
                for n in self.partitions(topic)
            }

    def first_offset_of(self, key, topic, partition):
        """Of a key that is known to be there."""
        with self._consumer() as consumer:
            consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING)])
            while (record := consumer.poll(_TIMEOUT_S)) is not None:
                if record.key() == key:
                    return record.offset()
        raise AssertionError(f"partition {partition} of {topic} has no {key}")

    def _consumer(self):
        options = {"group.id": "admin", "enable.auto.commit": False, "fetch.wait.max.ms": 10}
        return closing(Consumer(self._config | options))
