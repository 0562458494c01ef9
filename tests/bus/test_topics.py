"""Topics on a real broker: those that comity makes, and those that it finds."""

import time

import pytest
from click.testing import CliRunner
from confluent_kafka import TIMESTAMP_LOG_APPEND_TIME
from confluent_kafka.admin import AdminClient, ConfigResource

import comity
from comity.bus.connection import Bus
from comity.bus.namespace import ensure_gateway_topics, ensure_namespace
from comity.bus.records import Outgoing
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.settings import NamespaceSettings
from comity.cli.main import main
from comity.runtime.tasks import first_to_finish
from tests.faults.admin import Admin
from tests.rig.outsider import read_topic, write
from tests.rig.processes import wait_until

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS


class Namespace:
    def __init__(self, deployment):
        self.kafka, self.topic = deployment.kafka, deployment.topic
        self.admin, self._deployment = Admin(self.kafka), deployment
        self._client = AdminClient({"bootstrap.servers": self.kafka, "log_level": 0})
        self.settings = NamespaceSettings.given(**deployment.connection)
        self.bus = Bus(self.settings)

    def topics(self, *arguments, **settings):
        environment = self._deployment.environment(**settings)
        return CliRunner().invoke(main, ["topics", *arguments], env=environment)

    def config(self, name):
        resource = ConfigResource("topic", self.topic(name))
        entries = self._client.describe_configs([resource])[resource].result(30)
        return {key: entry.value for key, entry in entries.items()}

    def change(self, name, config):
        before = self.config(name)
        self.admin.configure(self.topic(name), config)
        wait_until(lambda: self.config(name) != before, "the change")

    async def start_service(self):
        async with self.bus.client() as client:
            return await ensure_namespace(self.bus, client, self.settings)


@pytest.fixture
def space(deployment, monkeypatch):
    monkeypatch.setattr("comity.bus.settings.log_to_stderr", lambda *_, **__: None)
    return Namespace(deployment)


@pytest.fixture
def made(space):
    assert space.topics("--partitions=1", "--agent=a").exit_code == 0
    return space


async def test_no_senders_clock_decides_whether_a_record_is_taken_or_how_long_it_stays(made):
    async with made.bus.client() as client:
        await ensure_gateway_topics(made.bus, client)
    names = [each.partition(".")[2] for each in made.admin.topics(made.settings.namespace)]
    now = int(time.time() * 1000)
    for error in -8 * DAY_MS, 2 * HOUR_MS:
        write(made.kafka, made.topic("openings"), b"{}", timestamp=now + error)

    stamps = [each.timestamp() for each in read_topic(made.kafka, made.topic("openings"))]
    assert [kind for kind, _ in stamps] == [TIMESTAMP_LOG_APPEND_TIME] * 2
    assert all(abs(stamp - now) < HOUR_MS for _, stamp in stamps)
    assert {"inbox.a", "gateway-tokens", "layout"} < set(names)
    for config in map(made.config, names):
        assert config["message.timestamp.type"] == "LogAppendTime"
        assert int(config["segment.ms"]) == DAY_MS
        if config["cleanup.policy"] == "compact":
            assert int(config["max.compaction.lag.ms"]) == DAY_MS


async def test_a_sender_that_a_topic_refuses_for_its_clock_is_told_so(made, monkeypatch):
    made.change("openings", {"message.timestamp.type": "CreateTime"})
    monkeypatch.setattr("time.time_ns", lambda: int(time.time() + 2 * 3600) * 10**9)

    async with made.bus.producer() as connection:
        producer = RetryingProducer(connection)
        sending = producer.send(Outgoing(made.topic("openings"), 0, b"k", b"{}"))
        with pytest.raises(comity.BusError, match=r"senders' clocks.*`comity topics`"):
            await first_to_finish(producer.run(), sending)


def test_topics_that_were_there_first_are_corrected_and_do_not_shrink_the_namespace(space):
    for name in "agreements", "layout", "inbox.a":  # as a console consumer leaves them
        space.admin.create(space.topic(name), 1, {})
    own = {"retention.ms": "60000", "retention.bytes": "9000", "compression.type": "zstd"}
    space.admin.create(space.topic("journal"), 4, own)

    result = space.topics()

    assert "is ready, with 4 partitions" in result.stdout
    assert f"{space.topic('journal')} had retention.ms=60000, now -1" in result.stderr
    assert len(space.admin.partitions(space.topic("agreements"))) == 4
    for config in map(space.config, ["agreements", "layout", "journal"]):
        assert (config["retention.ms"], config["retention.bytes"]) == ("-1", "-1")
    assert space.config("journal")["compression.type"] == "zstd"
    assert space.config("inbox.a")["max.message.bytes"] == str(4 * 2**20)
    assert space.topics().stderr == ""


def test_a_topic_with_records_in_too_few_partitions_is_refused(space):
    space.admin.create(space.topic("openings"), 1, {})
    write(space.kafka, space.topic("openings"), b"early")

    result = space.topics()

    assert result.exit_code == 1
    assert "openings has 1 partitions, and needs 4, but holds records" in result.stderr


def test_a_retention_that_the_operator_chose_stays_and_is_reported(made):
    made.change("journal", {"retention.ms": str(90 * DAY_MS)})
    made.change("layout", {"retention.ms": str(90 * DAY_MS)})

    result = made.topics()

    assert f"journal keeps its own retention.ms={90 * DAY_MS}" in result.stderr
    assert made.config("journal")["retention.ms"] == str(90 * DAY_MS)
    assert made.config("layout")["retention.ms"] == "-1"


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("agreements", "retention.ms", None),
        ("coordinator-closed", "retention.ms", "1000"),
        ("resolver-state", "cleanup.policy", "compact,delete"),
        ("proposals", "message.timestamp.type", None),
    ],
)
async def test_a_service_refuses_a_topic_that_could_lose_an_agreement(made, name, key, value):
    made.change(name, {key: value})

    with pytest.raises(comity.BusError, match=f"{name} has {key}=.*`comity topics` corrects"):
        await made.start_service()


def test_the_operator_overrides_any_setting_but_the_essential(space):
    overrides = f"segment.ms={HOUR_MS}, compression.type=, flush.messages=7"

    refused = space.topics(topic_config="cleanup.policy=compact")
    misspelt = space.topics(topic_config="segment.mz=1")
    result = space.topics("--partitions=1", topic_config=overrides)

    assert (refused.exit_code, "cannot change cleanup.policy" in refused.stderr) == (2, True)
    assert (misspelt.exit_code, "segment.mz of COMITY_TOPIC_CONFIG" in misspelt.stderr) == (1, True)
    assert (result.exit_code, result.stderr) == (0, "")
    config = space.config("proposals")
    assert (config["segment.ms"], config["flush.messages"]) == (str(HOUR_MS), "7")
    assert config["compression.type"] == "producer"
