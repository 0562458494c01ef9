"""The way back from the resolver: a negotiation is the coordinator's until it is handed back."""

import pytest
from msgspec.json import encode

from comity_contracts.versions import NewerVersion
from comity_engine import NeedsTime
from tests.simulation.mediator import Mediator


def needs_time(handover):
    raise NeedsTime


@pytest.fixture
def searching():
    mediator = Mediator(max_open=1, here=needs_time)
    assert mediator.negotiate() is None
    return mediator


def test_one_that_waits_for_a_search_keeps_its_place_through_a_restart(searching):
    searching.restart()
    searching.wait(3_600_000)

    assert searching.open("another")["code"] == "busy"
    assert searching.open()["state"] == "ended"
    assert searching.send(searching.command("withdraw", "buyer"))["code"] == "late"
    assert searching.events("tick") == []

    searching.finish_searches()
    assert [each["status"] for each in searching.events("agreement")] == ["agreed"]
    assert searching.coordinators[0].stored.keys() == {b"closed"}
    assert (searching.open()["state"], searching.open("another")["state"]) == ("ended", "new")


@pytest.mark.parametrize("restarts", [False, True])
def test_after_a_day_without_a_handback_its_place_is_free_and_it_still_ends(searching, restarts):
    if restarts:
        searching.restart()
    searching.wait(86_400_000 + 1)

    assert (searching.open()["state"], searching.open("another")["state"]) == ("ended", "new")
    searching.finish_searches()
    assert [each["status"] for each in searching.events("agreement")] == ["agreed"]


def test_a_handback_before_the_handover_lets_nothing_go(mediator):
    handback = {"type": "handback", "negotiation": "n", "opening": mediator.open()["opening"]}
    mediator.write(mediator.topics.handbacks, b"n", encode(handback))
    mediator.settle()

    assert mediator.coordinators[0].stage.open_count == 1


def test_one_with_nothing_to_decide_is_let_go_at_once(mediator):
    mediator.open()
    mediator.send(mediator.command("decline", "buyer"))

    assert (mediator.events("handback"), mediator.coordinators[0].stage.open_count) == ([], 0)


@pytest.mark.parametrize("value", [b"junk", b'{"type":"handback","negotiation":"n","opening":"0"}'])
def test_a_handback_of_anything_else_lets_nothing_go(searching, value):
    searching.write(searching.topics.handbacks, b"n", value)
    searching.settle()

    assert searching.coordinators[0].stage.open_count == 1


def test_a_handback_from_a_newer_resolver_waits_for_a_newer_coordinator(searching):
    searching.write(searching.topics.handbacks, b"n", encode({"type": "handback", "version": 3}))

    with pytest.raises(NewerVersion, match="upgrade comity"):
        searching.settle()
