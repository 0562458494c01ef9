"""What a person reads on their own page is true, whole and in plain words."""

import json
import re

from comity.report import components, operator_view, party_view
from comity_contracts.journal import Decline
from tests.report.stories import cut_short, haggle, order, renewal, told


def words(view):
    return " ".join(re.sub(r"<[^>]+>", "", components().negotiation(view)).split())


def test_a_party_that_declined_is_told_you_and_the_other_its_name():
    story = cut_short(told(renewal()), 0)
    story.step(Decline(party="vendor"), 0)
    story.step(told(renewal()).steps[-1].command, 0)

    assert party_view(story, "vendor").why_no_deal == "You declined."
    assert party_view(story, "buyer").why_no_deal == "vendor declined."


def test_a_no_deal_shows_the_readers_walk_away_and_scores_and_no_others():
    scenario = order()
    scenario["playbooks"]["buyer"]["walk_away"] = 98.5
    scenario["playbooks"]["seller"]["walk_away"] = 97.25
    story = told(scenario)
    own, whole = words(party_view(story, "buyer")), words(operator_view(story))

    assert "no less than an overall satisfaction of 98.5 out of 100" in own
    assert "premium 100 · basic 70 · none 0" in own
    assert "97.25" not in own
    assert "buyer 98.5 · seller 97.25" in whole
    assert "walk_away" not in own + whole


def test_a_firm_party_is_not_called_flexible_for_conceding_to_a_firmer_one():
    page = words(party_view(told(haggle(vendor={"firmness": 5}, buyer={"firmness": 4})), "buyer"))
    assert "the others in line to concede were firmer" in page
    assert "flexible" not in page


def test_a_blocked_clause_and_the_policy_are_named_in_words():
    view = party_view(told(renewal(vendor={"price": {"prefer": 116, "min": 114}})), "buyer")
    assert view.why_no_deal == "No term lies within everybody's limits on Price."
    assert "PolicyEach clause by its stakes" in words(view)


def test_names_that_begin_alike_stay_apart_however_long_they_are():
    for stem in "Consolidated Holdings International Group ", "x" * 300:
        text = json.dumps(haggle())
        for party in "buyer", "vendor":
            text = text.replace(f'"{party}"', f'"{stem}{party}{stem[100:]}"')
        clause = operator_view(told(json.loads(text))).clauses[0]
        for table in components().offers(clause), components().stakes(clause):
            assert len(set(re.findall(r"\n<tr><th>(.*?)<td", table))) == 2


def test_an_amount_is_grouped_and_a_year_is_not():
    def agreed(**clause):
        scenario = haggle() | {"clauses": [{"id": "price", "min": 2025, "max": 2030, **clause}]}
        scenario["playbooks"] = {p: {"positions": {"price": 2027}} for p in scenario["parties"]}
        return operator_view(told(scenario)).terms[0].agreed

    assert (agreed(), agreed(unit="EUR"), agreed(max=9000)) == ("2027", "2,027 EUR", "2,027")


async def test_in_print_a_what_if_is_marked_on_every_page(page, written):
    await page.goto(written(told(renewal()), note="This is not what was agreed.").as_uri())
    mark = page.locator(".running")
    assert not await mark.is_visible()

    await page.emulate_media(media="print")
    assert await mark.inner_text() == "This is not what was agreed."
    # A browser repeats what is fixed on each page that it prints.
    assert await mark.evaluate("mark => getComputedStyle(mark).position") == "fixed"
    assert await mark.is_visible()
