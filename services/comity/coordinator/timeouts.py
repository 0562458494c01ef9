"""The bounds on a deal's timeouts. A negotiation in process has none."""

from comity.bus.topics import RETENTION_MS
from comity_contracts.deal import Settings
from comity_contracts.limits import MAX_WAIT_SECONDS
from comity_contracts.problems import Problems


def require_timeouts_within_bounds(settings: Settings) -> None:
    """Raises `BadInput`, with paths that start inside the deal."""
    problems = Problems()
    for name in "join_timeout", "approval_timeout":
        if getattr(settings, name) > MAX_WAIT_SECONDS:
            days = MAX_WAIT_SECONDS // 86_400
            problems.add(
                ("settings", name), f"may be {MAX_WAIT_SECONDS} seconds, or {days} days, at most"
            )
    if settings.round_timeout * 1000 >= RETENTION_MS:
        cause = f"must be under {RETENTION_MS // 1000} seconds, the time that Kafka keeps a query"
        problems.add(("settings", "round_timeout"), cause)
    problems.raise_any()
