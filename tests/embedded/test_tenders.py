import asyncio
import time

import pytest

import comity
from comity import DeadlineMissed
from tests.engine.random_tenders import laptops, sides, with_price

SELLERS = sides(laptops())[2]


def test_equal_bids_go_to_the_smallest_name_which_is_pushed_to_its_limits():
    scenario = laptops() | {"candidates": {"seller": dict.fromkeys("ba", SELLERS["acme"])}}
    outcome = comity.negotiate(scenario)

    assert outcome.winner == "a"
    assert outcome.terms == {"price": "820", "delivery": "14", "warranty": "three years"}


def test_a_tie_between_two_unanimous_points_goes_to_the_one_that_the_awarding_party_gains_by():
    def wants(prefer, **limit):
        return {"positions": {"seats": {"prefer": prefer, **limit}}}

    clauses = [{"id": "seats", "min": 0, "max": 10}]
    scenario = {"parties": ["buyer", "seller"], "clauses": clauses}
    scenario |= {"playbooks": {"buyer": wants(4, min=2)}}
    scenario |= {"candidates": {"seller": {"acme": wants(5, max=9)}}}

    assert comity.negotiate(scenario).terms == {"seats": "5"}


def test_a_rejection_passes_the_award_on_and_each_draft_names_its_winner(tmp_path):
    drafts, log = [], tmp_path / "log.jsonl"

    def accept(draft):
        drafts.append((draft.party, draft.winner, draft.number))
        return True

    approvals = {"buyer": accept, "seller": accept, "ACME": lambda draft: False}
    outcome = comity.negotiate(laptops(signatures=True), approvals=approvals, log=log)

    assert (outcome.winner, list(outcome.bids)) == ("bolt", ["bolt"])
    assert drafts == [("buyer", "acme", 1), ("buyer", "bolt", 2), ("seller", "bolt", 1)]
    assert comity.replay(log).consents == {"signed": 2}


def test_a_late_winner_drops_out():
    approvals = {"acme": lambda draft: time.sleep(0.06) or True}
    negotiating = comity.negotiate_async(laptops(approval_timeout=0.02), approvals=approvals)
    outcome = asyncio.run(negotiating)

    assert outcome.winner == "bolt"
    assert DeadlineMissed(0, "seller", 1, "acme") in outcome.history


def test_a_winner_cannot_counter_its_way_below_the_other_bid():
    counter = comity.Counter(with_price(SELLERS["acme"], min=1000))
    outcome = comity.negotiate(laptops(), approvals={"acme": lambda d: d.number > 1 or counter})

    assert outcome.terms == comity.negotiate(laptops()).terms


def test_a_misspelt_candidate_and_a_failing_function_are_named():
    with pytest.raises(comity.BadInput, match="party or candidate; the nearest is 'acme'"):
        comity.negotiate(laptops(), approvals={"acne": bool})
    with pytest.raises(comity.StrategyError, match="function of 'acme', for draft 1"):
        comity.negotiate(laptops(), approvals={"acme": lambda draft: 1 / 0})
