import copy
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

import comity
from comity.embedded import play
from tests.engine.by_the_book import Book
from tests.rig.concessions import concessions
from tests.rig.scenarios import POLICIES, scenarios, with_settings

any_policy = scenarios(policies=POLICIES, walk_away=True)


def haggle(*clauses, low=80, high=120, buyer=84, vendor=116):
    return {
        "parties": ["buyer", "vendor"],
        "clauses": [{"id": clause, "min": low, "max": high} for clause in clauses],
        "playbooks": {
            "buyer": {"positions": {c: {"prefer": buyer, "firmness": 4} for c in clauses}},
            "vendor": {"positions": {c: {"prefer": vendor, "firmness": 3} for c in clauses}},
        },
    }


@settings(max_examples=600)
@given(scenarios(parties=(2, 6), clauses=(1, 7), points=(1, 25)))
def test_the_engine_agrees_with_a_word_for_word_reading_of_the_rules(scenario):
    book, story = Book(scenario), play(comity.load(scenario))

    assert story.outcome.model_dump(include=set(book.outcome)) == book.outcome
    deal = story.machine.deal
    asks = [
        (
            each.round,
            deal.clauses[each.ask.clause].id,
            deal.parties.names[each.ask.party],
            each.ask.reason,
            each.ask.low,
            each.ask.high,
            *each.after,
        )
        for each in concessions(story)
    ]
    assert asks == book.asks


@given(any_policy, st.randoms(use_true_random=True))
def test_the_order_in_which_parties_are_listed_changes_nothing(scenario, rng):
    shuffled = copy.deepcopy(scenario)
    rng.shuffle(shuffled["parties"])
    shuffled["playbooks"] = dict(reversed(shuffled["playbooks"].items()))

    assert comity.negotiate(shuffled) == comity.negotiate(scenario)


@settings(max_examples=300)
@given(scenarios(clauses=(2, 8)))
def test_the_fairness_pass_never_lowers_the_lowest_satisfaction(scenario):
    if resolution := play(comity.load(scenario)).resolution:
        assert min(resolution.combination.overall) >= min(resolution.satisfaction_before_flips)


def test_a_firmer_buyer_gets_a_compromise_30_percent_of_the_way_to_the_vendor():
    story = play(comity.load(haggle("price")))

    rounds = [(each.ask.party, each.ask.reason, each.after) for each in concessions(story)]
    assert rounds == [
        (1, "flexibility", (28, 36)),
        (1, "flexibility", (20, 36)),
        (1, "flexibility", (20, 36)),
        (0, "overlap", (4, 12)),
        (0, "overlap", (4, 12)),
    ]
    assert story.outcome.terms == {"price": "94"}
    assert story.outcome.satisfaction == {"buyer": 75, "vendor": 45}
    assert story.outcome.clauses[0].model_dump() == {
        "id": "price",
        "rule": "compromise",
        "converged": False,
        "leader": "buyer",
        "flipped_to": None,
        "stakes": {"buyer": 0.48, "vendor": 0.36},
    }


def test_a_flip_goes_no_farther_than_closes_the_excess():
    outcome = comity.negotiate(haggle("price", "fee"))

    assert outcome.terms == {"price": "100", "fee": "94"}
    assert outcome.satisfaction == {"buyer": 67.5, "vendor": 52.5}
    assert [clause.flipped_to for clause in outcome.clauses] == ["vendor", None]


def test_a_number_with_10_to_the_15_points_is_decided_like_a_short_one():
    unit = 10**15 // 40
    long = haggle("price", "fee", low=0, high=40 * unit, buyer=4 * unit, vendor=36 * unit)
    outcome = comity.negotiate(long)

    assert outcome.rounds == 5
    assert Decimal(outcome.terms["fee"]) == Decimal("13.6") * unit
    assert outcome.satisfaction == {"buyer": 67.5, "vendor": 52.5}
    fairest = comity.negotiate(with_settings(long, policy="maxmin"))
    assert (fairest.satisfaction, fairest.proven) == ({"buyer": 60, "vendor": 60}, True)
