import random

import pytest

import comity
from comity.mandates.count import Caps, Claim, Count, Ending, outcome_of
from tests.coordinator.test_tenders import SELLERS, Tendering, seller


def claim(id, *others, deals=1, attempts=1):
    return Claim(id, "me", others or ("acme",), Caps(deals, attempts), 0)


def ending(id, outcome, *others):
    return Ending(id, "me", others or ("acme",), f"opening of {id}", outcome)


def count_of(*entries):
    count = Count()
    for entry in entries:
        count.add(entry)
    return count


@pytest.mark.parametrize(
    ("outcome", "same", "another"),
    [
        ("deal", "decline", "decline"),
        ("attempt", "decline", "join"),
        ("neither", "join", "join"),
        ("unknown", "decline", "decline"),
    ],
)
def test_others_wait_for_a_negotiation_and_then_go_by_how_it_ended(outcome, same, another):
    count, others = count_of(claim("a")), [claim("b"), claim("c", "bolt")]
    assert [count.verdict(each) for each in others] == ["wait", "wait"]

    count.add(ending("a", outcome))

    assert [count.verdict(each) for each in others] == [same, another]


def test_a_counterpart_gets_no_more_places_than_it_has_attempts_left():
    count = count_of(*[claim(id, deals=5, attempts=2) for id in "abc"])

    assert list(count.places) == [("a", "me"), ("b", "me")]
    assert count.verdict(claim("d", "bolt", deals=5, attempts=2)) == "join"


def test_with_any_number_of_deals_only_attempts_that_have_ended_count():
    count = count_of(*[claim(id, deals=None) for id in "abc"])
    assert len(count.places) == 3

    count.add(ending("a", "attempt"))

    assert count.verdict(claim("d", deals=None)) == "decline"


def test_an_attempt_among_three_parties_counts_against_both_others():
    count = count_of(claim("a", "acme", "bolt"), ending("a", "attempt", "acme", "bolt"))

    assert count.verdict(claim("b", "cora", "bolt")) == "decline"
    assert count.verdict(claim("b", "cora", "dale")) == "join"


def test_repeated_claims_and_endings_count_once():
    a = claim("a", deals=2), claim("a", deals=2), ending("a", "deal"), ending("a", "deal")

    count = count_of(*a, *a)

    assert (count.deals, count.places) == (1, {})


def test_a_claim_with_other_caps_is_judged_by_its_own_against_the_same_count():
    count = count_of(claim("a", deals=None), ending("a", "deal"))

    assert count.verdict(claim("b", deals=1)) == "decline"
    assert count.verdict(claim("b", deals=2)) == "join"


@pytest.mark.parametrize("seed", range(20))
def test_no_order_of_claims_and_endings_passes_a_cap_or_leaves_it_unused(seed):
    rng, count, names = random.Random(seed), Count(), [f"c{number}" for number in range(30)]
    for number in range(600):
        count.add(claim(str(number), *rng.sample(names, 2), deals=7, attempts=2))
        if count.places and rng.random() < 0.3:
            held = rng.choice(list(count.places.values()))
            outcome = rng.choice(["deal", "attempt", "neither"])
            count.add(ending(held.negotiation, outcome, *held.counterparts))
        assert count.deals + len(count.places) <= 7
        assert max(count.attempts.values(), default=0) <= 2
    assert count.deals == 7


@pytest.mark.parametrize(
    ("reason", "rounds", "outcome"),
    [
        ("declined", 0, "neither"),
        ("timeout", 0, "neither"),
        ("withdrawn", 0, "neither"),
        ("withdrawn", 1, "attempt"),
        ("limits", 0, "attempt"),
        ("walk_away", 0, "attempt"),
        ("a later release's", 0, "attempt"),
    ],
)
def test_an_older_services_closing_shows_by_its_reason_whether_all_had_joined(
    reason, rounds, outcome
):
    closing = comity.Closing.model_construct(status="no_deal", reason=reason, rounds=rounds)
    assert outcome_of(closing) == outcome


@pytest.mark.parametrize("reason", ["timeout", "withdrawn", "cancelled", "failed"])
@pytest.mark.parametrize(("all_joined", "outcome"), [(True, "attempt"), (False, "neither")])
def test_a_no_deal_is_an_attempt_if_all_had_joined(reason, all_joined, outcome):
    closing = comity.Closing.model_construct(status="no_deal", reason=reason, rounds=0)
    assert outcome_of(closing.model_copy(update={"all_joined": all_joined})) == outcome


def count_after(tender, *agents, source="closing"):
    """That of one mandate, which the agents share."""
    count = Count()
    for agent in agents:
        [invitation] = tender.mediator.events("invitation", "n", agent)
        count.add(Claim.of(comity.Invitation(**invitation), agent, Caps(5, 5)))
    for agent in agents:
        ended = tender.closing(agent) if source == "closing" else tender.agreement
        count.add(Ending.of(comity.Agreement(**ended | {"type": "agreement"}), agent))
    assert not count.places
    return count.deals, dict(count.attempts)


@pytest.mark.parametrize("source", ["closing", "agreement"])
def test_a_lost_tender_is_an_attempt_and_no_deal_and_hides_no_win_of_the_same_mandate(source):
    tender = Tendering()

    assert count_after(tender, "acme", source=source) == (1, {})
    assert count_after(tender, "buyer", source=source) == (1, {})
    assert count_after(tender, "bolt", source=source) == (0, {"buyer": 1})
    assert count_after(tender, "bolt", "acme", source=source) == (1, {"buyer": 1})


def test_a_tender_with_no_deal_is_an_attempt_with_each_candidate():
    rejected = Tendering(approving=["buyer"])
    rejected.send("buyer", "reject", draft=1)

    for tender in rejected, Tendering(dict.fromkeys(SELLERS, seller(95))):
        assert count_after(tender, "buyer") == (0, dict.fromkeys(SELLERS, 1))
