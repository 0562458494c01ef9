"""Deadlines, failures, unfinished logs and published agreements."""

import json
import time

import pytest

import comity
from comity_contracts.journal import Deadline, Entry, Fail, Resolve
from comity_contracts.outcome import Outcome
from comity_engine import Chain, StateMachine, Story
from tests.audit.logs import (
    SCENARIO,
    agreements,
    edited,
    generous,
    journal,
    published,
    rechained,
    replayed,
)

LINES = journal()


def opened():
    scenario = comity.load(SCENARIO)
    return Story(scenario, StateMachine("hire-1", scenario.in_points().deal, 1_000))


def with_failed_end(failure="error"):
    before = json.loads(LINES[-1])
    chain = Chain("hire-1", 2, before["number"], before["previous"], before["at"])
    rounds = before["decision"]["outcome"]["rounds"]
    outcome = Outcome(negotiation="hire-1", status="no_deal", reason="failed", rounds=rounds)
    return LINES, [*LINES[:-1], chain.close(outcome, failure)]


def test_every_line_is_an_entry_as_the_contract_has_it():
    numbers = [Entry.model_validate_json(line).number for line in LINES]
    assert numbers == list(range(len(LINES)))


@pytest.mark.parametrize(("at", "ok"), [(300_999, False), (301_000, True)])
def test_a_deadline_counts_only_once_it_is_due(at, ok):
    story = opened()
    story.step(Deadline(round=0), at)
    story.take(Resolve())
    assert replayed(story.journal("salt")).ok is ok


def test_a_round_is_timed_from_the_entry_that_began_it():
    def slow(query):
        time.sleep(0.03)
        return generous(query)

    lines = journal(strategies={"yard": slow}, settings={"round_timeout": "0.02"})
    assert replayed(lines).ok
    index = next(n for n, line in enumerate(lines) if b'"deadline"' in line)
    early = json.loads(lines[index - 1])["at"]
    forged = rechained(edited(lines, index, lambda entry: entry.update(at=early)))
    assert "not due" in replayed(forged).problems[0].problem.cause


def test_the_coordinators_failure_verifies():
    story = opened()
    story.step(Fail(cause="too_large"), 2_000)
    story.take(Resolve())
    assert replayed(story.journal("salt")).endings == {"failed": 1}


def test_a_last_line_that_was_swapped_for_a_failure_does_not_pass():
    honest, swapped = with_failed_end()
    assert honest[:-1] == swapped[:-1]
    assert replayed(swapped, allow_open=True).verdicts == {"unconfirmed": 1}
    assert not replayed(swapped, allow_open=True).ok
    assert replayed(swapped, agreements=agreements(published(honest))).verdicts == {"damaged": 1}


def test_the_published_agreement_proves_a_resolvers_failure():
    _, failed = with_failed_end("too_large")
    assert replayed(failed, agreements=agreements(published(failed))).endings == {"failed": 1}


@pytest.mark.parametrize("failure", ["", "tired"])
def test_a_failure_is_one_of_the_resolvers_own_words(failure):
    reworded = edited(with_failed_end()[1], -1, lambda e: e["command"].update(failure=failure))
    assert replayed(reworded).verdicts == {"damaged": 1}


@pytest.mark.parametrize("length", range(1, len(LINES)))
def test_a_log_that_stops_early_is_unfinished_and_passes_only_if_that_is_allowed(length):
    assert not replayed(LINES[:length]).ok
    allowed = replayed(LINES[:length], allow_open=True)
    assert allowed.ok
    assert allowed.verdicts == {"unfinished": 1}


def test_an_empty_log_proves_nothing():
    assert not replayed([], allow_open=True).ok


def test_agreements_confirm_the_log_even_if_they_are_listed_twice():
    again = journal(salt="a week later")
    listed = agreements(published(again), published(LINES), published(again))
    assert replayed(LINES + again, agreements=listed).verdicts == {"verified": 2}


def test_agreements_expose_a_forgery_that_keeps_to_the_rules():
    forged = journal(strategies={"crew": generous})
    assert replayed(forged).ok
    (finding,) = replayed(forged, agreements=agreements(published(LINES))).problems
    assert (finding.verdict, finding.problem.line) == ("damaged", len(forged))
    assert json.loads(published(LINES))["journal_hash"] in finding.problem.should_say


def test_agreements_expose_a_negotiation_that_is_missing_altogether():
    listed = agreements(published(LINES), published(journal("hire-2")))
    result = replayed(LINES, agreements=listed, allow_open=True)
    assert not result.ok
    (finding,) = result.problems
    assert (finding.verdict, finding.negotiation, finding.problem.line) == ("missing", "hire-2", 2)


def test_a_negotiation_that_was_never_published_is_not_verified():
    result = replayed(LINES + journal("hire-2"), agreements=agreements(published(LINES)))
    assert result.verdicts == {"verified": 1, "unconfirmed": 1}


def test_a_published_negotiation_cannot_pass_as_still_open():
    result = replayed(LINES[:-1], agreements=agreements(published(LINES)), allow_open=True)
    assert result.verdicts == {"damaged": 1}


def test_published_terms_must_be_those_of_the_log():
    listed = agreements(published(LINES, terms={"fee": "1"}))
    assert replayed(LINES, agreements=listed).problems[0].problem.field == "terms.fee"


@pytest.mark.parametrize("line", [b"agreed on everything", LINES[0], b'{"negotiation":"x"}'])
def test_a_line_that_is_no_agreement_is_refused_with_its_place(line):
    with pytest.raises(comity.BadInput, match=r"^<stream>:2: "):
        replayed(LINES, agreements=agreements(published(LINES), line))
