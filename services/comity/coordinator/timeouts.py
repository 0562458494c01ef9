"""The bound that Kafka puts on a deal's timeouts. A negotiation in process has none."""

from comity.bus.topics import RETENTION_MS
from comity_contracts.deal import Settings
from comity_contracts.problems import Problems


def require_timeouts_within_retention(settings: Settings) -> None:
    """Raises `BadInput`, with paths that start inside the deal."""
    problems = Problems()
    for name in "join_timeout", "round_timeout":
        if getattr(settings, name) * 1000 >= RETENTION_MS:
            cause = f"must be under {RETENTION_MS // 1000} seconds"
            problems.add(("settings", name), f"{cause}, the time that Kafka keeps a query")
    problems.raise_any()
