import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import comity
from comity_contracts.journal import Deadline, Fail
from comity_contracts.problems import BadInput
from comity_engine.journal.story import Story
from comity_engine.negotiation.commands import built_in_proposal
from comity_engine.negotiation.phases import (
    End,
    Late,
    Negotiation,
    PointDecline,
    PointProposal,
    PointWithdrawal,
    Round,
)
from tests.engine.by_the_book import Clause
from tests.rig.scenarios import POLICIES, scenarios, with_settings

any_policy = scenarios(policies=POLICIES, walk_away=True)
randoms = st.randoms(use_true_random=True)

A, B, C = range(3)
PRICE, DAYS = range(2)
POINTS = comity.load(
    {
        "parties": ["a", "b", "c"],
        "clauses": [{"id": "price", "min": 0, "max": 40}, {"id": "days", "min": 0, "max": 9}],
        "playbooks": {
            "a": {"positions": {"price": 0, "days": 5}},
            "b": {"positions": {"price": 40, "days": 5}},
            "c": {"positions": {"price": {"prefer": 20, "firmness": 5}, "days": 5}},
        },
    }
).in_points()
"""Round 1 asks a and b about the price."""


def join(party):
    return POINTS.joins[party]


def after(*commands):
    negotiation = Negotiation(POINTS.deal)
    for command in commands:
        negotiation.step(command)
    return negotiation


JOINED = join(A), join(B), join(C)
A_CONCEDES = PointProposal(A, 1, {PRICE: (0, 10)})
B_CONCEDES = PointProposal(B, 1, {PRICE: (30, 40)})


@pytest.mark.parametrize(
    ("commands", "end"),
    [
        ([join(A), PointDecline(B)], End(0, "declined", by=["b"])),
        ([join(A), PointWithdrawal(A)], End(0, "withdrawn", by=["a"])),
        ([*JOINED, A_CONCEDES, PointWithdrawal(C)], End(1, "withdrawn", by=["c"])),
        ([join(B), Deadline(round=0)], End(0, "timeout", by=["a", "c"])),
    ],
)
def test_declining_withdrawing_and_never_joining_end_it_and_name_who(commands, end):
    negotiation = after(*commands)
    assert (negotiation.end, negotiation.waiting) == (end, {})


def test_a_failure_ends_it_with_nobody_to_blame():
    assert after(*JOINED, Fail(cause="too large")).end == End(1, "failed")


def test_a_round_waits_for_everybody_who_was_asked():
    negotiation = after(*JOINED)
    assert negotiation.step(A_CONCEDES) is None
    assert negotiation.step(B_CONCEDES).number == 2


def test_at_a_rounds_deadline_an_answer_stands_and_silence_is_final():
    negotiation = after(*JOINED, A_CONCEDES)
    begun = negotiation.step(Deadline(round=1))

    offers = negotiation.offers[PRICE]
    assert (offers.highs[A], offers.final) == (10, [False, True, False])
    assert (begun.number, list(begun.asks)) == (2, [A])


@pytest.mark.parametrize(
    ("before", "command", "error", "cause"),
    [
        ([join(A)], join(A), Late, "joined already"),
        ([join(A)], PointDecline(A), Late, "joined already"),
        ([join(A)], A_CONCEDES, BadInput, "still joining"),
        ([join(A)], PointProposal(A, 0, {}), Late, "owes no answer"),
        ([join(A)], Deadline(round=1), BadInput, "has not begun"),
        (JOINED, join(C), Late, "joined already"),
        (JOINED, Deadline(round=0), BadInput, "it is round 1"),
        (JOINED, PointProposal(A, 2, {}), BadInput, "has not begun"),
        (JOINED, PointProposal(C, 1, {}), Late, "owes no answer"),
        (JOINED, PointProposal(A, 1, {PRICE: (1, 10)}), BadInput, "narrows the offer"),
        (JOINED, PointProposal(B, 1, {PRICE: (40, 30)}), BadInput, "narrows the offer"),
        (JOINED, PointProposal(A, 1, {PRICE: (0, 9), DAYS: (0, 9)}), BadInput, "was not asked"),
        ([*JOINED, A_CONCEDES], A_CONCEDES, Late, "owes no answer"),
        ([*JOINED, A_CONCEDES, B_CONCEDES], B_CONCEDES, Late, "round 1 is over"),
        ([*JOINED, A_CONCEDES, B_CONCEDES], Deadline(round=1), Late, "round 1 is over"),
        ([PointDecline(A)], PointWithdrawal(B), Late, "has ended"),
    ],
)
def test_a_refused_command_names_the_cause_and_leaves_the_state_alone(
    before, command, error, cause
):
    negotiation = after(*before)
    state = pickle.dumps(negotiation)

    with pytest.raises(error, match=cause):
        negotiation.step(command)
    assert pickle.dumps(negotiation) == state


def drive(scenario, rng, propose):
    """Delivers commands in any order. A proposal of `None` is left to the deadline."""
    loaded = comity.load(scenario)
    points = loaded.in_points()
    story = Story("local", loaded, points.deal)
    for party in rng.sample(range(len(points.playbooks)), len(points.playbooks)):
        decision = story.step(points.joins[party])
    while isinstance(begun := decision, Round):
        decision = None
        for party in rng.sample(list(begun.asks), len(begun.asks)):
            if proposal := propose(story.negotiation, party, begun.asks[party]):
                decision = story.step(proposal)
        decision = decision or story.step(Deadline(round=begun.number))
    return story.close()


@given(any_policy, randoms)
def test_the_order_in_which_commands_arrive_changes_nothing(scenario, rng):
    assert drive(scenario, rng, built_in_proposal) == comity.negotiate(scenario)


def wild(rng):
    """Stays silent, stands still, creeps the wrong way or leaps far past its own limits."""

    def propose(negotiation, party, asks):
        if rng.random() < 0.1:
            return None
        widened = {}
        for ask in asks:
            offers, last = negotiation.offers[ask.clause], negotiation.deal.clauses[ask.clause].last
            low = offers.lows[party] - rng.choice([0, 0, 1, 1, last])
            high = offers.highs[party] + rng.choice([0, 0, 1, 1, last])
            widened[ask.clause] = max(0, low), min(last, high)
        return PointProposal(party, negotiation.round, widened)

    return propose


@settings(max_examples=300)
@given(any_policy, randoms)
def test_whatever_the_strategies_do_it_ends_and_no_term_is_outside_anybodys_limits(scenario, rng):
    outcome = drive(with_settings(scenario, max_rounds=10_000), rng, wild(rng))

    clauses = [Clause(clause, scenario) for clause in scenario["clauses"]]
    # In each round, on each clause that is not at rest, some offer widens or becomes final.
    assert outcome.rounds <= max(len(clause.names) * len(clause.all) for clause in clauses)
    assert outcome.blocked == [clause.id for clause in clauses if not clause.feasible]
    if outcome.status == "agreed":
        assert all(c.names.index(outcome.terms[c.id]) in c.feasible for c in clauses)
