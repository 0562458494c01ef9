"""How soon the services recover, and how a coordinator's memory grows. All settings are defaults.

uv run python -m benchmarks.recovery [--only kill|restart|memory] [--open N] [--closed N] ...
"""

import argparse
import json
import tempfile
import time
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from comity.bus.topics import DEFAULT_LAYOUT
from comity.local.broker import LocalBroker
from tests.rig.deals import reference_scenario
from tests.rig.outsider import read_topic
from tests.rig.processes import deployed, wait_until

AT_ONCE = 500
PATIENCE_S = 600

# The least that takes every step: two joins, a round with two proposals, and a resolution.
SMALL = {
    "parties": ["buyer", "vendor"],
    "clauses": [{"id": "price", "min": 0, "max": 8}],
    "settings": {"max_rounds": 1},
    "playbooks": {"buyer": {"positions": {"price": 1}}, "vendor": {"positions": {"price": 7}}},
}
WAITING = reference_scenario(0, text_characters=20) | {"settings": {"join_timeout": 86_400}}


class Market:
    """Openings go in through librdkafka, which leaves the processors to what is measured."""

    def __init__(self, deployment, agreements):
        self.deployment, self._agreements, self._numbers = deployment, agreements, count()
        self._producer = Producer(
            {"bootstrap.servers": deployment.kafka, "partitioner": "murmur2_random", "log_level": 0}
        )
        self.unfinished = 0

    def start_agent(self, scenario, party, name):
        deal, playbook = (self.deployment.folder / f"{name}-{n}.json" for n in ("deal", "book"))
        deal.write_text(json.dumps(_deal_of(scenario)))
        playbook.write_text(json.dumps(scenario["playbooks"][party]))
        options = "--party", party, "--playbook", playbook, "--name", name, "--with", "*"
        answering = "--strategy", "comity:concede"  # so that a kill catches rounds under way
        uncapped = "--deals=any", "--attempts=any"
        return self.deployment.start("agent", deal, *options, *answering, *uncapped).wait_ready()

    def send(self, number, scenario, **agents):
        for _ in range(number):
            id = f"order-{next(self._numbers)}"
            opening = {"type": "open", "negotiation": id, "deal": _deal_of(scenario)}
            value = json.dumps(opening | {"agents": agents})
            self._producer.produce(self.deployment.topic("openings"), value, id)
        assert self._producer.flush(PATIENCE_S) == 0

    def begin(self, number):
        self.send(number, SMALL)
        self.unfinished += number

    def wait(self, unfinished=0):
        give_up = time.monotonic() + PATIENCE_S
        while self.unfinished > unfinished:
            assert time.monotonic() < give_up, f"{self.unfinished} negotiations did not end"
            for record in self._agreements.consume(AT_ONCE, timeout=0.05):
                assert json.loads(record.value())["status"] == "agreed"
                self.unfinished -= 1

    def close(self, number):
        for done in range(0, number, AT_ONCE):
            self.begin(min(AT_ONCE, number - done))
            self.wait(unfinished=AT_ONCE)
        self.wait()


@contextmanager
def open_market(kafka, namespace):
    with (
        tempfile.TemporaryDirectory() as folder,
        deployed(kafka, namespace, Path(folder)) as deployment,
        closing(Consumer({"bootstrap.servers": kafka, "group.id": namespace})) as agreements,
    ):
        services = dict(zip(("coordinator", "resolver"), deployment.start_services(), strict=True))
        topic, numbers = deployment.topic("agreements"), range(DEFAULT_LAYOUT.partitions)
        agreements.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for n in numbers])
        market = Market(deployment, agreements)
        for party in SMALL["parties"]:
            services[party] = market.start_agent(SMALL, party, party)
        yield market, services


