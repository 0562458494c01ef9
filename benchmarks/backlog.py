"""A coordinator draining a backlog of reference negotiations, beside the same work done otherwise.

The process is paused while the backlog is written, and timed from when it is woken until a
`read_committed` consumer has its last output. That happens twice: for the openings, and then for
every join and proposal, which need the tickets from the invitations.
"""

import gc
import json
import signal
import time
from contextlib import closing
from itertools import zip_longest

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from msgspec.json import encode

import comity
from benchmarks.deployments import namespace, running
from benchmarks.peers.step import step
from benchmarks.ratios import Ratio
from comity.bus.records import event_headers
from comity.embedded import play
from comity.runtime.tasks import collect_garbage_rarely
from comity_engine.negotiation.commands import command_data
from tests.rig.deals import reference_scenario
from tests.rig.outsider import read_topic

PARTIES = "buyer", "vendor"
_WARM_UP = 50
_PARTITIONS = 4


class Script:
    """What one negotiation's opener and agents will say."""

    def __init__(self, seed):
        scenario = comity.load(reference_scenario(seed))
        story = play(scenario)
        self.id = f"order-{seed}"
        head = {"type": "open", "version": 1, "negotiation": self.id}
        agents = {party: party for party in PARTIES}
        self.opening = encode(head | {"deal": scenario.deal.as_data(), "agents": agents})
        self._commands = [command_data(story.machine.deal, s.command) for s in story.steps]

    def commands(self, tickets):
        for command in self._commands:
            party = command["party"]
            signed = {"negotiation": self.id, "agent": party, "ticket": tickets[party]}
            yield self.id, command["type"], encode(command | signed | {"version": 1})


def _interleaved(scripts, tickets):
    """All the first commands, then all the second, so that every negotiation is open at once."""
    turns = zip_longest(*[script.commands(tickets[script.id]) for script in scripts])
    return [command for turn in turns for command in turn if command]


def bare_rate(scripts):
    states = {}

    def drain(records):
        started = time.perf_counter()
        for id, _, value in records:
            states[id], _ = step(states.get(id), value)
        return time.perf_counter() - started

    gc.collect()
    usual = gc.get_threshold()
    collect_garbage_rarely()  # as the coordinator does
    seconds = drain([(script.id, "open", script.opening) for script in scripts])
    seconds += drain(_interleaved(scripts, {id: state.tickets for id, state in states.items()}))
    assert not any(states.values())
    gc.unfreeze()
    gc.set_threshold(*usual)
    return len(scripts) / seconds


class _Drain:
    def __init__(self, deployment, process, openings_topic):
        self._deployment, self._process, self._openings_topic = deployment, process, openings_topic
        common = {"bootstrap.servers": deployment.kafka}
        self._producer = Producer(common | {"partitioner": "murmur2_random", "linger.ms": 20})
        self._consumer = Consumer(
            common | {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        )
        self._consumer.assign(
            [
                TopicPartition(deployment.topic(name), partition, OFFSET_BEGINNING)
                for name in ("receipts", "resolutions")
                for partition in range(_PARTITIONS)
            ]
        )

    def seconds(self, scripts, *, paused):
        openings = [(script.id, "open", script.opening) for script in scripts]
        seconds = self._phase(self._openings_topic, openings, len(scripts), paused)
        commands = _interleaved(scripts, self._tickets(scripts))
        return seconds + self._phase("proposals", commands, len(scripts), paused)

    def close(self):
        self._consumer.close()

    def _tickets(self, scripts):
        """An at-least-once baseline may send a receipt before the invitations, so look again."""
        tickets = {script.id: {} for script in scripts}
        while not all(len(each) == len(PARTIES) for each in tickets.values()):
            for party in PARTIES:
                for record in read_topic(
                    self._deployment.kafka, self._deployment.topic(f"inbox.{party}")
                ):
                    if (id := record.key().decode()) in tickets:
                        tickets[id][party] = json.loads(record.value())["ticket"]
        return tickets

    def _phase(self, topic, records, outputs, paused):
        if paused:
            self._process.send_signal(signal.SIGSTOP)
        for number, (id, type, value) in enumerate(records):
            headers = event_headers("/benchmark", type, str(number))
            self._producer.produce(self._deployment.topic(topic), value, id, headers=headers)
        self._producer.flush()
        started = time.perf_counter()
        self._process.send_signal(signal.SIGCONT)
        while outputs:
            assert self._process.poll() is None, "the contender exited"
            assert time.perf_counter() < started + 120, "the contender is stuck"
            outputs -= len(self._consumer.consume(outputs, timeout=0.01))
        return time.perf_counter() - started


CONTENDERS = {
    "comity": (["comity", "coordinator"], "openings"),
    "faust": (["benchmarks.peers.faust_app"], "openings"),
    "quix": (["benchmarks.peers.quix_app"], "proposals"),
    "quix, cached": (["benchmarks.peers.quix_app", "--cached"], "proposals"),
}


def rate(kafka, contender, scripts):
    command, openings_topic = CONTENDERS[contender]
    with (
        namespace(kafka, *PARTIES) as deployment,
        running(deployment, *command) as process,
        closing(_Drain(deployment, process, openings_topic)) as drain,
    ):
        drain.seconds(scripts[:_WARM_UP], paused=False)
        return (len(scripts) - _WARM_UP) / drain.seconds(scripts[_WARM_UP:], paused=True)


def ratios(kafka, runs, seed, negotiations):
    scripts = [Script(seed + number) for number in range(_WARM_UP + negotiations)]
    rates = {name: [] for name in (*CONTENDERS, "bare")}
    rate(kafka, "comity", scripts)  # warms the broker's JIT
    for _ in range(runs):
        for name in CONTENDERS:
            rates[name].append(rate(kafka, name, scripts))
        rates["bare"].append(bare_rate(scripts[_WARM_UP:]))
    what = f"the coordinator, draining {negotiations:,} reference negotiations"
    for name, beside, target in (
        ("faust", "an idiomatic Faust app, at least once", 10),
        ("quix", "Quix Streams, with State and exactly-once", 2),
        ("quix, cached", "Quix Streams with state cached in memory, as in comity", None),
        ("bare", "the bare engine step with its parsing and serialising", 0.7),
    ):
        yield Ratio(what, beside, "negotiations a second", rates["comity"], rates[name], target)
