from collections import Counter
from random import Random

import pytest

import comity
from tests.engine.by_the_book import Approval
from tests.engine.drafts import answer, begun, random_answer, small_scenario, time_up


def assert_same(outcome, expected):
    assert outcome.model_dump(include=set(expected)) == expected


def played_both_ways(rng):
    """Any party answers at any time, so some answers must be refused."""
    scenario, approvers = small_scenario(rng)
    story, book = begun(scenario, approvers), Approval(scenario, approvers)
    while not book.end:
        party = rng.choice(scenario["parties"])
        given = random_answer(rng, scenario, book.playbooks_of[-1][party])
        if rng.random() < 0.005:
            book.time_up()
            time_up(story)
        elif book.is_refused(party, given):
            with pytest.raises(comity.BadInput):
                answer(story, party, given)
        else:
            book.take(party, given)
            answer(story, party, given)
        assert len(story.machine.drafts) == len(book.sent)
    return story, book


def test_drafts_agree_with_a_word_for_word_reading_of_the_rules():
    seen = Counter()
    for seed in range(250):
        print(f"seed {seed}")
        story, book = played_both_ways(Random(seed))

        assert_same(story.outcome, book.end)
        for draft, expected, is_repeat in zip(
            story.machine.drafts, book.sent, book.is_repeat, strict=True
        ):
            assert_same(draft.outcome, expected)
            assert (draft.repeats is not None) == is_repeat
            seen[draft.repeats and draft.number - draft.repeats] += draft.number > 1
        seen[story.outcome.reason or "agreed"] += 1

    new, discarded, held = None, 1, 2
    assert all(seen[each] for each in (new, discarded, held, "agreed", "rejected", "timeout"))
