from types import SimpleNamespace

from comity.bus.lanes import Lane


def records(offsets, size=1):
    return [SimpleNamespace(topic="t", partition=0, offset=n, value=b"x" * size) for n in offsets]


def lane_at(position, max_records=1000, max_bytes=10**6):
    lane = Lane(lambda _: True, max_records, max_bytes, again_after_s=0)
    lane.start(0, position)
    return lane


def offsets(held):
    return [each.record.offset for each in held]


def test_a_lane_stops_at_its_bytes_and_goes_on_where_it_stopped():
    lane = lane_at([0], max_bytes=100)

    held = list(lane.take(records(range(10), size=40), 0))
    assert (offsets(held), lane.has_room, lane.wanted(0)) == ([0, 1, 2], False, [3])
    for each in held:
        each.done()

    assert offsets(lane.take(records(range(10, 20)), 10)) == []
    assert offsets(lane.take(records(range(5)), 0)) == [3, 4]


def test_a_position_brings_back_what_was_not_done_and_nothing_else():
    lane = lane_at([0])
    for each in lane.take(records(range(10)), 0):
        if each.record.offset not in (2, 7):
            each.done()

    assert offsets(lane_at(lane.position(0)).take(records(range(12)), 0)) == [2, 7, 10, 11]


def test_a_position_that_is_cut_short_skips_nothing():
    lane = lane_at([0])
    for each in list(lane.take(records(range(400)), 0))[::2]:
        each.done()

    again = offsets(lane_at(lane.position(0)).take(records(range(400)), 0))

    assert len(lane.position(0)) < 100
    assert set(again) >= set(range(1, 400, 2))


def test_a_record_makes_way_only_in_a_full_lane_and_then_comes_again():
    lane = lane_at([0], max_records=2)
    first, second = lane.take(records(range(2)), 0)

    assert (first.make_way(), second.make_way()) == (True, False)
    assert lane.wanted(0) == [0, 2]
    assert offsets(lane.take(records(range(2)), 0)) == [0]
    first.done()
    assert lane.position(0) == [0, 1, 2]


def test_new_records_need_not_wait_for_those_that_come_again():
    lane = lane_at([3, 8])

    assert offsets(lane.take(records([8, 9]), 8)) == [8, 9]
    assert lane.wanted(0) == [3, 10]


def test_only_so_many_records_are_set_aside():
    lane = Lane(lambda _: True, 1, 100, again_after_s=300)
    lane.start(0, [0])

    made_way = [each.make_way() for each in lane.take(records(range(100)), 0)]

    assert made_way == [True] * 20 + [False]


def test_a_record_that_expired_while_it_was_owed_is_named_in_the_log(caplog):
    assert offsets(lane_at([3, 8]).take(records(range(6, 9)), 3)) == [8]
    assert "t:0:3" in caplog.text
