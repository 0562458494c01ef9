import asyncio
import json
import re
import secrets
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from confluent_kafka.admin import AdminClient, ConfigResource, ConfigSource
from prometheus_client.parser import text_string_to_metric_families

import comity
from tests.rig.brokers import SMALL_JVM, three_node_cluster
from tests.rig.outsider import read_values, write
from tests.rig.processes import deployed, wait_until

ROOT = Path(__file__).parents[2]
SCENARIO = ROOT / "examples/saas-renewal.yaml"
SET_ON_THE_TOPIC = ConfigSource.DYNAMIC_TOPIC_CONFIG.value


@pytest.fixture(scope="module")
def running(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("operations")
    with deployed(kafka, f"ops{secrets.token_hex(6)}", folder, partitions=2) as deployment:
        deployment.coordinator, deployment.resolver = deployment.start_services()
        yield deployment


def metric(service, name, **labels):
    """The sum over the series that have these labels. There must be one."""
    families = text_string_to_metric_families(service.get("/metrics"))
    values = [
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"comity_{name}" and labels.items() <= sample.labels.items()
    ]
    return sum(values) if values else None


def test_a_service_answers_probes_and_only_on_loopback(running):
    for service in running.coordinator, running.resolver:
        assert (service.get("/healthz"), service.get("/readyz")) == ("ok\n", "ready\n")
        host, port = service.events("started")[0]["metrics"].split(":")
        assert host == "127.0.0.1"
        if sys.platform == "linux":  # a listener on every address would hold this one too
            socket.create_server(("127.0.0.2", int(port))).close()


async def test_the_metrics_follow_a_negotiation(running):
    scenario, coordinator, resolver = comity.load(SCENARIO), running.coordinator, running.resolver
    first, second = [
        comity.Agent(scenario.deal, party=party, playbook=playbook, **running.connection)
        for party, playbook in scenario.playbooks.items()
    ]

    async def reaches(value, *arguments, **labels):
        await asyncio.to_thread(
            wait_until, lambda: metric(*arguments, **labels) == value, arguments
        )

    assert metric(resolver, "outcomes_total", outcome="agreed") == 0
    async with comity.Client(**running.connection) as client:
        negotiation = await client.open(scenario.deal, id="counted")
        await reaches(1, coordinator, "open_negotiations")
        with pytest.raises(comity.Refused):
            await client.open(scenario.deal, id="counted", metadata={"another": "body"})
        async with first, second:
            agreement = await negotiation.result(60)

    await reaches(1, resolver, "outcomes_total", outcome="agreed")
    await reaches(0, coordinator, "open_negotiations")
    await reaches(0, coordinator, "lag_records")
    assert metric(coordinator, "openings_total") == 1
    assert metric(coordinator, "rounds_total") == agreement.rounds > 0
    assert metric(coordinator, "refusals_total", code="conflict") == 1
    assert metric(coordinator, "commit_seconds_count") > agreement.rounds
    assert metric(resolver, "negotiation_seconds_count") == 1
    assert metric(resolver, "negotiation_seconds_sum") > 0


def test_the_runbook_sends_a_dead_letter_again(running):
    runbook = (ROOT / "docs/operations.md").read_text()
    [script] = re.findall(r"```python\n(# resend\.py.*?)```", runbook, re.DOTALL)
    deal = {"parties": ["a", "b"], "clauses": [{"id": "price", "min": 1, "max": 9}]}
    opening = {"type": "open", "negotiation": "lost", "deal": deal}
    write(running.kafka, running.topic("openings"), opening, key=None)

    def values(topic, key=None):
        return read_values(running.kafka, running.topic(topic), key)

    [letter] = wait_until(lambda: values("dead-letters"), "a dead letter")
    subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps(letter),
        text=True,
        env=running.environment(),
        check=True,
        timeout=60,
    )

    wait_until(lambda: len(values("receipts", "lost")) == 2, "a second receipt")
    assert [each["code"] for each in values("receipts", "lost")] == ["misrouted", "no_inbox"]
    assert metric(running.coordinator, "dead_letters_total") == 1


@pytest.fixture(scope="module")
def nodes():
    with three_node_cluster(java_options=SMALL_JVM) as nodes:
        yield nodes


@pytest.mark.broker
def test_three_brokers_keep_three_copies_of_every_topic_and_need_two_to_write(
    nodes, namespace, tmp_path
):
    with deployed(nodes[0].address, namespace, tmp_path) as fresh:
        admin = AdminClient({"bootstrap.servers": fresh.kafka, "log_level": 0})
        wait_until(lambda: len(admin.list_topics(timeout=30).brokers) == 3, "three brokers")

        made = fresh.run("topics", "--partitions=1", "--agent=a")

        topics = admin.list_topics(timeout=30).topics
        configs = admin.describe_configs([ConfigResource("topic", name) for name in topics])
        least = [done.result()["min.insync.replicas"] for done in configs.values()]

    assert set(topics) == set(made.stdout.split(":")[1].split())
    assert {len(topic.partitions[0].replicas) for topic in topics.values()} == {3}
    assert {(each.value, each.source) for each in least} == {("2", SET_ON_THE_TOPIC)}


@pytest.mark.broker
def test_a_service_is_healthy_but_not_ready_while_kafka_is_away(nodes, namespace, tmp_path):
    with deployed(nodes[0].address, namespace, tmp_path, partitions=1) as fresh:
        resolver = fresh.start("resolver").wait_ready()
        assert metric(resolver, "ready") == 1

        with ExitStack() as outage:
            for node in nodes:
                node.process.send_signal(signal.SIGSTOP)
                outage.callback(node.process.send_signal, signal.SIGCONT)
            wait_until(lambda: not resolver.is_ready(), "the outage to show")

            assert (resolver.get("/healthz"), metric(resolver, "ready")) == ("ok\n", 0)

        resolver.wait_ready()
