import pytest

import comity
from comity.bus.topics import DAY_MS
from comity.coordinator.closed_ids import ClosedIds, Ended
from tests.rig.parties import DEAL, in_process, with_settings

OPENING = {"type": "open", "negotiation": "n", "deal": DEAL}


@pytest.mark.parametrize("restarts", [False, True], ids=["at once", "across a restart"])
def test_every_command_arriving_twice_changes_nothing(mediator, restarts):
    def twice(command):
        first = mediator.send(command)
        if restarts:
            mediator.restart()
        journal = mediator.events("entry")
        second = mediator.send(command)
        assert mediator.events("entry") == journal
        return first, second

    first, second = twice(OPENING)
    assert (second["state"], second["opening"]) == ("open", first["opening"])
    commands = [mediator.join("buyer"), mediator.join("vendor")]
    while commands:
        for command in commands:
            taken, repeat = twice(command)
            assert (taken, repeat["code"]) == (None, "late")
        commands = [] if mediator.events("agreement") else mediator.answers()

    [agreement] = mediator.events("agreement")
    assert (agreement["terms"], agreement["rounds"]) == (in_process().terms, in_process().rounds)


@pytest.mark.parametrize("type", ["decline", "withdraw"])
def test_leaving_twice_ends_it_once(mediator, type):
    mediator.open()

    answers = [mediator.send(mediator.command(type, "vendor")) for _ in range(2)]

    assert answers[0] is None
    assert answers[1]["code"] == "late"
    assert [each["by"] for each in mediator.events("agreement")] == [["vendor"]]


def test_every_command_again_after_the_close_and_a_restart_changes_nothing(mediator):
    agreement = mediator.negotiate()
    sent = [record for record in mediator.bus.history if record.header("ce_source") == "/test"]
    journal = mediator.events("entry")
    mediator.restart()

    for record in sent:
        mediator.bus.append(record)
    mediator.settle()

    assert (mediator.events("agreement"), mediator.events("entry")) == ([agreement], journal)
    assert mediator.events("receipt")[-1]["state"] == "ended"
    causes = [refusal["cause"] for refusal in mediator.events("refusal")]
    assert causes == ["the negotiation 'n' has ended"] * (len(sent) - 1)


def test_the_same_opening_spelled_another_way_is_a_repeat(mediator):
    first = mediator.open(metadata={"a": "1", "b": "2"})
    clause = {"max": "120.0", "min": "8e1", "id": "price"}
    respelled = {"settings": {"policy": "Stake"}, "clauses": [clause], "parties": DEAL["parties"]}

    again = mediator.open(deal=respelled, agents={"Buyer": "buyer"}, metadata={"b": 2, "a": "1"})

    assert (again["state"], again["opening"]) == ("open", first["opening"])
    assert len(mediator.events("invitation")) == 2


@pytest.mark.parametrize(
    "difference",
    [
        {"deal": with_settings(max_rounds=1)},
        {"deal": DEAL | {"title": "Other wording"}},
        {"agents": {"buyer": "vendor", "vendor": "buyer"}},
        {"metadata": {"order": "18"}},
    ],
)
def test_another_opening_of_an_id_is_refused_and_the_first_is_untouched(mediator, difference):
    mediator.begin()

    while_open = mediator.open(**difference)
    agreement = mediator.bargain()
    after = mediator.open(**difference)

    assert while_open["code"] == after["code"] == "conflict"
    assert "'n'" in after["cause"]
    assert agreement["terms"] == in_process().terms
    assert mediator.events("agreement") == [agreement]


def test_hundreds_of_closed_ids_are_remembered_across_a_restart(mediator):
    openings = {}
    for id in map(str, range(300)):
        openings[id] = mediator.open(id)["opening"]
        mediator.post(mediator.command("decline", "buyer", id))
    mediator.settle()
    mediator.restart()

    again = {id: mediator.open(id) for id in openings}

    assert {id: receipt["opening"] for id, receipt in again.items()} == openings
    assert {receipt["state"] for receipt in again.values()} == {"ended"}
    assert len(mediator.bus.logs[mediator.topics.closed_ids, 0]) == 2


@pytest.mark.parametrize("days", [9, 4000])
def test_an_id_stays_taken_for_as_long_as_its_agreement_is_kept(mediator, days):
    first = mediator.negotiate()
    mediator.wait(days * DAY_MS)
    mediator.negotiate("recent")

    for _ in range(2):
        assert mediator.open()["opening"] == first["opening"]
        assert mediator.open(deal=with_settings(max_rounds=1))["code"] == "conflict"
        mediator.restart()
    assert mediator.events("agreement", "n") == [first]


def test_an_id_that_an_earlier_release_let_be_used_twice_means_its_latest_use():
    uses, blocks = [Ended("00" * 8, digit * 16) for digit in "123"], []
    for use in uses:
        (closed := ClosedIds(b"")).add(b"n", use, 0)
        blocks.append(closed.newest)

    for newest, latest in (b"", uses[1]), (blocks[2], uses[2]):
        (closed := ClosedIds(newest)).recall(blocks[:2])
        assert closed.find(b"n") == latest


def test_deals_that_an_agent_calls_equal_are_the_same_opening(mediator):
    respelled = {"parties": DEAL["parties"][::-1], "clauses": [DEAL["clauses"][0] | {"step": 1}]}
    other = DEAL | {"clauses": [DEAL["clauses"][0] | {"step": 2}]}
    mediator.open()

    assert comity.load_deal(respelled) == comity.load_deal(DEAL) != comity.load_deal(other)
    assert mediator.open(deal=respelled)["state"] == "open"
    assert mediator.open(deal=other)["code"] == "conflict"
