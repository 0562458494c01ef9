from random import Random

import click
import pytest

from comity.report import components, operator_view, party_view
from comity.report.terminal import comparison, explanation
from comity_contracts.commands import Cancel, CounterDraft, Extend
from comity_engine import Reader
from tests.engine.drafts import answer, begun, random_story, resolved, scripted, time_up
from tests.report.stories import haggle, renewal


def playbook(party, price):
    return renewal(**{party: {"price": price}})["playbooks"][party]


CHEAPER = playbook("buyer", {"prefer": 84, "max": 95})
DEARER = playbook("vendor", {"prefer": 116, "min": 105})
BOTH_ACCEPT = {"buyer": "accept", "vendor": "accept"}


def text(story, reader=None):
    return " ".join(click.unstyle(" ".join(explanation(Reader(reader).sight(story)))).split())


def after_a_counter(reopen=("price",)):
    return scripted(renewal(), {"buyer": (CHEAPER, list(reopen)), "vendor": "accept"}, BOTH_ACCEPT)


def test_a_later_draft_shows_what_changed_and_a_party_only_its_own_answers():
    story = after_a_counter()
    first, second = operator_view(story).drafts

    assert [each.label for each in first.terms] == ["Price", "Liability", "law"]
    assert [(each.label, each.was) for each in second.terms] == [("Price", first.terms[0].term)]
    assert first.answers == [
        "buyer countered: changed its position on Price, and reopened Price.",
        "vendor accepted.",
    ]
    assert [each.answers for each in party_view(story, "vendor").drafts] == [["You accepted."]] * 2
    assert "buyer countered" not in text(story, "vendor")


def test_only_the_operator_is_told_why_a_draft_was_sent_again():
    story = scripted(
        renewal(max_drafts=5),
        {"buyer": (CHEAPER, None), "vendor": (DEARER, None)},
        {"buyer": (CHEAPER, None), "vendor": "accept"},
        {"buyer": "accept", "vendor": "hold"},
        BOTH_ACCEPT,
    )
    _, discarded, new, held = operator_view(story).drafts

    assert discarded.origin.endswith("the counters gave no deal (limits did not meet).")
    assert "vendor held to draft 2." in new.answers
    assert held.origin.endswith("a hold comes before any counter.")
    assert party_view(story, "buyer").drafts[3].origin == (
        "It is draft 2 again, with the playbooks as they were then."
    )
    assert Reader("buyer").sight(story).drafts[1].discarded_for is None
    assert "after a counter" not in text(story, "buyer")
    assert "After the counters" not in text(story)


def test_a_kept_term_is_not_put_down_to_the_limits_or_the_offers():
    story = after_a_counter()
    view = operator_view(story)

    assert story.outcome.clauses[2].rule == "limits"
    assert [each.rule for each in view.mediation.rulings][1:] == ["kept", "kept"]
    assert not any(each.wish for each in view.clauses[1].positions)
    assert "No counter reopened Liability and law" in text(story)
    assert "kept terms" in view.mediation.frontier.note
    assert "kept terms" in " ".join(comparison(story))
    for party in "buyer", "vendor":
        assert "The offers" not in text(story, party)
        assert "worked out after a counter" in text(story, party)


def test_the_chart_keeps_the_limits_of_the_rounds_and_the_table_has_the_counters():
    price, liability, _ = party_view(after_a_counter(), "buyer").clauses

    assert (price.countered, liability.countered) == (["buyer"], [])
    assert price.offers[0].acceptable == [(0, 110 - 80)]
    assert price.positions[0].limits == "80 to 95"


def test_a_search_for_a_bound_partys_floor_names_the_first_draft_and_no_walk_away():
    softer = haggle(buyer={"max": 104})["playbooks"]["buyer"]
    story = scripted(haggle(), {"buyer": (softer, None)}, {"buyer": "accept"})

    assert "short of the 38.46 that it had in the first draft" in text(story)
    assert "walk-away" not in text(story)


