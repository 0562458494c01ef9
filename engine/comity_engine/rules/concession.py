"""Who concedes in a round, how far it is asked to go, and how far the built-in strategy goes."""

from dataclasses import dataclass

from comity_contracts.query import AskReason
from comity_engine.points.position import PointPosition
from comity_engine.points.sets import half_up
from comity_engine.rules.offers import Offers, PeerInfo

HOLD = None


@dataclass(slots=True)
class PointAsk:
    """A concession asked of a party on a clause, with the suggested range."""

    clause: int
    party: int
    reason: AskReason
    low: int
    high: int


def determine_answer(me: PeerInfo, other: PeerInfo | None) -> AskReason | None:
    """The reason to concede, or `HOLD`.

    The four steps compare a party with every other member of the lowest set. Each step asks only
    whether any of them comes before it, so the one that comes first, `other`, stands for them all.
    """
    # 1. Nobody else is in the lowest set.
    if other is None:
        return "overlap"
    # 2. The most flexible group concedes.
    if other.group > me.group:
        return HOLD
    if other.group < me.group:
        return "flexibility"
    # 3. Within that group, whoever is farthest from the rest.
    if other.distance > me.distance:
        return HOLD
    if other.distance < me.distance:
        return "distance"
    # 4. Among those, whoever has conceded least; equals concede together.
    if other.concessions < me.concessions:
        return HOLD
    return "concessions"


def _turn_to_concede(peer: PeerInfo) -> tuple[int, int, int, int]:
    return peer.overlap, -peer.group, -peer.distance, peer.concessions


def asks_on(clause: int, offers: Offers) -> list[PointAsk]:
    """This round's concessions on one clause, by party. None means that it has come to rest."""
    movable = offers.movable()
    if not movable:
        return []
    first, *rest = sorted(movable, key=_turn_to_concede)
    second = rest[0] if rest and rest[0].overlap == first.overlap else None
    concession = offers.concession
    lowest_high, highest_low = min(offers.highs), max(offers.lows)
    asks = []
    for me in movable:
        if reason := determine_answer(me, second if me is first else first):
            # One concession toward other offers, but only until the farthest is touched.
            low, high = offers.lows[me.party], offers.highs[me.party]
            if lowest_high < low:
                low = max(low - concession, lowest_high)
            if highest_low > high:
                high = min(high + concession, highest_low)
            asks.append(PointAsk(clause, me.party, reason, low, high))
    return asks


def built_in_offer(ask: PointAsk, offers: Offers, position: PointPosition) -> tuple[int, int]:
    """The suggested range, cut down to the party's limits and reach, but never narrowing."""
    low = position.low - _reach(offers, position.flexibility, position.room_below)
    high = position.high + _reach(offers, position.flexibility, position.room_above)
    low = max(ask.low, position.acceptable[0], low)
    high = min(ask.high, position.acceptable[-1], high)
    return min(low, offers.lows[ask.party]), max(high, offers.highs[ask.party])


def _reach(offers: Offers, flexibility: int, room: int | None) -> int:
    """Near a limit it is in whole concessions, so that a final offer does not show the limit."""
    if room is None or room >= offers.spread:
        return half_up(offers.spread * flexibility, 4)
    reach = half_up(room * flexibility, 4)
    return reach - reach % offers.concession
