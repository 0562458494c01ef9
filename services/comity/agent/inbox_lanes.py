"""The queues that an inbox's messages wait in, by their kind."""

from functools import partial

from comity.bus.lanes import Lane
from comity.bus.records import TYPE_PREFIX, Incoming

LONGEST_RETRY_S = 60

MAX_IN_HAND = {"invitation": 5_000, "query": 10_000, "draft": 10_000, "closing": 2_000}
"""For each lane. Their order is that of the positions in the group's offsets."""

_MAX_BYTES_IN_HAND = dict.fromkeys(MAX_IN_HAND, 8 * 2**20) | {"draft": 64 * 2**20}
"""Each draft holds its deal, and may be in hand for days."""
_LANE_BY_TYPE = {f"{TYPE_PREFIX}{type}".encode(): type for type in MAX_IN_HAND}


def inbox_lanes() -> list[Lane]:
    """One for each of the owner's functions, so that trouble in one holds up no other."""
    return [
        Lane(partial(_is_in_lane, lane), most, _MAX_BYTES_IN_HAND[lane], LONGEST_RETRY_S)
        for lane, most in MAX_IN_HAND.items()
    ]


def lane_of(record: Incoming) -> str:
    return _LANE_BY_TYPE.get(dict(record.headers).get("ce_type") or b"", "query")


def _is_in_lane(lane: str, record: Incoming) -> bool:
    return lane_of(record) == lane
