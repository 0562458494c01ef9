"""What became of deliveries. The gateway serves these among its metrics."""

from prometheus_client import Counter

DELIVERIES = Counter(
    "comity_webhook_deliveries",
    "Attempts accepted or failed, and agreements given up",
    ["endpoint", "result"],
    registry=None,
)


def start_counting(endpoint: str) -> None:
    """Prometheus sees no increase in a series that is born at 1."""
    for result in "accepted", "failed", "given_up":
        DELIVERIES.labels(endpoint, result)
