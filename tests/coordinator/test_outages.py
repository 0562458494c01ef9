"""Time in which Kafka or the coordinator was away counts against nobody."""

import pytest
from msgspec.json import decode, encode

from comity.bus.topics import DAY_MS
from tests.rig.parties import in_process

GRACE_MS = 30_000
restarts = pytest.mark.parametrize("restarts", [False, True], ids=["runs on", "restarts"])


def away(mediator, ms, restarts):
    mediator.outage(ms)
    if restarts:
        mediator.restart()
    mediator.settle()


def missed(mediator):
    return sum(entry["command"]["type"] == "deadline" for entry in mediator.events("entry"))


@restarts
@pytest.mark.parametrize("ms", [61_000, 8 * DAY_MS])
def test_an_outage_longer_than_the_timeouts_changes_no_term(mediator, ms, restarts):
    mediator.open()
    away(mediator, 5 * ms, restarts)
    for party in "buyer", "vendor":
        assert mediator.send(mediator.join(party)) is None
    away(mediator, ms, restarts)

    assert mediator.bargain()["terms"] == in_process().terms
    assert missed(mediator) == 0


@restarts
def test_a_party_keeps_the_time_that_it_had_left_and_gets_some_to_reconnect(mediator, restarts):
    mediator.begin()
    mediator.wait(45_000)
    away(mediator, DAY_MS, restarts)

    for _ in range(3):  # which take no time, and so give none
        mediator.restart()
    mediator.wait(15_000 + GRACE_MS)
    assert missed(mediator) == 0
    mediator.wait(1)
    assert missed(mediator) == 1


@restarts
def test_a_round_that_begins_after_an_outage_has_its_usual_time(mediator, restarts):
    mediator.begin()
    away(mediator, DAY_MS, restarts)
    mediator.wait(GRACE_MS)
    mediator.send(*mediator.answers())

    mediator.restart()
    mediator.wait(60_000)
    assert missed(mediator) == 0
    mediator.wait(1)
    assert missed(mediator) == 1


def test_a_tick_that_waited_out_the_outage_passes_no_deadline(mediator):
    mediator.begin()
    mediator.outage(DAY_MS)
    mediator.post({"type": "tick", "negotiation": "n"})

    assert mediator.send(*mediator.answers()) is None


def test_a_commit_that_hangs_takes_no_time_from_another_negotiation(mediator):
    mediator.begin()
    mediator.wait(59_000)
    mediator.post({"type": "withdraw", "negotiation": "unknown"})
    mediator.settle(commit_ms=14_000)

    assert mediator.send(*mediator.answers()) is None


def test_an_outage_with_nothing_open_gives_no_later_negotiation_more_time(mediator):
    away(mediator, DAY_MS, restarts=True)
    mediator.begin()

    mediator.wait(60_001)

    assert missed(mediator) == 1


def test_the_time_of_an_upgrade_from_state_that_records_no_absence_is_given_back(mediator):
    mediator.begin()
    for record in mediator.bus.logs[mediator.topics.state("coordinator"), 0]:
        if record.key == b"#checkpoint":
            old = {name: value for name, value in decode(record.value).items() if name != "absence"}
            record.value = encode(old | {"version": 1})

    away(mediator, DAY_MS, restarts=True)

    assert mediator.bargain()["terms"] == in_process().terms
