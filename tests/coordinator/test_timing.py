from itertools import permutations

import pytest

import comity
from tests.rig.parties import in_process

TRIO = {"parties": ["a", "b", "c"], "clauses": [{"id": c, "min": 0, "max": 40} for c in "xyz"]}
TRIO_PLAYBOOKS = {
    party: {
        "positions": {
            clause: {"prefer": prefer, "firmness": 2 if clause == soft else 4} for clause in "xyz"
        }
    }
    for party, prefer, soft in [("a", 0, "x"), ("b", 17, "y"), ("c", 40, "z")]
}


def begin_trio(mediator):
    for party in TRIO_PLAYBOOKS:
        mediator.bus.add_inbox(party)
    mediator.begin(deal=TRIO, playbooks=TRIO_PLAYBOOKS)


def journalled(mediator):
    return [entry["command"]["type"] for entry in mediator.events("entry")]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_all_parties_answering_in_the_same_instant_begin_one_next_round(mediator, order):
    begin_trio(mediator)
    answers = mediator.answers()

    for index in order:
        mediator.post(answers[index])
    mediator.settle()

    decisions = [entry["decision"] for entry in mediator.events("entry")]
    assert [each["round"] for each in decisions if each] == [1, 2]
    expected = comity.negotiate(TRIO | {"playbooks": TRIO_PLAYBOOKS})
    assert mediator.bargain()["terms"] == expected.terms


@pytest.mark.parametrize(("withdrawal_first", "reason"), [(True, "withdrawn"), (False, None)])
def test_a_withdrawal_and_the_last_answer_are_taken_in_the_topics_order(
    mediator, withdrawal_first, reason
):
    mediator.begin()
    for _ in range(in_process().rounds - 1):
        mediator.send(*mediator.answers())
    race = [*mediator.answers(), mediator.command("withdraw", "vendor")]

    for command in reversed(race) if withdrawal_first else race:
        mediator.post(command)
    mediator.settle()

    assert [each["reason"] for each in mediator.events("agreement")] == [reason]
    [refusal] = mediator.events("refusal", agent="buyer" if withdrawal_first else "vendor")
    assert refusal["code"] == "late"


def test_a_party_that_never_joins_ends_it_just_after_the_join_deadline(mediator):
    mediator.open()
    mediator.wait(100_000)
    mediator.send(mediator.join("buyer"))
    mediator.restart()

    mediator.wait(200_000)
    assert mediator.events("agreement") == []
    mediator.wait(1)

    [agreement] = mediator.events("agreement")
    assert (agreement["reason"], agreement["by"]) == ("timeout", ["vendor"])


def test_an_offer_that_misses_the_round_deadline_is_final_and_the_rounds_go_on(mediator):
    mediator.begin()
    [late] = mediator.answers()

    mediator.wait(60_000)
    assert "deadline" not in journalled(mediator)
    mediator.wait(1)

    assert journalled(mediator)[-1] == "deadline"
    assert mediator.send(late)["code"] == "late"
    assert mediator.bargain()["terms"] == in_process(vendor=lambda query: {}).terms


@pytest.mark.parametrize(("after_ms", "taken"), [(60_000, "propose"), (60_001, "deadline")])
def test_an_answer_counts_by_when_it_reached_the_topic_however_late_it_is_read(
    mediator, after_ms, taken
):
    mediator.begin()
    mediator.bus.now += after_ms
    mediator.post(*mediator.answers())

    mediator.wait(3_600_000)

    assert journalled(mediator)[3:] == [taken]


def test_a_partys_time_starts_when_its_query_is_on_the_bus(mediator):
    mediator.open()
    mediator.post(mediator.join("buyer"))
    mediator.post(mediator.join("vendor"))
    mediator.settle(commit_ms=9000)

    mediator.wait(60_000)

    assert mediator.send(*mediator.answers()) is None


def test_a_long_silence_uses_up_one_round_and_never_the_next(mediator):
    mediator.begin()

    mediator.wait(24 * 3_600_000)

    assert journalled(mediator).count("deadline") == 1
    assert mediator.send(*mediator.answers()) is None


def test_a_forged_tick_brings_no_deadline_forward(mediator):
    mediator.begin()

    mediator.post({"type": "tick", "negotiation": "n", "at": 2**62})
    mediator.settle()

    assert "deadline" not in journalled(mediator)
