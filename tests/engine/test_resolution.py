import copy
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import comity
from comity.embedded import play
from tests.engine.by_the_book import Book
from tests.engine.versions import story_under_version_1
from tests.rig.concessions import concessions
from tests.rig.scenarios import POLICIES, random_scenario, scenarios, with_settings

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


@settings(max_examples=700)
@given(st.sampled_from([2, 2, 1]), st.randoms(use_true_random=True))
def test_the_engine_agrees_with_a_word_for_word_reading_of_the_rules(version, rng):
    scenario = random_scenario(rng, parties=(2, 6), clauses=(1, 7), points=(1, 25), version=version)
    book = Book(scenario, version)
    story = story_under_version_1(scenario) if version == 1 else play(comity.load(scenario))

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
def test_the_fairness_pass_never_lowers_the_lowest_standing(scenario):
    if resolution := play(comity.load(scenario)).resolution:
        before = resolution.standings.of(resolution.totals_before_flips)
        assert min(resolution.standings.of(resolution.combination.totals)) >= min(before)


def price_alone(buyer, vendor, low=0, high=150):
    return {
        "parties": ["buyer", "vendor"],
        "clauses": [{"id": "price", "min": low, "max": high}],
        "playbooks": {
            "buyer": {"positions": {"price": {"prefer": 84, "max": 110} | buyer}},
            "vendor": {"positions": {"price": {"prefer": 116, "min": 90} | vendor}},
        },
    }


@pytest.mark.parametrize(
    ("claim", "price"), [({}, 100), ({"prefer": 0}, 100), ({"firmness": 5}, 102)]
)
def test_neither_an_absurd_first_choice_nor_firmness_moves_a_price_between_red_lines(claim, price):
    assert comity.negotiate(price_alone(claim, {})).terms == {"price": str(price)}


@settings(max_examples=500)
@given(scenarios(parties=(2, 2), clauses=(1, 3)), st.randoms(use_true_random=True))
def test_between_a_buyers_max_and_a_sellers_min_a_wider_range_changes_no_term(scenario, rng):
    (target, most), (least, ask) = (sorted(rng.choices(range(61), k=2)) for _ in "bs")
    limits = {"prefer": target, "max": most}, {"prefer": ask, "min": least}
    for playbook, own in zip(scenario["playbooks"].values(), limits, strict=True):
        weights = {"firmness": rng.randint(1, 5), "priority": rng.randint(1, 5)}
        playbook["positions"]["price"] = own | weights

    def terms(low, high):
        clauses = [*scenario["clauses"], {"id": "price", "min": low, "max": high}]
        return comity.negotiate(scenario | {"clauses": clauses}).terms

    assert terms(-rng.randint(0, 500), 60 + rng.choice([1, 77, 10**9])) == terms(0, 60)


def test_terms_that_are_better_than_asked_for_are_no_loss():
    scenario = price_alone({"prefer": 92, "max": 100}, {"prefer": 82, "min": None, "max": 82})
    scenario["playbooks"]["buyer"]["walk_away"] = 100
    outcome = comity.negotiate(scenario)
    assert (outcome.terms, outcome.satisfaction["buyer"]) == ({"price": "82"}, 100)


def test_the_order_of_options_does_not_hand_one_party_every_tie():
    clauses = [{"id": id, "options": ["ours", "theirs"]} for id in "wxyz"]
    playbooks = {party: {"positions": dict.fromkeys("wxyz", party)} for party in ("ours", "theirs")}
    scenario = {"parties": list(playbooks), "clauses": clauses, "playbooks": playbooks}
    outcome = comity.negotiate(with_settings(scenario, fairness_gap=100, max_rounds=0))
    assert outcome.satisfaction == {"ours": 50, "theirs": 50}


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
    outcome = comity.negotiate(with_settings(haggle("price", "fee"), rigidity_cost=0))

    assert outcome.terms == {"price": "100", "fee": "94"}
    assert outcome.satisfaction == {"buyer": 67.5, "vendor": 52.5}
    assert [clause.flipped_to for clause in outcome.clauses] == ["vendor", None]


def test_a_number_with_10_to_the_15_points_is_decided_like_a_short_one():
    unit = 10**15 // 40
    long = haggle("price", "fee", low=0, high=40 * unit, buyer=4 * unit, vendor=36 * unit)
    outcome = comity.negotiate(with_settings(long, rigidity_cost=0))

    assert outcome.rounds == 5
    assert Decimal(outcome.terms["fee"]) == Decimal("13.6") * unit
    assert outcome.satisfaction == {"buyer": 67.5, "vendor": 52.5}
    alone = haggle("price", low=0, high=40 * unit, buyer=4 * unit, vendor=36 * unit)
    fairest = comity.negotiate(with_settings(alone, policy="maxmin"))
    assert (fairest.satisfaction, fairest.proven) == ({"buyer": 60, "vendor": 60}, True)
