import pytest

import comity
from comity.bus.topics import DAY_MS
from tests.rig.parties import DEAL, in_process, with_settings
from tests.simulation.mediator import Mediator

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


@pytest.mark.parametrize("hour", [0, 15, 23])
def test_a_closed_id_is_kept_for_its_time_and_at_most_a_seventh_longer(mediator, hour):
    mediator.wait(hour * 3_600_000)
    mediator.negotiate()

    mediator.wait(7 * DAY_MS)
    mediator.restart()
    assert mediator.open()["state"] == "ended"
    mediator.wait(DAY_MS)
    assert mediator.open()["state"] == "new"


def test_a_forgotten_id_does_not_come_back_with_a_restart(mediator):
    mediator.negotiate("old")
    mediator.wait(9 * DAY_MS)
    mediator.negotiate("recent")
    mediator.restart()

    assert mediator.open("old")["state"] == "new"
    assert mediator.open("recent")["state"] == "ended"


def test_a_repeated_opening_that_waits_out_a_long_outage_makes_no_second_agreement():
    mediator = Mediator(remember_days=1 / 24)
    mediator.negotiate()
    mediator.post(OPENING)

    mediator.restart()
    mediator.wait(DAY_MS // 2)

    assert mediator.events("receipt")[-1]["state"] == "ended"


def test_an_id_used_again_after_its_time_is_a_new_negotiation_with_new_tickets(mediator):
    first = mediator.negotiate()
    stale = mediator.command("withdraw", "buyer")
    mediator.wait(9 * DAY_MS)

    mediator.begin(deal=with_settings(max_rounds=1))
    refusal = mediator.send(stale)
    second = mediator.bargain()
    mediator.restart()

    assert refusal["code"] == "forbidden"
    assert (first["rounds"], second["rounds"]) == (5, 1)
    assert mediator.open(deal=with_settings(max_rounds=1))["opening"] == second["opening"]
    assert second["opening"] != first["opening"]


def test_deals_that_an_agent_calls_equal_are_the_same_opening(mediator):
    respelled = {"parties": DEAL["parties"][::-1], "clauses": [DEAL["clauses"][0] | {"step": 1}]}
    other = DEAL | {"clauses": [DEAL["clauses"][0] | {"step": 2}]}
    mediator.open()

    assert comity.load_deal(respelled) == comity.load_deal(DEAL) != comity.load_deal(other)
    assert mediator.open(deal=respelled)["state"] == "open"
    assert mediator.open(deal=other)["code"] == "conflict"
