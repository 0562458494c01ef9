"""Real Kafka brokers for tests."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from comity.local.broker import LocalBroker, free_port, new_cluster_id
from comity.local.broker.jars import KAFKA_VERSION
from comity.local.broker.settings import HOST, single_node

SMALL_JVM = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
"""A broker that lives for minutes spends more on the optimising compiler than it gains."""


@contextmanager
def any_broker(java_options=()):
    """The address of COMITY_TEST_KAFKA, else of a container, else of a local broker."""
    if address := os.environ.get("COMITY_TEST_KAFKA"):
        yield address
    elif _docker_answers():
        with _container() as address:
            yield address
    else:
        with LocalBroker(java_options=java_options) as broker:
            yield broker.address


def _docker_answers():
    from docker.errors import DockerException
    from testcontainers.core.docker_client import DockerClient, get_docker_host

    if not (get_docker_host() or Path("/var/run/docker.sock").exists()):
        return False
    try:
        return DockerClient(timeout=5).client.ping()
    except (DockerException, OSError):
        return False


@contextmanager
def _container():
    from testcontainers.core.container import DockerContainer
    from testcontainers.core.wait_strategies import LogMessageWaitStrategy

    # With one port number inside and out, the advertised address is right on both sides.
    port = free_port()
    properties = single_node(port, controller_port=9093, bind="0.0.0.0")
    container = DockerContainer(
        f"apache/kafka:{KAFKA_VERSION}",
        env={f"KAFKA_{name.upper().replace('.', '_')}": text for name, text in properties.items()},
    )
    container.ports[f"{port}/tcp"] = (HOST, port)  # with_bind_ports cannot name an interface
    with container.waiting_for(LogMessageWaitStrategy("Kafka Server started")):
        yield f"{HOST}:{port}"


@contextmanager
def three_node_cluster(properties=None, **options):
    """Three running nodes with ids 1 to 3, any one of which can be killed and started again."""
    controller_ports = {node: free_port() for node in (1, 2, 3)}
    shared = {
        "controller.quorum.voters": ",".join(
            f"{node}@{HOST}:{port}" for node, port in controller_ports.items()
        ),
        "default.replication.factor": "3",
        "min.insync.replicas": "2",
        "offsets.topic.replication.factor": "3",
        "transaction.state.log.replication.factor": "3",
        "transaction.state.log.min.isr": "2",
        **(properties or {}),
    }
    cluster_id = new_cluster_id()
    with ExitStack() as stack:
        nodes = []
        for node, controller_port in controller_ports.items():
            port = free_port()
            own = single_node(port, controller_port) | shared | {"node.id": str(node)}
            broker = LocalBroker(port, properties=own, cluster_id=cluster_id, **options)
            nodes.append(stack.push(broker))
        # No node is ready until a majority is up.
        with ThreadPoolExecutor() as pool:
            list(pool.map(LocalBroker.start, nodes))
        yield nodes
