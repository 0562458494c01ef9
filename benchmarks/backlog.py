"""A coordinator draining a backlog of reference negotiations, beside the same work done otherwise.

The process is paused while the backlog is written, and timed from when it is woken until a
`read_committed` consumer has its last output. That happens twice: for the openings, and then for
every join and proposal, which need the tickets from the invitations. comity's coordinator keeps a
negotiation until the resolver hands it back, so it alone is timed a third time, for the handbacks.
"""

import gc
import json
import signal
import time
from contextlib import closing
from itertools import zip_longest
from typing import NamedTuple

from confluent_kafka import Consumer, Producer, TopicPartition
from msgspec.json import encode

import comity
from benchmarks.deployments import namespace, running
from benchmarks.peers.step import step
from benchmarks.ratios import Ratio
from comity.bus.records import event_headers
from comity.embedded import play
from comity.runtime.tasks import collect_garbage_rarely
from comity_contracts.events import Handback
from tests.rig.deals import reference_scenario
from tests.rig.outsider import read_topic, read_values

PARTIES = "buyer", "vendor"
_WARM_UP = 50
_PARTITIONS = 4


class Script:
    """What one negotiation's opener and agents will say. The agents answer every round."""

    def __init__(self, seed):
        scenario = comity.load(reference_scenario(seed))
        story = play(scenario, dict.fromkeys(PARTIES, comity.concede))
        self.id = f"order-{seed}"
        head = {"type": "open", "version": 1, "negotiation": self.id}
        agents = {party: party for party in PARTIES}
        self.opening = encode(head | {"deal": scenario.deal.as_data(), "agents": agents})
        journalled = [json.loads(line)["command"] for line in story.journal(salt="")]
        self._commands = [each for each in journalled if each["type"] in ("join", "propose")]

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
    def __init__(self, deployment, process, contender):
        self._deployment, self._process, self._contender = deployment, process, contender
        self._producer = Producer(
            {"bootstrap.servers": deployment.kafka}
            | {"partitioner": "murmur2_random", "linger.ms": 20}
        )
        self._consumer = self._reader("receipts", "resolutions")

    def seconds(self, scripts, *, paused):
        openings = [(script.id, "open", script.opening) for script in scripts]
        topic = self._contender.openings_topic
        seconds = self._phase(topic, openings, len(scripts), paused, self._outputs)
        commands = _interleaved(scripts, self._tickets(scripts))
        seconds += self._phase("proposals", commands, len(scripts), paused, self._outputs)
        return seconds + (self._hand_back(scripts, paused) if self._contender.handbacks else 0)

    def close(self):
        self._consumer.close()

    def _reader(self, *names):
        """Of what is written to those topics from now on."""
        consumer = Consumer(
            {"bootstrap.servers": self._deployment.kafka, "group.id": "unused"}
            | {"enable.auto.commit": False, "fetch.wait.max.ms": 20}
        )
        places = [
            TopicPartition(self._deployment.topic(name), partition)
            for name in names
            for partition in range(_PARTITIONS)
        ]
        for place in places:
            _, place.offset = consumer.get_watermark_offsets(place, timeout=30)
        consumer.assign(places)
        return consumer

    def _outputs(self, most):
        return len(self._consumer.consume(most, timeout=0.01))

    def _hand_back(self, scripts, paused):
        """A handback has no output but the deletion of the negotiation's stored steps."""
        receipts = read_values(self._deployment.kafka, self._deployment.topic("receipts"))
        openings = {receipt["negotiation"]: receipt["opening"] for receipt in receipts}
        handbacks = [
            (id, "handback", Handback(negotiation=id, opening=openings[id]).model_dump_json())
            for id in (script.id for script in scripts)
        ]

        def deleted(_):
            records = state.consume(5000, timeout=0.002)
            return sum(each.value() is None and each.key().startswith(b"0:") for each in records)

        with closing(self._reader("coordinator-state")) as state:
            return self._phase("handbacks", handbacks, len(scripts), paused, deleted)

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

    def _phase(self, topic, records, outputs, paused, count_new):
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
            outputs -= count_new(outputs)
        return time.perf_counter() - started


class _Contender(NamedTuple):
    command: list[str]
    openings_topic: str
    handbacks: bool = False


CONTENDERS = {
    "comity": _Contender(["comity", "coordinator"], "openings", handbacks=True),
    "faust": _Contender(["benchmarks.peers.faust_app"], "openings"),
    "quix": _Contender(["benchmarks.peers.quix_app"], "proposals"),
    "quix, cached": _Contender(["benchmarks.peers.quix_app", "--cached"], "proposals"),
}


def rate(kafka, name, scripts):
    with (
        namespace(kafka, *PARTIES) as deployment,
        running(deployment, *CONTENDERS[name].command) as process,
        closing(_Drain(deployment, process, CONTENDERS[name])) as drain,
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
