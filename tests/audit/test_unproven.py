"""A result that is not proven is checked against what a search promises, and not searched again."""

import json
from dataclasses import replace
from itertools import product

import pytest
from click.testing import CliRunner

import comity
from comity.cli.main import main
from comity.embedded import play
from comity_contracts.journal import RoundsEnded
from comity_engine import Chain
from comity_engine.negotiation.outcome import no_deal, resolved
from comity_engine.rules.fairness import Combination
from tests.audit.logs import edited, replayed, saved
from tests.audit.test_fixtures import log
from tests.engine.by_the_book import Book


def scenario(policy, walk_away=0):
    return {
        "parties": ["a", "b"],
        "clauses": [{"id": id, "min": "0", "max": "4", "step": "1"} for id in "xy"],
        "settings": {"policy": policy},
        "playbooks": {
            "a": {
                "walk_away": walk_away,
                "positions": {"x": {"prefer": "0", "priority": 3}, "y": {"prefer": "0"}},
            },
            "b": {
                "positions": {"x": {"prefer": "4", "min": "1"}, "y": {"prefer": "4", "priority": 3}}
            },
        },
    }


def claiming(story, points):
    """Its journal, with a last entry for other terms that is true in every figure."""
    stake, deal, rounds = story.resolution.by_stake, story.machine.deal, story.outcome.rounds
    if points is None:
        outcome = no_deal(story.id, RoundsEnded(rounds=rounds, reason="failed"), proven=False)
    else:
        found = Combination(stake.contests, stake.playbooks, list(points))
        claim = replace(story.resolution, combination=found, proven=False, reason=None)
        outcome = resolved(story.id, deal, rounds, claim)
    *lines, last = story.journal("salt")
    link = json.loads(last)
    chain = Chain(story.id, link["version"], link["number"], link["previous"], link["at"])
    return [*lines, chain.close(outcome, None)]


@pytest.mark.parametrize(
    ("policy", "walk_away"), [*product(["pareto", "maxmin"], [0, 55]), ("stake", 55)]
)
def test_exactly_those_terms_pass_that_keep_limits_and_floors_and_are_no_worse_than_stake(
    policy, walk_away
):
    story, book = play(comity.load(scenario(policy, walk_away))), Book(scenario(policy, walk_away))
    by_stake, verdicts = story.resolution.by_stake.points, set()
    stake, stake_is_a_deal = book.shares(by_stake), book.overall(by_stake)[0] >= walk_away
    assert stake_is_a_deal == (not walk_away)

    for points in product(range(5), repeat=2):
        each, is_enough = book.shares(points), book.overall(points)[0] >= walk_away
        if policy == "maxmin":
            is_no_worse = (min(each), sum(each)) >= (min(stake), sum(stake))
        else:
            is_no_worse = each[0] >= stake[0] and each[1] >= stake[1]
        passes = points[0] >= 1 and is_enough and (is_no_worse or not stake_is_a_deal)
        assert replayed(claiming(story, points)).ok == passes, points
        verdicts.add(passes)
    assert verdicts == {True, False}
    assert replayed(claiming(story, None)).ok == (not stake_is_a_deal)


def test_where_no_search_was_called_for_nothing_can_be_unproven():
    story = play(comity.load(scenario("stake")))
    [finding] = replayed(claiming(story, story.resolution.combination.points)).problems
    assert finding.problem.field == "decision.outcome.proven"


def test_the_figures_of_unproven_terms_are_worked_out_again():
    story = play(comity.load(scenario("maxmin")))
    lines = claiming(story, story.resolution.combination.points)
    forged = edited(lines, -1, lambda e: e["decision"]["outcome"]["satisfaction"].update(a=99.0))
    assert replayed(forged).problems[0].problem.field == "decision.outcome.satisfaction.a"


@pytest.mark.parametrize("options", [[], ["--json"], ["--csv"]])
def test_replay_says_that_this_is_all_it_checked(tmp_path, options):
    path = saved(tmp_path / "log.jsonl", log("unproven-maxmin").read().splitlines())
    result = CliRunner().invoke(main, ["replay", path, *options])

    assert result.exit_code == 0
    assert "The search was not repeated. Replay checked only" in " ".join(result.stdout.split())
