import json
import random
from copy import deepcopy
from dataclasses import asdict

import pytest

import comity
from comity.report import operator_view, party_view
from comity.report.pages import page
from comity_contracts.journal import Deadline
from tests.report.stories import cut_short, renewal, told
from tests.rig.concessions import concessions
from tests.rig.deals import reference_scenario
from tests.vectors import VECTORS


def html(view):
    return "".join(page([view], None, None))


def with_markers(**vendors_price):
    """Each of the vendor's sealed values is a number that stands nowhere else."""
    scenario = renewal(
        buyer={"price": {"prefer": 84, "max": 110, "firmness": 4, "priority": 2}},
        vendor={
            "price": {"prefer": 116, "min": 83.317, "priority": 7.4321} | vendors_price,
            "law": {"scores": {"Delaware": 98.76, "England": 43.21, "Spain": 12.34}},
        },
    )
    scenario["clauses"][0]["step"] = 0.001
    scenario["playbooks"]["vendor"]["walk_away"] = 11.77
    return scenario


def test_no_sealed_value_of_another_party_is_in_a_partys_page_or_its_data(written):
    story = told(with_markers())
    markers = ["83.317", "7.4321", "43.21", "11.77", f"{story.outcome.satisfaction['vendor']:.2f}"]
    for party in None, "vendor":
        text = written(story, party=party).read_text()
        assert [marker for marker in markers if marker not in text] == []
    for text in (
        written(story, party="buyer").read_text(),
        written(story, story, party="buyer").read_text(),
        written(*[story] * 9, party="buyer").read_text(),
        json.dumps(asdict(party_view(story, "buyer"))),
    ):
        assert [marker for marker in markers if marker in text] == []


def test_a_party_is_told_nothing_of_rules_leaders_flips_or_the_frontier():
    story = told(renewal())
    operators, buyers = (
        html(view).partition("<body")[2].lower()
        for view in (operator_view(story), party_view(story, "buyer"))
    )
    for word in "compromise", "leader", "flip", "fairness", "frontier":
        assert word in operators
        assert word not in buyers


def test_a_party_sees_why_it_was_asked_but_of_others_only_how_their_offers_widened():
    price = party_view(told(renewal()), "buyer").clauses[0]
    assert [(each.round, each.party, each.answer, each.reason) for each in price.concessions] == [
        (1, "vendor", "widened", None),
        (3, "buyer", "held", "overlap"),
    ]
    assert [offer.acceptable for offer in price.offers] == [[(0, 30)], None]
    assert [(each.party, each.stake) for each in price.positions] == [("buyer", 0.48)]


def test_a_preference_that_no_round_made_public_stays_sealed():
    def offering(scenario):
        clauses = party_view(told(scenario), "buyer").clauses
        return [[offer.party for offer in clause.offers] for clause in clauses]

    assert offering(renewal()) == [["buyer", "vendor"], ["buyer", "vendor"], ["buyer"]]
    assert offering(renewal(max_rounds=0)) == [["buyer"]] * 3


def test_of_a_no_deal_a_party_learns_only_which_clauses_blocked_it():
    near, far = told(with_markers(min=110.5)), told(with_markers(min=119, prefer=120, firmness=1))
    assert [term.clause for term in party_view(near, "buyer").terms if term.blocked] == ["price"]
    assert html(party_view(near, "buyer")) == html(party_view(far, "buyer"))
    assert html(operator_view(near)) != html(operator_view(far))


def on_the_bus(story, party):
    """The public result and offers, and what the party was asked."""
    result, me = story.outcome, story.machine.deal.parties.find(party)
    every, playbooks = concessions(story), story.machine.playbooks
    return (
        (result.status, result.reason, result.blocked, result.rounds, result.terms),
        [(c.round, c.ask.clause, c.ask.party, c.after) for c in every if c.answer == "widened"],
        [book.positions[c.ask.clause].preference for c in every for book in playbooks],
        [(c.round, c.ask) for c in every if c.ask.party == me],
    )


def with_another_playbook(scenario, party, rng):
    changed = deepcopy(scenario)
    book = changed["playbooks"][party]
    position = rng.choice(list(book["positions"].values()))
    match rng.choice(["priority", "firmness", "limits", "walk_away"]):
        case "priority":
            position["priority"] = rng.randint(1, 9)
        case "firmness" if position["priority"] != "0":
            position["firmness"] = rng.randint(1, 5)
        case "limits":
            for limit in "min", "max", "acceptable":
                position.pop(limit, None)
        case "walk_away":
            book["walk_away"] = rng.randint(1, 20)
    return changed


