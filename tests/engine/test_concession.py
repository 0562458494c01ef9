from hypothesis import given, settings
from hypothesis import strategies as st

from comity_engine.points.position import PointPosition
from comity_engine.rules.concession import asks_on
from comity_engine.rules.offers import Offers, PeerInfo
from tests.engine.by_the_book import four_steps


def offers_midway(rng):
    """Any state of one clause, with few enough values that parties often tie."""
    positions = [
        PointPosition(
            *[rng.randint(0, 6)] * 3, None, None, rng.randint(2, 3), range(7), 1, None, None
        )
        for _ in range(rng.randint(2, 8))
    ]
    offers = Offers(positions)
    for party in range(len(positions)):
        offers.lows[party] -= rng.randint(0, 1)
        offers.highs[party] += rng.randint(0, 1)
        offers.concessions[party] = rng.randint(0, 2)
        offers.final[party] = rng.random() < 0.2
    return offers


def movable_pair_by_pair(offers):
    ranges = list(zip(offers.lows, offers.highs, strict=True))
    peers = []
    for party, (low, high) in enumerate(ranges):
        gaps = [max(0, a - high, low - b) for other, (a, b) in enumerate(ranges) if other != party]
        if sum(gaps) and not offers.final[party]:
            group, concessions = offers.groups[party], offers.concessions[party]
            peers.append(PeerInfo(party, gaps.count(0), sum(gaps), group, concessions))
    return peers


states = st.randoms(use_true_random=True).map(offers_midway)


@given(states)
def test_peer_info_equals_a_look_at_every_pair(offers):
    assert offers.movable() == movable_pair_by_pair(offers)


@settings(max_examples=1000)
@given(states)
def test_those_asked_are_those_that_the_four_steps_give_over_the_whole_lowest_set(offers):
    movable = movable_pair_by_pair(offers)
    lowest = [peer for peer in movable if peer.overlap == min(p.overlap for p in movable)]
    answers = {me.party: four_steps(me, [p for p in lowest if p is not me]) for me in movable}

    asked = {ask.party: ask.reason for ask in asks_on(0, offers)}
    assert asked == {party: reason for party, reason in answers.items() if reason}
    assert bool(asked) == bool(movable)
