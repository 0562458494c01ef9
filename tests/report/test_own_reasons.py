"""What a party is told of why the terms fell as they did."""

import random
import re
from dataclasses import astuple

import pytest

from comity.report import components, operator_view, party_view
from tests.report.stories import haggle, order, renewal, told
from tests.rig.scenarios import POLICIES, random_scenario


def buyers(scenario):
    return party_view(told(scenario), "buyer")


def test_a_party_is_told_where_the_term_lies_how_the_offers_ended_and_its_stake():
    assert buyers(haggle()).clauses[0].why == [
        "This is 16 above your preference: 62% of the way from 84 to your limit of 110.",
        "The offers did not meet: they stopped at 92 and 108, so the mediator set the term.",
        "Your stake was 0.36, from your firmness of 3.",
    ]


@pytest.mark.parametrize(
    ("scenario", "sentence"),
    [
        (haggle(buyer={"prefer": 104}, vendor={"prefer": 96}), "inside your preference, 0 to 104"),
        (haggle(buyer={"prefer": 104}, vendor={"prefer": 96}), "nobody had to concede"),
        (haggle(buyer={"max": 90}), "6 above your preference, and at your limit"),
        (haggle(buyer={"max": None}), "no limit on that side, so you accepted anything as far as"),
        (haggle(buyer={"prefer": 96}, vendor={"prefer": 104}), "The offers met at 100."),
        (haggle(max_rounds=0), "No offers were exchanged"),
        (renewal(), "This is your first choice."),
        (order(), "You scored this option 70, and your first choice, 'premium', 100."),
        (order(), "days after your preference"),
    ],
)
def test_each_kind_of_term_has_its_own_words(scenario, sentence):
    assert sentence in " ".join(line for clause in buyers(scenario).clauses for line in clause.why)


def test_a_party_is_told_which_of_its_own_and_the_public_requirements_were_binding():
    story = told(order())
    buyer, seller = party_view(story, "buyer"), party_view(story, "seller")
    assert list(map(astuple, buyer.requirements)) == [
        (None, "seats >= 110", []),
        ("buyer", "price * seats * 18 <= 150000", ["seats"]),
    ]
    assert "held by your requirement `price * seats * 18 <= 150000`" in buyer.clauses[1].why[-1]
    assert "<td>Yours<td><code>price * seats" in components().agreement(buyer)
    assert seller.requirements == buyer.requirements[:1]
    assert "held by" not in components().negotiation(seller)


@pytest.mark.parametrize(
    ("scenario", "sentence"),
    [
        (haggle(), "You were nowhere firmer than 3, so you were not charged."),
        (haggle(buyer={"firmness": 5}), "which would cost 30."),
        (renewal(rigidity_cost=7.5), "mean is 4 over the 3 clauses that matter to you"),
        (renewal(rigidity_cost=7.5), "So yours was between 0 and 15."),
        (renewal(rigidity_cost=0), "no charge for rigidity"),
        (renewal(policy="maxmin"), "nor does the charge for rigidity"),
    ],
)
def test_a_party_is_told_what_its_firmness_may_have_cost(scenario, sentence):
    assert sentence in components().agreement(buyers(scenario))


def test_what_a_party_is_told_of_its_charge_holds_for_the_true_one():
    rng, charged = random.Random(1), 0
    for _ in range(150):
        story = told(random_scenario(rng, policies=POLICIES[:2], walk_away=True))
        for index, party in enumerate(story.machine.deal.parties.names):
            if said := party_view(story, party).how_terms_were_set:
                most = re.search(r"between 0 and (.*)\.$", said[-1])
                charge = story.resolution.standings.charges[index]
                assert float(charge) <= (float(most[1]) if most else 0)
                charged += charge > 0
    assert charged > 20


def test_an_offer_starts_as_the_whole_preference_and_only_ones_own_aim_is_drawn():
    story = told(order())
    seats = party_view(story, "seller").clauses[1]
    assert [(o.preferred, o.aim_is_sealed) for o in seats.offers] == [
        ("150 to 175", True),
        ("200", False),
    ]
    assert components().offers(seats).count("<circle") == 1
    [own, _] = operator_view(story).clauses[1].positions
    assert (own.preference, own.prefer, own.limits) == ("150 to 175", "162", "140 to 200")


def test_scores_are_shown_best_first_and_to_their_owner_alone():
    story = told(order())
    support = party_view(story, "buyer").clauses[3]
    assert list(map(astuple, support.positions[0].scores)) == [
        ("premium", "100"),
        ("basic", "70"),
        ("none", "0"),
    ]
    assert "<bdi>basic</bdi> <b>70</b>" in components().stakes(support)
    assert "Scores of" not in components().negotiation(party_view(story, "seller"))
