"""A program that embeds comity keeps its own aiokafka clients and its logging as they were."""

import subprocess
import sys

PROGRAM = """
import asyncio, logging, sys
import aiokafka
from aiokafka.consumer import fetcher
from aiokafka.producer import sender

def internals():
    abort_marker = fetcher.PartitionRecords._contains_abort_marker
    levels = [logging.getLogger(name).level for name in ("", "aiokafka", "faust")]
    return fetcher.MemoryRecords, abort_marker, sender.BACKOFF_OVERRIDE, levels

async def main(kafka, namespace):
    before = internals()
    import comity
    async with comity.Client(kafka, namespace=namespace):
        assert internals() == before
        own = aiokafka.AIOKafkaClient(bootstrap_servers=kafka, client_id="host")
        print("the host's client", file=sys.stderr)
        await own.bootstrap()
        for _ in range(3):
            logging.getLogger("aiokafka").error("the same again")
        await own.close()

logging._srcfile = None  # as the logging HOWTO advises for speed, so a line does not name its file
logging.basicConfig(level=sys.argv[1])
asyncio.run(main(*sys.argv[2:]))
"""


def log_at(level, services):
    command = [sys.executable, "-c", PROGRAM, level, services.kafka, services.namespace]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_at_warning_no_line_is_added_and_none_of_the_hosts_is_dropped(services):
    assert log_at("WARNING", services).splitlines() == [
        "the host's client",
        *["ERROR:aiokafka:the same again"] * 3,
    ]


def test_at_debug_the_hosts_requests_are_logged_and_comitys_are_not(services):
    comitys, _, hosts = log_at("DEBUG", services).partition("the host's client")

    assert "DEBUG:aiokafka.conn" not in comitys
    assert "DEBUG:aiokafka.conn:Request" in hosts
