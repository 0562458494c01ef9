from dataclasses import replace

import pytest

from comity.errors import BusError
from tests.rig.parties import DEAL, in_process
from tests.simulation.mediator import Mediator


def skip_lost_input(mediator):
    """For one start only."""
    owners = mediator.coordinators + mediator.resolvers
    for skips in True, False:
        for owner in owners:
            owner.service = replace(owner.service, skips_lost_input=skips)
        mediator.restart()
    mediator.settle()


def test_a_gap_stops_the_service_until_the_operator_skips_it_and_is_told_what_was_lost():
    mediator = Mediator()
    mediator.begin("earlier")
    for id in "ab":
        mediator.post({"type": "open", "negotiation": id, "deal": DEAL})
    mediator.bus.delete_records(mediator.topics.openings)
    lost = "offsets 1 to 2 of partition 0 of sim.openings"

    with pytest.raises(BusError, match=f"{lost}.*`comity coordinator --skip-lost-input`"):
        mediator.restart()
    skip_lost_input(mediator)

    [letter] = mediator.events("dead_letter")
    assert letter["cause"] == f"deleted before it was read: {lost}"
    assert mediator.bargain("earlier")["terms"] == in_process().terms
    assert mediator.negotiate("a")["terms"] == in_process().terms


def test_nobody_is_bound_by_a_negotiation_whose_withdrawal_may_have_been_lost():
    mediator = Mediator()
    mediator.begin()
    mediator.post(mediator.command("withdraw", "buyer"))
    mediator.bus.delete_records(mediator.topics.proposals)

    skip_lost_input(mediator)

    assert [each["reason"] for each in mediator.events("closing")] == ["failed"] * 2
    assert mediator.events("entry")[-2]["command"] == {"type": "fail", "cause": "input_lost"}
    assert [note.negotiation for note in mediator.bus.notes if note.event == "failed"] == ["n"]
    assert mediator.negotiate("later")["terms"] == in_process().terms
