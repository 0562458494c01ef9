"""How long a partition has been out of service, which counts against nobody's deadline.

While it has negotiations open, a partition commits at least once a second. A longer silence
therefore shows that Kafka or the service was away, whatever the cause.
"""

from msgspec import Struct

HEARTBEAT_MS = 1000
SILENCE_MS = 2 * HEARTBEAT_MS
_MOST_GRACE_MS = 30_000


class Absence(Struct):
    """Part of each checkpoint. All times are the broker's."""

    last_seen_at: int
    total_ms: int = 0
    ends_at: int = 0
    """The end of the latest absence. With its grace that may lie ahead, and is in the total."""

    def seen(self, now: int, *, counts: bool, restarted: bool = False) -> None:
        """A silence `counts` if negotiations were open. Agents get some time to reconnect."""
        silence = now - self.last_seen_at
        if counts and silence > (0 if restarted else SILENCE_MS):
            ends_at = max(self.ends_at, now + min(2 * silence, _MOST_GRACE_MS))
            self.total_ms += ends_at - max(self.ends_at, self.last_seen_at)
            self.ends_at = ends_at
        self.last_seen_at = now

    def until(self, now: int) -> int:
        """The part of the total that is over."""
        return self.total_ms - max(0, self.ends_at - now)
