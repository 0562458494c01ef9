"""Records from a client that is not ours, on a real broker."""

import json
import secrets
from base64 import b64decode
from zlib import crc32

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from comity.bus.records import partition_of
from comity.bus.topics import DEFAULT_LAYOUT
from tests.rig.outsider import read_topic, read_values, write
from tests.rig.parties import DEAL, PLAYBOOKS, in_process
from tests.rig.processes import wait_until


class Outsider:
    """Opens a negotiation of its own, and plays both of its parties."""

    def __init__(self, services, agents):
        self._services, self.agents = services, agents
        self.id = secrets.token_hex(8)

    def opening(self, **fields):
        deal = DEAL | {"settings": {"max_rounds": 0}}
        named = {"negotiation": self.id, "agents": self.agents}
        return {"type": "open", "deal": deal, **named, **fields}

    def join(self, party):
        seat = self.first(f"inbox.{self.agents[party]}", type="invitation")
        signature = {"negotiation": self.id, "agent": self.agents[party], "ticket": seat["ticket"]}
        return {"type": "join", "party": party, "playbook": PLAYBOOKS[party], **signature}

    def write(self, topic, value, **record):
        record.setdefault("key", self.id)
        write(self._services.kafka, self._services.topic(topic), value, **record)

    def first(self, topic, **fields):
        def find():
            values = read_values(self._services.kafka, self._services.topic(topic), self.id)
            return next((each for each in values if fields.items() <= each.items()), None)

        return wait_until(find, f"{fields} in {topic}")

    def finish(self, wrap=lambda command: command, **record):
        """Shows that the partition still moves."""
        self.write("openings", wrap(self.opening()), **record)
        for party in PLAYBOOKS:
            self.write("proposals", wrap(self.join(party)), **record)
        expected = in_process(self.opening()["deal"])
        assert self.first("agreements")["terms"] == expected.terms


@pytest.fixture(scope="module")
def agents(services):
    names = {party: f"{party}-{secrets.token_hex(4)}" for party in PLAYBOOKS}
    made = services.run("topics", *[f"--agent={name}" for name in names.values()])
    assert made.returncode == 0, made.stderr
    return names


@pytest.fixture
def outsider(services, agents):
    return Outsider(services, agents)


def test_commands_in_a_schema_registrys_framing_are_read(outsider):
    outsider.finish(lambda command: b"\0" + (100_001).to_bytes(4) + json.dumps(command).encode())


@pytest.mark.parametrize("topic", ["openings", "proposals", "resolutions"])
def test_what_is_not_json_and_a_tombstone_are_dead_letters_with_their_bytes(
    services, outsider, topic
):
    for value in b"\xff\xfenot JSON", None:
        outsider.write(topic, value)

    outsider.finish()

    letters = read_values(services.kafka, services.topic("dead-letters"), outsider.id)
    assert [letter["topic"] for letter in letters] == [services.topic(topic)] * 2
    assert "is not JSON" in letters[0]["cause"]
    assert b64decode(letters[0]["value_base64"]) == b"\xff\xfenot JSON"
    assert (letters[1]["cause"], letters[1]["value_base64"]) == ("the record has no value", None)


@pytest.mark.parametrize(("key", "cause"), [(None, "has no key"), ("other", "has another key")])
def test_a_record_without_its_negotiations_key_is_refused_to_its_sender(outsider, key, cause):
    outsider.write("openings", outsider.opening(), key=key)
    assert cause in outsider.first("receipts", code="misrouted")["cause"]

    outsider.write("openings", outsider.opening())
    outsider.write("proposals", outsider.join("buyer"), key=key)

    assert cause in outsider.first(f"inbox.{outsider.agents['buyer']}", code="misrouted")["cause"]


def test_librdkafkas_default_partitioner_is_refused_by_name_and_splits_nothing(services, outsider):
    count, default = DEFAULT_LAYOUT.partitions, {"partitioner": "consistent_random"}
    while crc32(key := outsider.id.encode()) % count == partition_of(key, count):
        outsider.id += "+"

    outsider.write("openings", outsider.opening(), config=default)
    receipt = outsider.first("receipts")
    outsider.write("openings", outsider.opening())
    outsider.write("proposals", outsider.join("buyer"), config=default)
    refusal = outsider.first(f"inbox.{outsider.agents['buyer']}", type="refusal")
    outsider.finish()

    for answer in receipt, refusal:
        assert answer["code"] == "misrouted"
        assert "partitioner=murmur2_random" in answer["cause"]
    journal = read_topic(services.kafka, services.topic("journal"))
    ours = [record.partition() for record in journal if record.key() == key]
    assert ours == [partition_of(key, count)] * 4


def test_a_newer_version_is_refused_as_such(outsider):
    outsider.write("openings", outsider.opening(version=2, auction=True))

    assert outsider.first("receipts")["cause"] == (
        "version: is newer than version 1, which this release reads; upgrade comity"
    )


def test_structured_mode_is_read(outsider):
    def structured(command):
        event = {"specversion": "1.0", "id": "order-17", "source": "/elsewhere", "data": command}
        return json.dumps(event | {"type": f"comity.{command.pop('type')}"})

    outsider.finish(structured, headers={"content-type": "application/cloudevents+json"})

    assert outsider.first("receipts")["command"] == "order-17"


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_records_are_read(outsider, codec):
    padding = {"padding": "x" * 2000}  # or the producer finds that compressing does not pay

    outsider.finish(config={"compression.type": codec}, headers=padding)


@pytest.mark.parametrize("codec", [0, 1], ids=["plain", "gzip"])
async def test_a_header_name_that_is_not_utf8_loses_nothing_of_its_batch(services, outsider, codec):
    class Latin1(str):
        def encode(self, *_):
            return super().encode("latin-1")

    key = outsider.id.encode()
    async with AIOKafkaProducer(bootstrap_servers=services.kafka) as producer:
        batch = producer.create_batch()
        batch._builder = _DefaultRecordBatchBuilderPy(2, codec, False, -1, -1, 0, 2**16)
        for name in "before", Latin1("größe"), "after":
            value = json.dumps(outsider.opening()).encode()
            batch.append(timestamp=None, key=key, value=value, headers=[(name, b"")])
        topic, partition = services.topic("openings"), partition_of(key, DEFAULT_LAYOUT.partitions)
        await (await producer.send_batch(batch, topic, partition=partition))

    outsider.finish()

    receipts = read_values(services.kafka, services.topic("receipts"), outsider.id)
    assert [receipt["state"] for receipt in receipts] == ["new", "open", "open", "open"]


def test_an_opening_that_names_an_agent_with_no_inbox_is_refused_and_makes_none(services, outsider):
    ghost = f"ghost-{outsider.id}"

    outsider.write("openings", outsider.opening(agents=outsider.agents | {"vendor": ghost}))

    receipt = outsider.first("receipts", code="no_inbox")
    assert f"comity topics --agent {ghost}" in receipt["cause"]
    with pytest.raises(AssertionError, match="does not exist"):
        read_topic(services.kafka, services.topic(f"inbox.{ghost}"))
