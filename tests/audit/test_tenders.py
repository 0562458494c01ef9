import csv
import io
import json
from collections import Counter
from random import Random

import pytest

import comity
from comity.audit import rows, terminal
from comity.embedded import play
from comity_contracts.commands import Cancel
from comity_engine import decide_again
from comity_engine.search import solver
from tests.audit.logs import edited, rechained, replayed
from tests.engine.drafts import answer, time_up
from tests.engine.random_tenders import (
    awarded,
    laptops,
    random_tender_story,
    resolved_after,
    sides,
    with_price,
)

SELLERS = sides(laptops())[2]
CHEAP_BOLT = with_price(SELLERS["bolt"], min=700)
CHEAP_BOLT["positions"]["delivery"] = {"prefer": 35, "min": 7}


def log_of(story):
    return list(story.journal("salt"))


def what_if(story, **changes):
    result = replayed(log_of(story), **changes)
    assert result.ok
    return result.first.what_if


def test_every_tender_verifies_and_a_what_if_that_changes_nothing_repeats_it():
    endings = Counter()
    for seed in range(120):
        story = random_tender_story(Random(seed))
        result = replayed(log_of(story), settings={"join_timeout": 7})

        assert result.problems == [], seed
        assert result.first.outcome == story.outcome, seed
        same = result.first.what_if
        assert (same.outcome, same.changed, same.accepted_from) == (story.outcome, False, {}), seed
        endings[story.outcome.reason, bool(story.machine.tender.earlier_awards)] += 1
    assert endings.keys() >= {(None, True), ("no_bid", True), ("cancelled", False)}


def test_any_tender_can_be_decided_again_with_another_policy_or_a_rivals_playbook():
    winners = Counter()
    for seed in range(120):
        story = random_tender_story(rng := Random(seed))
        [playbooks] = story.deal.candidates.values()
        settings = story.deal.settings.model_copy(update={"policy": "maxmin", "max_drafts": 2})
        changes = {rng.choice(list(playbooks)): rng.choice(list(playbooks.values()))}
        other = decide_again(story, story.deal.model_copy(update={"settings": settings}), changes)

        winners[other.outcome.winner != story.outcome.winner, other.changed] += 1
    assert winners[True, True]
    assert not winners[True, False]


@pytest.mark.parametrize(
    ("forge", "field"),
    [
        (lambda outcome: outcome.update(winner="bolt"), "winner"),
        (lambda outcome: outcome["bids"].update(bolt=20.0), "bids.bolt"),
        (lambda outcome: outcome["bids"].pop("bolt"), "bids.bolt"),
        (lambda outcome: outcome["terms"].update(price="950"), "terms.price"),
    ],
)
def test_a_forged_award_is_damage_even_with_a_whole_chain(forge, field):
    lines = log_of(awarded(laptops()))
    at_the_close = edited(lines, -1, lambda entry: forge(entry["decision"]["outcome"]))
    in_both = edited(at_the_close, -2, lambda entry: forge(entry["command"]["outcome"]))

    for forged, part in (at_the_close, "decision"), (in_both, "command"):
        [finding] = replayed(rechained(forged)).problems
        assert (finding.verdict, finding.problem.field) == ("damaged", f"{part}.outcome.{field}")


def test_a_log_with_a_rival_left_out_or_its_playbook_changed_is_damaged():
    lines = log_of(awarded(laptops()))
    dearer = edited(
        lines, 3, lambda entry: entry["command"]["playbook"]["positions"]["price"].update(min="990")
    )

    for forged in dearer, lines[:3] + lines[4:]:
        assert replayed(rechained(forged)).verdicts == {"damaged": 1}


def test_an_award_that_is_not_proven_verifies_with_a_caveat_but_not_with_another_winner(
    monkeypatch,
):
    scenario = laptops() | {"require": ["price + 10 * delivery >= 1050"]}
    monkeypatch.setattr(solver, "SOLVER_WORK", 0)
    lines = log_of(play(comity.load(scenario)))
    monkeypatch.undo()

    assert (replayed(lines).verdicts, replayed(lines).unproven) == ({"verified": 1}, 1)
    forged = edited(lines, -2, lambda entry: entry["command"]["outcome"].update(winner="cora"))
    assert replayed(rechained(forged)).verdicts == {"damaged": 1}


def test_calling_an_award_unproven_does_not_let_a_forger_leave_out_the_best_bid():
    without_acme = laptops()
    without_acme["candidates"]["seller"]["acme"] = SELLERS["cora"]
    lines = log_of(awarded(laptops()))[:-2] + log_of(awarded(without_acme))[-2:]
    for index, part in (-2, "command"), (-1, "decision"):
        lines = edited(lines, index, lambda e, part=part: e[part]["outcome"].update(proven=False))

    assert replayed(rechained(lines)).verdicts == {"damaged": 1}


def test_another_playbook_for_a_loser_can_change_the_winner():
    result = replayed(log_of(awarded(laptops())), playbooks={"Bolt": CHEAP_BOLT})
    scenario = laptops()
    scenario["candidates"]["seller"]["bolt"] = CHEAP_BOLT

    assert result.first.what_if.outcome == comity.negotiate(scenario, id="n")
    assert result.difference.other_winners == 1
    assert ["winner", "acme", "bolt", "changed"] in map(str.split, terminal.account(result))
    assert json.loads(rows.json_line(result.first))["what_if"]["winner"] == "bolt"
    table = io.StringIO()
    csv.writer(table).writerows(rows.csv_rows(result.first))
    assert "n,verified,winner,,acme,bolt" in table.getvalue()
    assert "n,verified,bid,acme,103.333333,103.333333" in table.getvalue()


@pytest.mark.parametrize(
    ("name", "cause"), [("seller", "has candidates"), ("blot", "the nearest is 'bolt'")]
)
def test_a_what_if_needs_the_name_of_a_candidate(name, cause):
    with pytest.raises(comity.BadInput, match=cause):
        what_if(awarded(laptops()), playbooks={name: CHEAP_BOLT})


def rejected_by_acme():
    story = awarded(laptops(), ["buyer", *SELLERS])
    for party, given in ("seller", "reject"), ("seller", "accept"), ("buyer", "accept"):
        answer(story, party, given)
    assert story.outcome.winner == "bolt"
    return story


def test_answers_stay_with_their_award_when_an_earlier_award_falls_away():
    too_dear = with_price(SELLERS["acme"], prefer=1100, min=1100)
    other = what_if(rejected_by_acme(), playbooks={"acme": too_dear})

    assert (other.outcome.winner, other.changed, other.accepted_from) == ("bolt", False, {})
    assert other.story.machine.draft_number() == 1


def test_a_candidate_is_taken_to_accept_terms_that_it_never_saw():
    other = what_if(rejected_by_acme(), playbooks={"bolt": with_price(SELLERS["bolt"], min=990)})

    assert (other.outcome.winner, other.accepted_from) == ("acme", {"buyer": 1, "acme": 1})


def test_silence_and_then_a_cancellation_come_again():
    story = resolved_after(time_up(awarded(laptops(), SELLERS)), Cancel())
    other = what_if(story, settings={"max_drafts": 1})

    assert (other.outcome.reason, other.outcome.last_award) == ("cancelled", "bolt")


def test_an_unfinished_tender_names_the_candidates_that_it_waits_for():
    result = replayed(log_of(awarded(laptops()))[:3], until=0, allow_open=True)

    assert result.first.state.waiting_for == ["bolt", "cora"]
