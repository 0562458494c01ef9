from itertools import product
from unittest.mock import patch

from hypothesis import given, settings

import comity
from comity.embedded import play
from comity_engine import Alternatives
from comity_engine.search import frontier as frontiers
from tests.engine.by_the_book import Book, half_up
from tests.rig.deals import reference_scenario
from tests.rig.scenarios import scenarios


def frontier(story, **options):
    return Alternatives(story).frontier(**options)


@given(scenarios(parties=(2, 2), clauses=(1, 4), points=(1, 4), walk_away=True))
def test_the_frontier_is_every_outcome_that_no_other_beats(scenario):
    book, story = Book(scenario), play(comity.load(scenario))
    if story.outcome.blocked:
        assert frontier(story) is None
        return
    every = {tuple(book.overall(each)) for each in product(*[c.feasible for c in book.clauses])}
    unbeaten = [
        a for a in every if not any(b != a and b[0] >= a[0] and b[1] >= a[1] for b in every)
    ]
    expected = {tuple(half_up(100 * x) for x in each) for each in unbeaten}

    whole = frontier(story)
    assert whole.complete
    assert set(whole.points) == expected

    with patch.object(frontiers, "_STEPS", 0):
        corners = frontier(story)
    assert not corners.complete
    assert set(corners.points) <= expected
    assert (corners.points[0], corners.points[-1]) == (whole.points[0], whole.points[-1])


@settings(max_examples=40)
@given(scenarios(parties=(2, 2), clauses=(2, 3), points=(2, 4), requirements=True))
def test_under_requirements_the_frontier_holds_only_outcomes_that_meet_them(scenario):
    book, story = Book(scenario), play(comity.load(scenario))
    every = {tuple(half_up(100 * x) for x in book.overall(each)) for each in book.allowed()}
    if not every:
        assert frontier(story) is None
        return
    points = frontier(story).points
    assert set(points) <= every
    assert (points[-1][0], points[0][1]) == tuple(map(max, zip(*every, strict=True)))


def test_a_long_frontier_is_thinned_between_its_ends():
    story = play(comity.load(reference_scenario(1, clauses=15, text_characters=0)))
    whole, thinned = frontier(story, most=10_000), frontier(story, most=20)

    assert (whole.complete, thinned.complete, len(thinned.points)) == (True, False, 20)
    assert set(thinned.points) < set(whole.points)
    assert (thinned.points[0], thinned.points[-1]) == (whole.points[0], whole.points[-1])


def test_three_parties_have_no_frontier_to_draw():
    assert frontier(play(comity.load(reference_scenario(1, parties=3)))) is None
