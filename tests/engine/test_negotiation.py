import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import comity
from comity_contracts.commands import Decline, SetStrategy, Withdrawal
from comity_contracts.journal import Deadline, Fail, RoundsEnded
from comity_contracts.problems import BadInput
from comity_engine import Late, StateMachine
from comity_engine.negotiation.commands import (
    PointJoin,
    PointProposal,
    PointResolve,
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


def join(party, delegates=False):
    return PointJoin(party, POINTS.playbooks[party], delegates)


def after(*commands):
    negotiation = StateMachine("n", POINTS.deal, 0)
    for command in commands:
        negotiation.step(command)
    return negotiation


JOINED = join(A), join(B), join(C)
TO_AND_FRO = [SetStrategy(party="a", strategy=each) for each in ("built_in", "manual")]
A_DELEGATES = join(A, delegates=True), join(B), join(C)
A_CONCEDES = PointProposal(A, 1, {PRICE: (0, 10)})
B_CONCEDES = PointProposal(B, 1, {PRICE: (30, 40)})


@pytest.mark.parametrize(
    ("commands", "end"),
    [
        ([join(A), Decline(party="b")], RoundsEnded(rounds=0, reason="declined", by=["b"])),
        ([join(A), Withdrawal(party="a")], RoundsEnded(rounds=0, reason="withdrawn", by=["a"])),
        (
            [*JOINED, A_CONCEDES, Withdrawal(party="c")],
            RoundsEnded(rounds=1, reason="withdrawn", by=["c"]),
        ),
        ([join(B), Deadline(round=0)], RoundsEnded(rounds=0, reason="timeout", by=["a", "c"])),
    ],
)
def test_declining_withdrawing_and_never_joining_end_it_and_name_who(commands, end):
    negotiation = after(*commands)
    assert (negotiation.end, negotiation.waiting_for()) == (end, [])


def test_a_failure_ends_it_with_nobody_to_blame():
    assert after(*JOINED, Fail(cause="too large")).end == RoundsEnded(rounds=1, reason="failed")


def test_the_phases_follow_one_another():
    negotiation, phases = after(), []
    for command in *JOINED, Withdrawal(party="a"), PointResolve():
        negotiation.step(command)
        phases.append(negotiation.phase)
    assert phases == ["joining", "joining", "rounds", "resolving", "closed"]


def test_an_answer_changes_no_offer_or_query_until_its_round_is_over():
    assert after(*JOINED, A_CONCEDES).queries() == after(*JOINED).queries()


def test_delegating_holds_at_once_and_taking_the_rounds_back_from_the_next():
    assert after(*JOINED, SetStrategy(party="a", strategy="built_in")).delegated == [A]

    negotiation = after(*A_DELEGATES, SetStrategy(party="a", strategy="manual"), B_CONCEDES)
    assert negotiation.delegated == [A]
    negotiation.step(negotiation.built_in_answer(A))
    assert (negotiation.delegated, list(negotiation.queries())) == ([], ["a", "b"])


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
        ([join(A)], Decline(party="a"), Late, "joined already"),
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
        ([Decline(party="a")], Withdrawal(party="b"), Late, "has ended"),
        ([Decline(party="a"), PointResolve()], PointResolve(), Late, "has ended"),
        (JOINED, PointResolve(), BadInput, "before the rounds and drafts have ended"),
        ([join(A)], SetStrategy(party="b", strategy="built_in"), BadInput, "has not joined"),
        (JOINED, SetStrategy(party="a", strategy="manual"), Late, "has that one already"),
        ([*JOINED, *50 * TO_AND_FRO], TO_AND_FRO[0], BadInput, "100 times, which is the limit"),
        (A_DELEGATES, A_CONCEDES, Late, "owes no answer"),
        (A_DELEGATES, Deadline(round=1), BadInput, "before the coordinator has answered"),
        (JOINED, PointProposal(A, 1, {}, delegated=True), Late, "owes no answer"),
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
    points = comity.load(scenario).in_points()
    machine = StateMachine("local", points.deal, 0)
    for party in rng.sample(range(len(points.playbooks)), len(points.playbooks)):
        machine.step(PointJoin(party, points.playbooks[party]))
    while machine.phase == "rounds":
        begun = machine.round
        for party in rng.sample(list(begun.asks), len(begun.asks)):
            if proposal := propose(machine, party):
                machine.step(proposal)
        if len(begun.answers) < len(begun.asks):
            machine.step(Deadline(round=begun.number))
    return machine.step(PointResolve())


@given(any_policy, randoms)
def test_the_order_in_which_commands_arrive_changes_nothing(scenario, rng):
    assert drive(scenario, rng, StateMachine.built_in_answer) == comity.negotiate(scenario)


def wild(rng):
    """Stays silent, stands still, creeps the wrong way or leaps far past its own limits."""

    def propose(negotiation, party):
        if rng.random() < 0.1:
            return None
        widened = {}
        for ask in negotiation.round.asks[party]:
            offers, last = negotiation.offers[ask.clause], negotiation.deal.clauses[ask.clause].last
            low = offers.lows[party] - rng.choice([0, 0, 1, 1, last])
            high = offers.highs[party] + rng.choice([0, 0, 1, 1, last])
            widened[ask.clause] = max(0, low), min(last, high)
        return PointProposal(party, negotiation.round.number, widened)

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


def test_an_offer_from_the_aim_toward_a_lone_limit_keeps_the_rest_of_the_preference():
    scenario = {
        "parties": ["buyer", "vendor"],
        "clauses": [{"id": "price", "min": 80, "max": 120}],
        "playbooks": {
            "buyer": {"positions": {"price": {"prefer": 84, "max": 110}}},
            "vendor": {"positions": {"price": {"prefer": 116, "min": 90}}},
        },
    }
    seen = []

    def vendor(query):
        seen.append(query.asks[0].offer)
        return {"price": (108, 116)}

    comity.negotiate(scenario, {"vendor": vendor})
    assert seen == [(116, 120), (108, 120)]
    with pytest.raises(comity.StrategyError, match="narrows the offer"):
        comity.negotiate(scenario, {"vendor": lambda query: {"price": (108, 118)}})
