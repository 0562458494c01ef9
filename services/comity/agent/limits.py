"""How much of each kind of message an agent holds at once, on any transport."""

LONGEST_RETRY_S = 60

MAX_IN_HAND = {"invitation": 5_000, "query": 10_000, "draft": 10_000, "closing": 2_000}
"""Their order is that of the positions in a Kafka group's offsets."""

MAX_BYTES_IN_HAND = dict.fromkeys(MAX_IN_HAND, 8 * 2**20) | {"draft": 64 * 2**20}
"""Each draft holds its deal, and may be in hand for days."""
