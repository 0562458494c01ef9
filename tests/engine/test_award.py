"""`python -m tests.engine.test_award FIRST LAST` compares other seeds than those below."""

import sys
from collections import Counter
from random import Random

import pytest

import comity
from comity_engine.search import optimum
from tests.engine.by_the_book import Award, half_up
from tests.engine.drafts import answer, random_answer, time_up
from tests.engine.random_tenders import random_joining, random_tender, sides

SHAPES = [
    {},
    {},
    {"requirements": True},
    {"kinds": ("number", "date"), "clauses": (1, 2), "points": (3, 14)},
    {"kinds": ("number", "date"), "clauses": (1, 1), "points": (200, 330)},
]


def assert_same(outcome, expected):
    assert outcome.model_dump(include=set(expected)) == expected


def play_drafts(rng, story, award):
    """Until the award is agreed or given up."""
    book, drafts = award.approval, story.machine.drafts
    while not book.end:
        assert len(drafts) == len(book.sent)
        assert_same(drafts[-1].outcome, book.sent[-1] | {"winner": award.winner})
        party = rng.choice(sorted(book.approvers - book.answers.keys()))
        given = random_answer(rng, book.scenario, book.playbooks_of[-1][party])
        given = "reject" if party == award.party and rng.random() < 0.2 else given
        if rng.random() < 0.03:
            book.time_up()
            time_up(story)
        elif book.is_refused(party, given):
            with pytest.raises(comity.BadInput):
                answer(story, party, given)
        else:
            book.take(party, given)
            answer(story, party, given)


def compare(seed, shape):
    """Plays a tender by the engine and by the book. Gives what kinds of thing happened."""
    rng = Random(seed)
    scenario = random_tender(rng, **shape)
    story, still_in, approvers = random_joining(rng, scenario)
    while (award := Award(scenario, still_in, approvers)).winner:
        bids = {name: float(half_up(bid, 6)) for name, bid in award.bids.items()}
        assert story.machine.tender.bids == bids
        others = [bid for name, bid in award.bids.items() if name != award.winner]
        yield from ["tie"] * (award.bids[award.winner] in others)
        yield from ["past the aim"] * (award.bids[award.winner] > 100)
        yield from ["a bid that does not count"] * (award.floor < max(others, default=0))
        play_drafts(rng, story, award)
        yield from ["counter"] * (len(award.approval.sent) > 1)
        if (end := award.approval.end).get("by") != [award.party]:
            end |= {"winner": award.winner} if "terms" in end else {"by": [sides(scenario)[0]]}
            break
        still_in.remove(award.winner)
        yield "given up"
    else:
        end = {"status": "no_deal", "reason": "no_bid"}
    assert_same(story.outcome, end)
    assert story.outcome.proven
    yield end.get("reason", "agreed")


def test_tenders_agree_with_a_word_for_word_reading_of_the_rules():
    seen = Counter()
    for seed in range(200):
        print(f"seed {seed}")
        seen.update(compare(seed, SHAPES[seed % (4 if seed > 20 else 5)]))

    kinds = "tie", "past the aim", "a bid that does not count", "counter", "given up"
    assert all(seen[each] for each in (*kinds, "agreed", "no_bid", "rejected")), seen


def test_bids_on_long_numbers_which_go_straight_to_the_solver_agree_too(monkeypatch):
    monkeypatch.setattr(optimum, "MAX_NUMBER_POINTS", 0)
    assert "agreed" in [each for seed in range(40) for each in compare(seed, SHAPES[3])]


if __name__ == "__main__":
    seen = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        try:
            seen.update(compare(seed, SHAPES[seed % len(SHAPES)]))
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    print(seen)
