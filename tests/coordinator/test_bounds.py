"""Bounds that hold in sum: over a step's records, and over an instance's negotiations."""

import gc
import tracemalloc
from itertools import count

import pytest

from comity.coordinator.memory import SMALL_BYTES
from comity_contracts.commands import Open
from tests.rig.deals import reference_scenario
from tests.rig.parties import DEAL, in_process
from tests.simulation.mediator import Mediator

MIB = 2**20


def crowd(mediator, parties):
    names = [f"party-{n}" for n in range(parties)]
    for name in names:
        mediator.bus.add_inbox(name)
    return names


def numbers(clauses, **fields):
    return [{"id": f"n{n}", "min": 0, "max": 1000, **fields} for n in range(clauses)]


def choices(clauses, **fields):
    options = [str(n) for n in range(1000)]
    return [{"id": f"c{n}", "options": options, **fields} for n in range(clauses)]


@pytest.mark.parametrize(
    ("parties", "clauses", "what"),
    [(28, numbers(39, text="x" * 100_000), "invitations"), (100, numbers(420), "queries")],
    ids=["much text", "many numbers"],
)
def test_a_deal_whose_messages_fit_one_by_one_but_not_together_is_refused(parties, clauses, what):
    mediator = Mediator()

    receipt = mediator.open(deal={"parties": crowd(mediator, parties), "clauses": clauses})

    assert receipt["code"] == "too_large"
    assert f"the {what}" in receipt["cause"]
    assert "for all parties together, and the limit is 67,108,864" in receipt["cause"]
    assert mediator.events("invitation") == []


def test_a_flood_of_large_deals_on_all_partitions_is_busy_while_small_ones_close():
    mediator = Mediator(partitions=4, max_open_bytes=4 * MIB)
    large = DEAL | {"clauses": choices(4)}

    codes = {str(n): mediator.open(str(n), large)["code"] for n in range(8)}
    mediator.restart()

    assert list(codes.values()) == [None] * 3 + ["busy"] * 5
    assert mediator.open("more", large)["code"] == "busy"
    assert mediator.open("0", large)["state"] == "open"
    for id in "abcd":
        assert mediator.negotiate(id)["terms"] == in_process().terms
    mediator.send(mediator.command("decline", "buyer", "0"))
    assert mediator.open("more", large)["state"] == "new"


def test_large_openings_that_have_had_their_share_of_time_are_busy_and_small_ones_are_not():
    mediator, wordy = Mediator(), DEAL | {"clauses": numbers(3, text="x" * 100_000)}
    assert mediator.open("first", wordy)["state"] == "new"

    mediator.coordinators[0].load.allowance.spend(cpu_seconds=100)

    assert mediator.open("second", wordy)["code"] == "busy"
    assert mediator.open("short", DEAL | {"clauses": choices(9)})["code"] == "busy"
    assert mediator.negotiate()["terms"] == in_process().terms


def test_a_refused_deal_is_freed_without_the_garbage_collector():
    mediator = Mediator(max_open_bytes=MIB)
    gc.collect()
    gc.disable()
    try:
        assert mediator.open(deal=DEAL | {"clauses": choices(5)})["code"] == "too_large"
        assert not any(type(each) is Open for each in gc.get_objects())
    finally:
        gc.enable()


def test_small_deals_are_busy_too_once_the_memory_is_full():
    mediator = Mediator(max_open_bytes=MIB // 8)

    taken = next(n for n in count() if mediator.open(str(n))["code"] == "busy")

    assert 5 < taken < 30


def test_a_deal_that_could_never_have_room_is_too_large_and_not_busy():
    receipt = Mediator(max_open_bytes=MIB).open(deal=DEAL | {"clauses": choices(5)})

    assert receipt["code"] == "too_large"
    assert "bytes of memory, and the limit is 524,288" in receipt["cause"]


def test_large_playbooks_cannot_fill_the_memory_through_small_deals():
    mediator = Mediator(max_open_bytes=MIB)
    padded = {"buyer": {"positions": {"price" + " " * (SMALL_BYTES // 3): 84}}}
    for id in "ab":
        mediator.open(id)

    assert mediator.send(mediator.join("buyer", "a", padded)) is None
    assert mediator.send(mediator.join("buyer", "b", padded))["code"] == "busy"
    assert mediator.send(mediator.join("buyer", "b")) is None


def shapes():
    def opposed(parties, clauses, position):
        names = [f"party-{n}" for n in range(parties)]
        books = {
            name: {"positions": {clause["id"]: position(n, clause) for clause in clauses}}
            for n, name in enumerate(names)
        }
        return {"parties": names, "clauses": clauses, "playbooks": books}

    def scores(party, clause):
        if "options" not in clause:
            return party * 1000
        return {"scores": {each: (int(each) + party) % 100 for each in clause["options"]}}

    return {
        "reference": reference_scenario(1),
        "positions": opposed(6, numbers(40), lambda party, _: party % 2 * 1000),
        "options": opposed(2, choices(2), lambda party, _: str(party * 999)),
        "scores": opposed(2, choices(2, ordered=False) + numbers(1), scores),
    }


@pytest.mark.parametrize("shape", shapes())
def test_a_negotiation_takes_no_more_memory_than_it_is_counted_for(shape):
    mediator, deal = Mediator(), shapes()[shape]
    playbooks = deal.pop("playbooks")
    for party in playbooks:
        mediator.bus.add_inbox(party)
    mediator.begin(deal=deal, playbooks=playbooks)
    owner = mediator.coordinators[0]
    counted, stored = owner.stage.held_bytes, sum(map(len, owner.stored.values()))
    mediator.restart()

    tracemalloc.start()
    assert owner.stage._open.by_key[b"n"].journal.machine.phase == "rounds"
    gc.collect()
    taken, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert stored + taken <= counted == owner.stage.held_bytes
