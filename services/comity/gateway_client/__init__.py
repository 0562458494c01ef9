"""Reaching a gateway over HTTP, for agents and clients that have no access to Kafka."""
