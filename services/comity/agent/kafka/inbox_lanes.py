"""The queues that an inbox's messages wait in, by their kind."""

from functools import partial

from comity.agent.limits import LONGEST_RETRY_S, MAX_BYTES_IN_HAND, MAX_IN_HAND
from comity.bus.lanes import Lane
from comity.bus.records import TYPE_PREFIX, Incoming

_LANE_BY_TYPE = {f"{TYPE_PREFIX}{type}".encode(): type for type in MAX_IN_HAND}


def inbox_lanes() -> list[Lane]:
    """One for each of the owner's functions, so that trouble in one holds up no other."""
    return [
        Lane(partial(_is_in_lane, lane), most, MAX_BYTES_IN_HAND[lane], LONGEST_RETRY_S)
        for lane, most in MAX_IN_HAND.items()
    ]


def lane_of(record: Incoming) -> str:
    return _LANE_BY_TYPE.get(dict(record.headers).get("ce_type") or b"", "query")


def _is_in_lane(lane: str, record: Incoming) -> bool:
    return lane_of(record) == lane