def measure_kills(market, services, options):
    """From the kill until negotiations that were caught by it, on every partition, have ended."""

    def seconds_after_killing(name, replace):
        market.close(AT_ONCE)
        market.begin(100)
        services[name].kill()
        killed_at = time.monotonic()
        market.begin(100)
        if replace:
            services[name] = market.deployment.start(*services[name].arguments)
        market.wait()
        return time.monotonic() - killed_at

    def with_a_peer(name):
        peer = market.deployment.start(*services[name].arguments).wait_ready()
        seconds = seconds_after_killing(name, replace=False)
        services[name] = peer
        return seconds

    for name, role in ("coordinator", "coordinator"), ("resolver", "resolver"), ("buyer", "agent"):
        alone = max(seconds_after_killing(name, replace=True) for _ in range(options.kills))
        _show(f"kill -9, the only {role}, started again at once", f"{alone:.1f} s", "15 s")
        shared = max(with_a_peer(name) for _ in range(options.kills))
        _show(f"kill -9, one of two {role}s", f"{shared:.1f} s", "15 s")


def measure_restarts(market, services, options):
    """The open negotiations come first, so that all of history is written on top of them."""
    deployment, coordinator = market.deployment, services["coordinator"]
    assert deployment.run("topics", "--agent", "absent").returncode == 0
    market.start_agent(WAITING, "buyer", "present")
    market.send(options.open, WAITING, buyer="present", vendor="absent")

    def joined():
        time.sleep(1)
        return len(read_topic(deployment.kafka, deployment.topic("journal"))) == 2 * options.open

    def handed_back():
        """An agreement can be read before the coordinator has let its negotiation go."""
        return _metric(coordinator, "comity_open_negotiations") == options.open

    wait_until(joined, "one party to join each negotiation", PATIENCE_S)
    for history, more in (1, 1), (10, 9):
        market.close(more * options.history)
        wait_until(handed_back, "the last handbacks")
        assert coordinator.stop() == 0
        started = time.monotonic()
        coordinator = deployment.start("coordinator").wait_ready()
        seconds = time.monotonic() - started
        assert sum(each["open"] for each in coordinator.events("partition ready")) == options.open
        what = f"restart with {options.open:,} open and {history * options.history:,} closed"
        _show(what, f"{seconds:.1f} s", "10 s")
        _show("  its processor time", f"{_metric(coordinator, 'process_cpu_seconds'):.1f} s", "")


def measure_memory(market, services, options):
    def resident_bytes():
        return _metric(services["coordinator"], "process_resident_memory_bytes")

    market.close(options.warm_up)
    before = resident_bytes()
    market.close(options.closed)
    growth = (resident_bytes() - before) / options.closed
    what = f"memory for each of {options.closed:,} closed, from {before / 1e6:.0f} MB"
    _show(what, f"{growth:.0f} B", "200 B")


def _metric(process, name):
    families = text_string_to_metric_families(process.get("/metrics"))
    [family] = [family for family in families if family.name == name]
    return sum(sample.value for sample in family.samples)


def _deal_of(scenario):
    return {name: part for name, part in scenario.items() if name != "playbooks"}


def _show(what, measured, target):
    print(f"{what:56}{measured:>10}{target:>8}", flush=True)


def main():
    parts = {"kill": measure_kills, "restart": measure_restarts, "memory": measure_memory}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recovery")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--kills", type=int, default=2, help="of each kind; the worst is shown")
    parser.add_argument("--open", type=int, default=10_000, help="open at each restart")
    parser.add_argument("--history", type=int, default=10_000, help="closed at the first restart")
    parser.add_argument("--warm-up", type=int, default=10_000, help="closed before memory is read")
    parser.add_argument("--closed", type=int, default=200_000, help="closed between the readings")
    options = parser.parse_args()
    with LocalBroker() as broker:
        _show("", "measured", "target")
        for name in [options.only] if options.only else parts:
            with open_market(broker.address, name) as (market, services):
                parts[name](market, services, options)


if __name__ == "__main__":
    main()
