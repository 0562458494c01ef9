"""How a node is configured."""

import json
from collections.abc import Mapping

HOST = "127.0.0.1"


def single_node(port: int, controller_port: int, bind: str = HOST) -> dict[str, str]:
    """One process that is both the broker and its own KRaft controller."""
    return {
        "node.id": "1",
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://{bind}:{port},CONTROLLER://{HOST}:{controller_port}",
        "advertised.listeners": f"PLAINTEXT://{HOST}:{port}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@{HOST}:{controller_port}",
        # A mistyped topic is an error, not a new topic with the wrong partitions.
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": "0",
        "offsets.topic.num.partitions": "4",
        "offsets.topic.replication.factor": "1",
        "transaction.state.log.num.partitions": "4",
        "transaction.state.log.replication.factor": "1",
        "transaction.state.log.min.isr": "1",
        # Until it is aborted, a dead writer's transaction holds up every read_committed reader.
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": "1000",
        # A node that was killed cannot come back until its session has run out.
        "broker.session.timeout.ms": "4000",
        "broker.heartbeat.interval.ms": "500",
        "log.cleaner.dedupe.buffer.size": str(32 * 2**20),
    }


def properties_file(properties: Mapping[str, str]) -> str:
    # Java's properties files take JSON's escapes.
    return "".join(f"{name}={json.dumps(value)[1:-1]}\n" for name, value in properties.items())
