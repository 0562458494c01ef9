import json
from random import Random

import click
import pytest
from click.testing import CliRunner

from comity.cli.run import command as run
from comity.report import components, operator_view, party_view
from comity.report.terminal import comparison, explanation, summary
from comity_contracts.commands import Decline
from comity_engine import Reader, reader_names
from tests.engine.drafts import answer, time_up
from tests.engine.random_tenders import (
    EXAMPLE,
    awarded,
    join,
    laptops,
    opened,
    random_tender_story,
    sides,
    with_price,
)

SELLERS = sides(laptops())[2]


def bids(story):
    mediation = operator_view(story).mediation
    rows = [(each.candidate, each.bid and round(each.bid, 2), each.note) for each in mediation.bids]
    return rows, " ".join(mediation.award)


def text(story, name):
    lines = explanation(Reader.named(story.machine, name).sight(story))
    return " ".join(click.unstyle(" ".join(lines)).split())


def test_the_operator_reads_the_bids_in_their_rank_and_what_set_the_floor():
    assert bids(awarded(laptops())) == (
        [
            ("acme", 103.33, "won"),
            ("bolt", 81.09, "set the floor"),
            ("cora", None, "no bid: the limits do not meet on Price"),
        ],
        "acme made the highest bid, and so plays seller. The bid of bolt raised the floor of buyer "
        "to 81.09: the terms could give it no less.",
    )


def test_the_operator_reads_why_a_bid_set_no_floor():
    rows, award = bids(awarded(laptops(), ["bolt"]))

    assert rows[1] == ("bolt", 81.09, "subject to approval, so it sets no floor")
    assert award.endswith("No other bid raised the floor of buyer.")


def test_the_operator_reads_what_became_of_each_candidate():
    scenario = laptops()
    scenario["candidates"]["seller"] |= {
        "dale": SELLERS["bolt"] | {"require": ["price > 1100"]},
        "erin": SELLERS["acme"] | {"walk_away": 100},
        "fern": SELLERS["acme"],
    }
    scenario["playbooks"]["buyer"]["walk_away"] = 40
    story = opened(scenario)
    story.take(Decline(party="seller", candidate="cora"))
    for name in "buyer", "acme", "bolt", "dale", "erin":
        join(story, name, approval=name == "acme")
    rows, award = bids(answer(time_up(story), "seller", "reject"))

    assert {name: note for name, _, note in rows} == {
        "acme": "gave up the award: rejected the draft",
        "bolt": "won",
        "cora": "no bid: declined",
        "dale": "no bid: no terms meet the requirements of both sides",
        "erin": "no bid: no terms reach the walk-aways of both sides",
        "fern": "no bid: did not join in time",
    }
    assert "bolt made the highest bid of those that were still in" in award


def test_while_candidates_join_the_operator_reads_who_has():
    rows, _ = bids(join(opened(laptops()), "acme"))
    assert [note for _, _, note in rows] == ["has joined", "has not joined", "has not joined"]


def test_the_awarding_party_is_told_who_won_and_how_many_bid_but_no_bid():
    story = awarded(laptops())
    view = party_view(story, "buyer")

    assert (view.tender.winner, view.tender.bids, view.mediation) == ("acme", 2, None)
    assert "in a tender with 2 bids, won by acme" in text(story, "buyer")
    assert "103.33" not in repr(view)


def test_each_counts_the_drafts_that_it_was_sent():
    story = awarded(laptops(), ["buyer", *SELLERS])
    for party, given in ("seller", "reject"), ("seller", "accept"), ("buyer", "accept"):
        answer(story, party, given)
    views = {name: party_view(story, name) for name in reader_names(story.machine)}

    numbers = {name: [each.number for each in view.drafts] for name, view in views.items()}
    assert numbers == {"buyer": [1, 2], "acme": [1], "bolt": [1], "cora": []}
    assert "You rejected the draft, and so gave up the award." in text(story, "acme")
    assert "The tender was not awarded to you." in text(story, "cora")
    assert [view.status for view in views.values()] == ["agreed", "no_deal", "agreed", "no_deal"]


def test_a_floor_from_a_bid_is_explained_after_the_awarding_party_counters():
    story = awarded(laptops(), ["buyer"])
    easier = with_price(laptops()["playbooks"]["buyer"], prefer=1000)
    answer(answer(story, "buyer", (easier, None)), "buyer", "accept")

    told = " ".join(click.unstyle(" ".join(explanation(Reader().sight(story)))).split())
    assert "give buyer less than another candidate bid" in told
    assert int(story.outcome.terms["price"]) < 1000


def test_every_reader_has_a_page_and_a_text_however_a_tender_ends():
    for seed in range(40):
        story = random_tender_story(Random(seed))
        readers = [Reader.named(story.machine, name) for name in reader_names(story.machine)]
        for reader in Reader(), *readers:
            name = reader.candidate or reader.party
            view = party_view(story, name) if name else operator_view(story)
            shown = str(components().negotiation(view)) + "".join(explanation(reader.sight(story)))
            rivals = set(story.machine.tender.names) - {name}
            assert "Record of a tender" in shown
            assert not (reader.candidate and any(rival in shown for rival in rivals)), seed
        assert summary(story)
        assert list(comparison(story))


async def test_the_page_shows_a_candidates_name_as_text_and_fits_a_phone(page, written):
    scenario, name = laptops(), "<b>Acme</b> & Sons of the Very Long Name Trading Company"
    scenario["candidates"]["seller"][name] = scenario["candidates"]["seller"].pop("acme")
    await page.set_viewport_size({"width": 375, "height": 700})
    await page.goto(written(awarded(scenario)).as_uri())

    assert await page.locator(".bids tbody th").all_inner_texts() == [name, "bolt", "cora"]
    assert await page.evaluate("document.documentElement.scrollWidth") <= 375


def test_run_gives_the_bids_a_candidates_page_and_a_contract_that_names_the_winner(tmp_path):
    report, contract = tmp_path / "bolt.html", tmp_path / "contract.html"
    options = "--json", "--report", report, "--party", "Bolt", "--contract", contract
    done = CliRunner().invoke(run, list(map(str, (EXAMPLE, *options))))

    assert json.loads(done.stdout)["bids"] == {"acme": 103.333333, "bolt": 81.09319}
    assert "not awarded to you" in report.read_text("utf-8")
    assert "The tender is awarded to acme." in contract.read_text("utf-8")


@pytest.mark.parametrize(("name", "cause"), [("seller", "has candidates"), ("acne", "'acme'")])
def test_run_refuses_a_reader_that_the_tender_does_not_have(tmp_path, name, cause):
    options = EXAMPLE, "--report", tmp_path / "page.html", "--party", name

    assert cause in str(CliRunner().invoke(run, list(map(str, options))).exception)
    assert not list(tmp_path.iterdir())
