"""A real Apache Kafka on loopback, for trying and testing comity."""

from comity.local.broker.java import run_tool
from comity.local.broker.node import LocalBroker, free_port, new_cluster_id

__all__ = ["LocalBroker", "free_port", "new_cluster_id", "run_tool"]
