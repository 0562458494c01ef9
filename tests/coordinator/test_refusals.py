import json

import pytest

from tests.rig.parties import DEAL, PLAYBOOKS, in_process, with_settings
from tests.simulation.mediator import Mediator

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
ORDER = {"order": "Bestellung № 17"}


def in_round_two(mediator, **fields):
    """Gives the vendor's answer, which is not sent yet. Its offer stands at 108 to 116."""
    mediator.begin(**fields)
    mediator.send(*mediator.answers())
    [answer] = mediator.answers()
    return answer


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        ({"round": 1}, "late", "round 1 is over; it is round 2"),
        ({"round": 7}, "invalid", "round 7 has not begun; it is round 2"),
        ({"negotiation": "order-99"}, "unknown", "there is no negotiation 'order-99'"),
        ({"party": "vendr"}, "invalid", "'vendr' is not a known party; the nearest is 'vendor'"),
        ({"offers": {"prize": [100, 116]}}, "invalid", "offers.prize: is not a known clause"),
        ({"offers": {"price": [110, 116]}}, "invalid", "offers.price: narrows the offer"),
        ({"offers": {"price": [116, 100]}}, "invalid", "must contain '108' to '116'"),
        ({"offers": {"price": [99.5, 116]}}, "invalid", "offers.price: 99.5 is not on the"),
        ({"ticket": "0" * 32}, "forbidden", "is not one that was issued to 'vendor'"),
        ({"party": "buyer"}, "forbidden", "is not one that was issued to 'buyer'"),
        ({"version": 2, "novelty": 1}, "invalid", "is newer than version 1"),
        (
            {"type": "haggle"},
            "invalid",
            "'haggle' is not one of join, set_strategy, decline, propose, withdraw",
        ),
    ],
)
def test_the_sender_of_a_bad_proposal_learns_why_and_can_still_answer(
    mediator, change, code, cause
):
    answer = in_round_two(mediator)
    journal = mediator.events("entry")

    refusal = mediator.send(answer | change)

    assert refusal["code"] == code
    assert cause in refusal["cause"]
    assert mediator.events("refusal", agent="vendor") == [refusal]
    assert mediator.events("entry") == journal
    assert mediator.bargain()["terms"] == in_process().terms


@pytest.mark.parametrize("type", ["join", "decline", "withdraw"])
def test_no_party_can_act_for_another(mediator, type):
    mediator.open()
    own = mediator.join("buyer") if type == "join" else mediator.command(type, "buyer")

    refusal = mediator.send(own | {"party": "vendor", "agent": "vendor"})

    assert refusal["code"] == "forbidden"
    assert mediator.events("refusal", agent="buyer") == [refusal]
    assert len(mediator.events("entry")) == 1


def test_a_ticket_is_good_for_one_negotiation_only(mediator):
    mediator.open("first")
    mediator.open("second")

    refusal = mediator.send(mediator.join("buyer", "first") | {"negotiation": "second"})

    assert refusal["code"] == "forbidden"


def test_a_party_may_spell_its_id_another_way(mediator):
    mediator.open()

    assert mediator.send(mediator.join("buyer") | {"party": " BUYER"}) is None
    assert mediator.events("entry")[-1]["command"]["party"] == "buyer"


def test_someone_without_a_ticket_learns_neither_the_parties_nor_the_metadata(mediator):
    mediator.open(metadata=ORDER, traceparent=TRACE)
    mediator.bus.add_inbox("stranger")
    guess = {"type": "withdraw", "negotiation": "n", "agent": "stranger", "ticket": "guess"}

    refusal = mediator.send(guess | {"party": "vendr"})

    assert (refusal["code"], refusal["metadata"]) == ("forbidden", {})
    assert "vendor" not in json.dumps(refusal)
    assert mediator.bus.history[-1].header("traceparent") == ""


def test_a_refused_join_can_be_mended(mediator):
    mediator.open()
    off_grid = {"buyer": {"positions": {"price": {"prefer": 84.375}}}}

    refusal = mediator.send(mediator.join("buyer", playbooks=off_grid))

    assert refusal["cause"] == "playbook.positions.price.prefer: is not on the clause's grid"
    assert [mediator.send(mediator.join(party)) for party in PLAYBOOKS] == [None, None]


def test_a_refusal_that_nobody_can_be_given_is_a_dead_letter(mediator):
    command = {"type": "decline", "negotiation": "n", "party": "p", "ticket": "t", "agent": "gone"}

    assert mediator.send(command) is None
    assert [each["cause"] for each in mediator.events("dead_letter")] == [
        "there is no negotiation 'n'"
    ]


@pytest.mark.parametrize(
    ("fields", "code", "cause"),
    [
        ({"agents": {"buyer": "ghost"}}, "no_inbox", "the agent 'ghost' has no inbox"),
        ({"agents": {"vendor": "buyer"}}, "invalid", "the agent 'buyer' plays 'buyer' already"),
        ({"agents": {"seller": "vendor"}}, "invalid", "agents.seller: is not a known party"),
        ({"deal": with_settings(round_timeout=604_800)}, "invalid", "must be under 604800 seconds"),
        ({"deal": DEAL | {"playbooks": PLAYBOOKS}}, "invalid", "deal.playbooks: is not a known"),
    ],
)
def test_a_refused_opening_invites_nobody_and_leaves_its_id_free(mediator, fields, code, cause):
    receipt = mediator.open(metadata=ORDER, **fields)

    assert (receipt["code"], receipt["metadata"]) == (code, ORDER)
    assert cause in receipt["cause"]
    assert mediator.events("invitation") == mediator.events("entry") == []
    assert mediator.open()["state"] == "new"


def test_a_full_partition_is_busy_for_new_ids_until_one_closes():
    mediator = Mediator(max_open=2)
    mediator.begin("first")
    mediator.begin("second")
    mediator.restart()

    busy, repeat = mediator.open("third"), mediator.open("second")
    mediator.bargain("first")

    assert busy["code"] == "busy"
    assert "has 2 open negotiations" in busy["cause"]
    assert repeat["state"] == "open"
    assert mediator.open("third")["state"] == "new"


def test_the_openers_metadata_and_trace_reach_every_later_event(mediator):
    answer = in_round_two(mediator, metadata=ORDER, traceparent=TRACE)
    mediator.restart()
    for change in {"round": 1}, {"offers": 3}, {"party": "buyer"}, {"agent": "Not A Name"}:
        mediator.send(answer | change, traceparent=TRACE.replace("0af", "fff"))
    mediator.bargain()

    written = [r for r in mediator.bus.history if r.header("ce_source") != "/test"]
    events = [record for record in written if record.topic != mediator.topics.dead_letters]
    assert {record.header("ce_type").removeprefix("comity.") for record in events} == {
        *("receipt", "entry", "invitation", "query", "refusal", "handover", "handback"),
        *("agreement", "closing"),
    }
    assert len(mediator.events("refusal")) == 4
    for record in events:
        assert record.header("traceparent") == record.header("ce_traceparent") == TRACE
        if record.topic != mediator.topics.journal:
            assert json.loads(record.value)["metadata"] == ORDER
    assert mediator.events("entry")[0]["command"]["metadata"] == ORDER
