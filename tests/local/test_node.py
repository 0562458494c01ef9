import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from comity.errors import BusError
from comity.local.broker import LocalBroker, free_port, run_tool

pytestmark = pytest.mark.broker


@contextmanager
def broker_command(port, data):
    program = "from comity.cli.broker import command; command()"
    arguments = [sys.executable, "-c", program, "--port", str(port), "--data", data]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == f"Kafka is ready on 127.0.0.1:{port}\n"
            yield process
        finally:
            process.kill()


def closes_within(seconds, port):
    deadline = time.monotonic() + seconds
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)):
                return True
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)


async def test_records_outlive_the_command_and_kafka_does_not(tmp_path):
    port = free_port()
    address = f"127.0.0.1:{port}"
    data = tmp_path / "deals, café"

    with broker_command(port, data) as command:
        topics = "org.apache.kafka.tools.TopicCommand"
        run_tool(topics, "--bootstrap-server", address, "--create", "--topic", "deals")
        async with (
            AIOKafkaProducer(bootstrap_servers=address, transactional_id="writer") as producer,
            producer.transaction(),
        ):
            await producer.send("deals", b"agreed")
        with pytest.raises(BusError, match="in use by another broker"):
            LocalBroker(data=data).start()
        command.terminate()
        assert command.wait() == 0
        assert closes_within(0, port)

    with broker_command(port, data) as command:
        async with AIOKafkaConsumer(
            "deals",
            bootstrap_servers=address,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
        ) as consumer:
            assert (await consumer.getone()).value == b"agreed"
        command.kill()
        assert closes_within(30, port)


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(BusError, match=f"127.0.0.1:{port}: address already in use"):
            LocalBroker(port).start()


def test_a_directory_of_other_files_is_left_as_it_is(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(BusError, match="not a comity broker's"):
        LocalBroker(data=tmp_path).start()
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_setting_that_kafka_refuses_is_named_and_leaves_no_directory():
    broker = LocalBroker(properties={"num.partitions": "many"})
    with pytest.raises(BusError, match=r"many for configuration num\.partitions"), broker:
        pass
    assert not broker.data.exists()
