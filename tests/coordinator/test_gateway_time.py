"""The deadlines of a party that answers through a gateway wait for a gateway's word."""

import pytest

from comity.coordinator.gateway_time import MOST_HELD_MS
from tests.coordinator.test_outages import missed, restarts
from tests.rig.parties import in_process

HOUR_MS = 3_600_000


@pytest.fixture
def asked(mediator):
    """The party that owes an answer in round 1, and has its rounds held."""
    mediator.begin()
    party = mediator.answers()[0]["party"]
    assert mediator.send(mediator.command("keep_time", party, phase="rounds")) is None
    return party


@restarts
def test_a_round_waits_while_no_gateway_runs_and_no_term_changes(mediator, asked, restarts):
    mediator.wait(HOUR_MS)
    if restarts:
        mediator.restart()
    mediator.wait(HOUR_MS)

    assert mediator.bargain()["terms"] == in_process().terms
    assert missed(mediator) == 0


def test_a_held_deadline_passes_once_it_is_released_for_that_round(mediator, asked):
    mediator.wait(HOUR_MS)
    mediator.send(mediator.command("time_up", asked, round=0))
    mediator.wait(1000)
    assert missed(mediator) == 0

    mediator.send(mediator.command("time_up", asked, round=1))
    mediator.wait(1000)
    assert missed(mediator) == 1


def test_an_early_release_shortens_no_deadline(mediator, asked):
    mediator.send(mediator.command("time_up", asked, round=1))

    mediator.wait(60_000)
    assert missed(mediator) == 0
    mediator.wait(1)
    assert missed(mediator) == 1


def test_a_negotiation_waits_a_day_in_all_for_a_gateway(mediator, asked):
    for party in "buyer", "vendor":
        mediator.send(mediator.command("keep_time", party, phase="rounds"))
    mediator.wait(60_000 + MOST_HELD_MS - HOUR_MS)
    for answer in mediator.answers():
        mediator.send(answer)

    mediator.wait(60_000 + HOUR_MS)
    assert missed(mediator) == 0
    mediator.wait(1000)
    assert missed(mediator) == 1


def test_a_party_that_is_not_held_times_out_once_the_held_one_has_joined(mediator):
    mediator.open()
    mediator.send(mediator.command("keep_time", "buyer", phase="joining"))
    mediator.wait(HOUR_MS)
    assert mediator.send(mediator.join("buyer")) is None

    mediator.wait(1000)

    (agreement,) = mediator.events("agreement")
    assert (agreement["reason"], agreement["by"]) == ("timeout", ["vendor"])


def test_a_held_invitation_holds_no_round_of_an_agent_that_joins_over_kafka(mediator):
    mediator.open()
    for party in "buyer", "vendor":
        mediator.send(mediator.command("keep_time", party, phase="joining"))
        mediator.send(mediator.join(party))

    mediator.wait(60_001)

    assert missed(mediator) == 1


def test_only_the_holder_of_a_ticket_holds_or_releases(mediator, asked):
    forged = mediator.command("time_up", asked, round=1) | {"ticket": "0" * 32}

    assert mediator.send(forged)["code"] == "forbidden"