def test_a_sealed_change_that_nobody_could_see_leaves_a_partys_page_byte_for_byte_the_same(written):
    rng, unseen = random.Random(1), 0
    for vector in VECTORS[::2]:
        scenario = json.loads(comity.load(vector["scenario"]).model_dump_json(exclude_none=True))
        party, other = rng.sample(scenario["parties"], 2)
        one, two = told(scenario), told(with_another_playbook(scenario, other, rng))
        if on_the_bus(one, party) == on_the_bus(two, party):
            unseen += one.outcome != two.outcome
            first = written(one, one, party=party).read_bytes()
            assert written(two, two, party=party).read_bytes() == first
    assert unseen >= 20


@pytest.mark.parametrize("vector", VECTORS[::10])
def test_the_operators_view_agrees_with_the_outcome(vector):
    story = told(vector["scenario"])
    view, outcome = operator_view(story), story.outcome
    assert (view.status, view.reason, view.rounds) == (
        outcome.status,
        outcome.reason,
        outcome.rounds,
    )
    assert {row.party: row.overall for row in view.satisfaction} == outcome.satisfaction
    assert [each.rule for each in view.mediation.rulings] == [c.rule for c in outcome.clauses]
    for clause, decided in zip(view.clauses, outcome.clauses, strict=False):
        assert {
            each.party: each.stake for each in clause.positions
        }.items() <= decided.stakes.items()
    assert json.loads(json.dumps(asdict(view)))["id"] == "local"
    assert "None" not in html(view)


def test_the_terms_carry_the_agreed_wording_and_no_other():
    text = html(party_view(told(renewal()), "vendor"))
    assert "110 EUR per seat" in text
    assert "Liability is capped at two years." in text
    assert "Liability has no cap." not in text


def test_a_story_that_stops_at_any_step_is_unfinished_and_has_no_terms():
    story = told(renewal())
    for steps in range(len(story.steps)):
        start = cut_short(story, steps)
        for view in operator_view(start), party_view(start, "buyer"), party_view(start, "vendor"):
            assert "Unfinished" in html(view)
            assert "Agreed" not in html(view)


def test_an_answer_still_awaited_is_told_from_one_that_missed_its_deadline():
    story = cut_short(told(renewal(), dict.fromkeys(("buyer", "vendor"), comity.concede)), 2)
    assert operator_view(story).clauses[0].concessions[0].answer == "open"
    story.step(Deadline(round=1))
    assert operator_view(story).clauses[0].concessions[0].answer == "silent"


def test_a_withdrawal_names_who_withdrew():
    def leave(query):
        raise comity.Withdraw

    view = party_view(told(renewal(), {"vendor": leave}), "buyer")
    assert (view.reason, view.by) == ("withdrawn", ["vendor"])
    assert "vendor withdrew" in html(view)


@pytest.mark.parametrize("parties", [2, 12, 100])
def test_a_ten_clause_deal_takes_under_300_kb(written, parties):
    assert written(told(reference_scenario(1, parties=parties))).stat().st_size < 300_000


def test_a_thousand_clauses_are_all_in_the_terms_and_the_most_contested_in_detail():
    view = operator_view(told(reference_scenario(1, clauses=1000, text_characters=10)))
    assert (len(view.terms), len(view.clauses)) == (1000, 100)
    assert all(clause.concessions for clause in view.clauses)
    assert "Of 1,000 clauses, these are the 100 most contested" in html(view)


def test_among_a_hundred_parties_the_reader_and_the_leader_are_always_shown():
    scenario = reference_scenario(1, parties=100, clauses=1)
    for name, book in scenario["playbooks"].items():
        book["positions"]["clause-0"]["firmness"] = 5 if name == "party-77" else 1
    story = told(scenario)
    assert "party-99" in [each.party for each in party_view(story, "party-99").clauses[0].offers]
    assert "party-77" in [each.party for each in operator_view(story).clauses[0].offers]
    assert "party-77" not in [each.party for each in party_view(story, "party-0").clauses[0].offers]


def test_a_strategy_that_creeps_for_hundreds_of_rounds_ends_on_its_true_last_offer():
    def creep(query):
        return {a.clause: (a.offer.low - 1, a.offer.high) for a in query.asks}

    scenario = {
        "parties": ["buyer", "vendor"],
        "clauses": [{"id": "price", "min": 0, "max": 10**15 - 1}],
        "playbooks": {
            "buyer": {"positions": {"price": {"prefer": 0, "firmness": 5}}},
            "vendor": {"positions": {"price": 9000}},
        },
    }
    view = operator_view(told(scenario, {"vendor": creep}))
    assert view.clauses[0].offers[1].widenings[-1].low == 8500
    assert len(html(view)) < 50_000
