import re
from typing import get_args

import pytest

from comity_contracts.outcome import Reason
from tests.simulation.seeds import run_seeds
from tests.simulation.world import World


def test_six_hundred_seeds_pass_and_reach_every_kind_of_end_and_refusal():
    seen = run_seeds(range(600))

    ends = "agreed", *get_args(Reason)
    refusals = "invalid", "misrouted", "unknown", "forbidden", "late", "conflict", "busy"
    assert [each for each in (*ends, *refusals) if not seen[each]] == []
    assert min(seen["as in process"], seen["restart"], seen["deadline"]) > 100
    assert min(seen["delegated"], seen["set_strategy"], seen["requirement met"]) > 50
    assert min(seen[each] for each in ("agreed on new terms", "counter", "hold", "extend")) > 10
    leaving = [f"candidate {how}" for how in ("declined", "withdrawn", "rejected", "timeout")]
    assert min(seen[each] for each in ("tender won", "won after another award", *leaving)) > 3


def test_a_seed_repeats_byte_for_byte():
    for seed in range(20):
        assert World(seed).run().bus.history == World(seed).run().bus.history


def test_without_the_ticket_check_a_seed_fails_and_says_how_to_repeat_it(monkeypatch):
    def any_ticket(negotiation, command):
        return negotiation.holder_of(command.ticket) or command.party

    monkeypatch.setattr("comity.coordinator.stage.check_ticket", any_ticket)

    with pytest.raises(AssertionError, match="a lie was accepted") as failure:
        run_seeds(range(600))

    seed = int(re.search(r"tests.simulation --first (\d+) --seeds 1", str(failure.value))[1])
    with pytest.raises(AssertionError, match=f"seed {seed} fails"):
        run_seeds([seed])


def test_without_the_floor_of_a_bound_party_a_seed_fails(monkeypatch):
    monkeypatch.setattr("comity_engine.negotiation.drafts.own_satisfactions", lambda *_: (0, []))

    with pytest.raises(AssertionError, match="a bound party lost"):
        run_seeds(range(3000))


def test_if_a_loser_is_sent_the_winners_closing_a_seed_fails(monkeypatch):
    monkeypatch.setattr("comity.resolver.announce.result_for", lambda *_: None)

    with pytest.raises(AssertionError, match=r"a loser has|a tender has"):
        run_seeds(range(600))