def test_a_party_that_was_bound_by_joining_is_shown_no_draft():
    story = scripted(renewal(), {"buyer": (CHEAPER, None)}, {"buyer": "reject"})

    assert party_view(story, "vendor").drafts == []
    assert text(story, "vendor").count("draft") == 1
    assert "buyer rejected the draft." in text(story, "vendor")
    assert "no draft agreed" in " ".join(comparison(story))


def test_silence_on_a_draft_is_told_from_a_missed_join_and_from_an_early_end():
    silent = time_up(scripted(renewal(max_rounds=0), {"buyer": "accept", "vendor": None}))
    early = scripted(renewal(), {"vendor": None, "buyer": "reject"})

    assert party_view(silent, "buyer").why_no_deal == "vendor did not answer the draft in time."
    assert party_view(silent, "vendor").drafts[0].answers == ["You did not answer in time."]
    assert "vendor had not answered when it ended." in text(early)


def test_counters_that_a_cancellation_overtook_are_no_near_miss():
    story = scripted(renewal(), {"buyer": (CHEAPER, None), "vendor": None})
    story.take(CounterDraft(party="vendor", draft=1, playbook=DEARER))
    story.take(Cancel())

    view = operator_view(resolved(story))
    assert view.why_no_deal == "It was cancelled by its opener or the operator."
    assert view.mediation.near_miss == []


def test_an_unfinished_page_says_which_draft_was_sent_and_how_its_time_was_extended():
    story = begun(renewal(), ["buyer"])
    for id in "ab":
        story.take(Extend(seconds=43_200, id=id))
    own, bound = party_view(story, "buyer"), party_view(story, "vendor")

    assert "stops after draft 1 was sent" in components().ending(own)
    assert own.extensions == ["The time for answering draft 1 was extended by 1 day."]
    assert "stops after the rounds" in components().ending(bound)
    assert bound.extensions == ["The time for answering drafts was extended by 1 day."]


@pytest.mark.parametrize(
    ("agents", "fields", "words"),
    [
        ({}, {}, "accepted draft 1, and did not sign"),
        ({"buyer": "a", "vendor": "b"}, {}, "with an agent's ticket"),
        ({}, {"credential": "token:7f"}, "with the credential token:7f"),
        ({}, {"credential": "link:7f"}, "through the link 7f"),
    ],
)
def test_consent_names_the_credential_of_an_acceptance(agents, fields, words):
    story = answer(begun(renewal(), ["buyer"], agents=agents), "buyer", "accept", **fields)

    buyer, vendor = party_view(story, "vendor").consent
    assert words in buyer
    assert vendor == "You were bound by joining, and were not asked to approve the terms."


def test_any_story_with_drafts_is_told_to_every_reader_with_no_word_of_offers_after_a_counter():
    after_counters = 0
    for story in (random_story(Random(seed)) for seed in range(40)):
        for reader in None, *story.deal.parties:
            view = party_view(story, reader) if reader else operator_view(story)
            told = text(story, reader) + components().negotiation(view)
            assert ("Draft 1" in told) == bool(view.drafts)
            if Reader(reader).sight(story).after_counters:
                after_counters += 1
                assert "The offers" not in told
                assert "lies in every offer" not in told
    assert after_counters


async def test_the_page_lists_the_drafts_as_text_and_fits_a_phone(page, written):
    scenario = renewal()
    scenario["clauses"][0]["label"] = "<b>Price</b>"
    signing = {"buyer": "sign", "vendor": "accept"}
    story = scripted(scenario, {"buyer": (CHEAPER, ["price"]), "vendor": "accept"}, signing)

    await page.set_viewport_size({"width": 360, "height": 800})
    await page.goto(written(story, party="buyer").as_uri())

    assert await page.locator(".draft h3").all_inner_texts() == ["Draft 1", "Draft 2"]
    assert "reopened <b>Price</b>." in await page.locator(".draft").first.inner_text()
    assert "You signed draft 2" in await page.locator(".consent").inner_text()
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360
