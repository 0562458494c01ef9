"""Making topics on clusters that no test can start: managed ones, and very large ones."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from aiokafka.errors import PolicyViolationError, RequestTimedOutError

from comity.bus.connection import Bus
from comity.bus.namespace import ensure_inboxes, ensure_topics
from comity.bus.settings import BusSettings
from comity.errors import BusError
from comity_contracts.events import Layout

MSK_SERVERLESS = {
    *("cleanup.policy", "compression.type", "max.message.bytes", "message.timestamp.type"),
    *("retention.bytes", "retention.ms"),
}


class Cluster:
    """Stands in for both the admin client and the plain one."""

    def __init__(self, allows=lambda key: True):
        self._allows, self.made = allows, {}
        self.cluster = SimpleNamespace(
            brokers=lambda: [SimpleNamespace(nodeId=n) for n in range(3)]
        )
        self.bus = Bus(BusSettings.given())
        self.bus.admin = lambda: nullcontext(self)

    async def send(self, broker, request):
        return SimpleNamespace(
            topics=[
                (0, name, False, [()] * each.num_partitions) for name, each in self.made.items()
            ]
        )

    async def create_topics(self, topics, validate_only=False):
        records = sum(1 + each.num_partitions + len(each.topic_configs) for each in topics)
        answers = []
        for topic in topics:
            is_allowed = records <= 10_000 and all(map(self._allows, topic.topic_configs))
            answers.append((topic.name, 0 if is_allowed else PolicyViolationError.errno, "no"))
            if is_allowed and not validate_only:
                self.made[topic.name] = topic
        return SimpleNamespace(topic_errors=answers)

    async def make_namespace(self, partitions=4):
        layout = Layout(partitions=partitions, max_record_bytes=2**22)
        await ensure_topics(self.bus, self, self.bus.topics.configs(), layout)
        return {name: each.topic_configs for name, each in self.made.items()}


async def test_a_thousand_partitions_and_many_inboxes_are_made_in_requests_that_fit():
    cluster, layout = Cluster(), Layout(partitions=48, max_record_bytes=2**22)

    topics = await cluster.make_namespace(1000)
    await ensure_inboxes(cluster.bus, cluster, [f"a{n}" for n in range(200)], layout)

    assert topics.keys() == cluster.bus.topics.configs().keys()
    assert len(cluster.made) == len(topics) + 200


@pytest.mark.parametrize(
    "allows",
    [MSK_SERVERLESS.__contains__, lambda key: key not in ("compression.type", "segment.bytes")],
    ids=["as MSK Serverless", "as Confluent Cloud"],
)
async def test_a_managed_cluster_keeps_the_settings_that_it_refuses_and_takes_the_rest(allows):
    wanted = await Cluster().make_namespace()

    assert await Cluster(allows).make_namespace() == {
        name: {key: value for key, value in config.items() if allows(key)}
        for name, config in wanted.items()
    }


async def test_a_topic_that_is_made_while_a_broker_is_down_has_three_copies_all_the_same():
    cluster = Cluster()
    cluster.cluster.brokers = lambda: [SimpleNamespace(nodeId=n) for n in range(2)]

    await ensure_inboxes(cluster.bus, cluster, ["buyer"], None)

    (inbox,) = cluster.made.values()
    assert (inbox.replication_factor, inbox.topic_configs["min.insync.replicas"]) == (3, "2")


async def test_topics_are_awaited_from_a_broker_that_is_too_busy_making_them_to_answer():
    cluster = Cluster()
    answer, silences = cluster.send, [RequestTimedOutError()] * 4

    async def send(broker, request):
        if cluster.made and silences:
            raise silences.pop()
        return await answer(broker, request)

    cluster.send = send
    await cluster.make_namespace()

    assert silences == []


async def test_a_cluster_that_refuses_an_essential_setting_gets_no_topic_without_it():
    cluster = Cluster(lambda key: key != "message.timestamp.type")

    with pytest.raises(BusError, match=r"does not create the topic comity\.openings: no"):
        await cluster.make_namespace()
    assert cluster.made == {}
