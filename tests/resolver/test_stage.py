import asyncio

import pytest

import comity
from comity_contracts.versions import NewerVersion
from comity_engine import NeedsTime
from tests.rig.deals import reference_scenario
from tests.rig.parties import in_process
from tests.simulation.mediator import Mediator


def needs_time(handover):
    raise NeedsTime


def stored(mediator):
    return mediator.resolvers[0].stored


def test_a_hard_search_holds_up_no_other_and_outlives_a_restart():
    scenario = reference_scenario(1, parties=6, clauses=14, text_characters=0)
    scenario["settings"] = {"policy": "maxmin", "max_rounds": 0}
    expected, playbooks = comity.negotiate(scenario), scenario.pop("playbooks")
    mediator = Mediator()
    for party in playbooks:
        mediator.bus.add_inbox(party)

    assert mediator.negotiate("hard", scenario, playbooks, metadata={"order": "17"}) is None
    assert mediator.negotiate("easy")["terms"] == in_process().terms
    mediator.searches.clear()
    mediator.restart()
    mediator.finish_searches()
    mediator.restart()
    mediator.finish_searches()

    [agreement] = mediator.events("agreement", "hard")
    assert (agreement["terms"], agreement["metadata"]) == (expected.terms, {"order": "17"})
    assert stored(mediator) == {}


def test_a_short_search_is_looked_for_at_once_and_a_long_one_only_now_and_then():
    mediator = Mediator(here=needs_time)
    mediator.negotiate()
    waits = []

    for ms in 0, 1000:
        mediator.wait(ms)
        waits.append(asyncio.run(mediator.resolvers[0].stage.wake()) - mediator.bus.now)

    assert waits == [2, 20]


def test_a_search_that_raises_ends_as_failed():
    mediator = Mediator(here=needs_time)
    mediator.negotiate()

    mediator.searches[0][1].set_exception(ZeroDivisionError())
    mediator.settle()

    assert [each["reason"] for each in mediator.events("agreement")] == ["failed"]
    assert mediator.events("entry")[-1]["command"] == {"type": "resolve", "failure": "error"}
    assert stored(mediator) == {}


def test_a_handover_too_large_to_wait_in_the_store_ends_as_failed():
    mediator = Mediator(here=needs_time)
    mediator.begin()
    mediator.bus.limits[mediator.topics.state("resolver")] = 500

    assert mediator.bargain()["reason"] == "failed"


def test_no_deal_is_made_that_a_party_cannot_be_told_of():
    mediator = Mediator(here=needs_time)
    mediator.negotiate()
    mediator.bus.limits[mediator.topics.inbox("buyer")] = 300

    while not mediator.events("agreement"):
        mediator.finish_searches()

    assert [each["reason"] for each in mediator.events("agreement")] == ["failed"]
    assert [each["party"] for each in mediator.events("closing")] == ["vendor"]
    assert [each["topic"] for each in mediator.events("dead_letter")] == ["sim.inbox.buyer"]


def test_an_agreement_that_can_never_be_written_is_a_dead_letter_and_blocks_nothing():
    mediator = Mediator()
    mediator.begin()
    mediator.bus.limits[mediator.topics.agreements] = 300

    mediator.bargain()

    assert [each["topic"] for each in mediator.events("dead_letter")] == ["sim.agreements"]
    assert [each["reason"] for each in mediator.events("closing")] == ["failed"] * 2


@pytest.mark.parametrize("value", [None, b"\xff", b"[]", b'{"type": "handover"}'])
def test_junk_among_the_resolutions_is_a_dead_letter(value):
    mediator = Mediator()
    mediator.write(mediator.topics.resolutions, b"n", value)

    assert mediator.negotiate()["terms"] == in_process().terms
    assert len(mediator.events("dead_letter")) == 1


def test_a_handover_from_a_newer_coordinator_waits_for_a_newer_resolver():
    mediator = Mediator()
    mediator.write(mediator.topics.resolutions, b"n", b'{"type": "handover", "version": 3}')

    with pytest.raises(NewerVersion, match="version 3 of a handover is newer"):
        mediator.settle()
