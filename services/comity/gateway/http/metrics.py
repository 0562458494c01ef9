"""A gateway's metrics. Labels are fixed words, never callers' text."""

from prometheus_client import (
    CollectorRegistry,
    Gauge,
    ProcessCollector,
    generate_latest,
)

from comity.gateway.core.service import Gateway
from comity.gateway.http.guard import RESPONSES
from comity.gateway.webhooks.sender import DELIVERIES


def exposition(gateway: Gateway) -> bytes:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    streams = Gauge("comity_gateway_streams", "Open event streams", registry=registry)
    streams.set(gateway.streams.open_count)
    for counter in RESPONSES, DELIVERIES:
        registry.register(counter)
    return generate_latest(registry)
