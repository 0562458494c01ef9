"""The playbook's form in a real browser. The playground has it, and needs no broker."""

import json
import re
from dataclasses import replace
from random import Random

from playwright.async_api import expect

import comity
from comity.gateway.console import trials
from comity_engine import point_deal, point_playbook
from tests.gateway.console.people import button, field, fits_a_phone, group, radio
from tests.rig.scenarios import random_scenario

AWKWARD = {
    "parties": ["buyer", "vendor"],
    "clauses": [
        {"id": "unit-price", "min": 1000, "max": 9000, "step": 0.25},
        {"id": "and", "options": ["it's", "b", "c"]},
        {"id": "start", "min": "2027-03-01", "max": "2027-03-29", "step": 7},
    ],
    "playbooks": {
        "buyer": {
            "require": [" `unit-price`\n<= 8000", {"if": "`and` == 'b'", "then": "1 < 2"}],
            "positions": {
                "unit-price": {"prefer": [2000, 2000], "max": 9000},
                "and": {"prefer": "c", "scores": {"it's": "12.3456789", "b": 100, "c": 100}},
                "start": {"prefer": "2027-03-08", "min": "2020-01-01"},
            },
        },
        "vendor": {"positions": {"unit-price": 8000, "and": "b", "start": "2027-03-29"}},
    },
}


async def software_order(page, playground, *clauses):
    """The buyer's playbook, with some clauses unfolded."""
    await page.goto(f"{playground}#/playground?example=software-order")
    buyer = page.get_by_role("region", name="buyer")
    for label in clauses:
        await buyer.locator("summary", has_text=label).click()
    return buyer


def says(within, text):
    return expect(within).to_contain_text(text, use_inner_text=True)


def meaning(book):
    """Two playbooks that are equal in this are the same to the rules."""
    positions = [replace(each, acceptable=list(each.acceptable)) for each in book.positions]
    return positions, book.floor, book.has_ranges, [each.text for each in book.requirements]


async def test_a_playbook_comes_out_of_the_form_as_it_went_in(page, playground, monkeypatch):
    random = [random_scenario(Random(n), walk_away=True, requirements=True) for n in range(8)]
    examples = [trials.example(name) for name in ("software-order", "budget-split", "red-lines")]
    await page.goto(playground)
    await expect(page.locator("form")).to_be_visible()
    read_back = """async (html) => {
        const { draw } = await import("./console/assets/drawing.js");
        const { partyOf, readPlaybook } = await import("./console/assets/playbooks.js");
        draw(document.querySelector("main"), html);
        const books = [...document.querySelectorAll("[data-party]")];
        return JSON.stringify(books.map((book) => [partyOf(book), readPlaybook(book)]));
    }"""

    for scenario in *examples, *map(comity.load, [AWKWARD, *random]):
        monkeypatch.setattr(trials, "example", lambda _, scenario=scenario: scenario)
        html = trials.draw_playground.__wrapped__("red-lines")
        books, deal = dict(json.loads(await page.evaluate(read_back, html))), point_deal(scenario)
        for party, written in scenario.playbooks.items():
            read = point_playbook(deal, comity.Playbook(**books[party]))
            assert meaning(read) == meaning(point_playbook(deal, written))
        for example in await page.locator(".example").all_text_contents():
            point_playbook(deal, written.model_copy(update={"require": [example]}))


async def test_the_form_says_what_the_entries_mean_as_they_change(page, playground):
    buyer = await software_order(page, playground, "Support")
    price, support = group(buyer, "Price"), group(buyer, "Support")
    whole_range = price.get_by_text(
        "you are open to the whole range: anything from 40.00 to 60.00 EUR"
    )

    await says(price, "Anything at or below your first choice suits you fully.")
    await expect(whole_range).to_be_hidden()
    await field(price, "Maximum").fill("")
    await expect(whole_range).to_be_visible()
    await field(price, "Minimum").fill("41")
    await says(price, "Anything at or above your first choice suits you fully.")
    await price.get_by_label("A range suits me equally").check()
    await says(price, "Anything in your preferred range suits you fully.")
    await says(price, "you are open to as much as 60.00 EUR")

    await expect(radio(support, "By phone")).to_be_hidden()
    await field(support, "Score for By phone").fill("100")
    await says(support, "Several share the best score")
    await expect(radio(support, "By phone")).to_be_visible()


async def test_the_form_shows_the_mean_firmness_and_what_it_is_charged(page, playground):
    buyer = await software_order(page, playground, "Seats")
    price, seats, budget = (group(buyer, name) for name in ("Price", "Seats", "Firmness budget"))
    cost = field(page, "Rigidity cost")

    await says(budget, "Your mean is 3. That costs nothing.")
    await radio(price, "5").check()
    await says(budget, "Your mean is 3.4. That is charged 6 points.")
    await field(seats, "Priority").fill("0")
    await expect(radio(seats, "1")).to_be_disabled()
    await cost.fill("20")
    await says(price, "Your mean is 3.5 · charged 10")
    await cost.fill("0")
    await says(budget, "This deal charges nothing for a higher one.")
    await cost.fill("-1")
    await expect(cost).to_have_accessible_description("'-1' must be at least 0.")
    await expect(page.get_by_role("status")).to_contain_text("mend the rigidity cost")
    await radio(page, "maxmin").check()
    await says(budget, "firmness changes your offers but not the terms")


async def test_a_fault_in_a_range_or_a_date_is_shown_at_the_right_end(page, playground):
    buyer = await software_order(page, playground, "Seats", "Start date")
    seats, start = group(buyer, "Seats"), group(buyer, "Start date")
    await field(group(buyer, "Price"), "First choice").fill("")  # so that no step needs a search

    async def refuses(input, value, cause):
        before = await input.input_value()
        await input.fill(value)
        await expect(input).to_have_attribute("aria-invalid", "true")
        await says(seats.or_(start).locator(".fault:not(:empty)").first, cause)
        await input.fill(before)
        await expect(input).not_to_have_attribute("aria-invalid", "true")

    await refuses(field(seats, "Up to"), "325", "'325' is outside your own red lines.")
    await refuses(field(seats, "Up to"), "", "A range needs both ends.")
    await refuses(field(seats, "First choice"), "221", "the nearest values are 220 and 225")
    await refuses(field(seats, "Minimum"), "400", "This is above your maximum.")
    await refuses(field(seats, "Maximum"), "1.000", "'1.000' is ambiguous")
    await refuses(field(start, "First choice"), "2027-05-01", "must have the earlier end first")
    await refuses(field(start, "Up to"), "2027-10-01", "2027-03-01 to 2027-09-01")

    await field(start, "Latest").press("Backspace")
    await expect(field(start, "Latest")).to_have_accessible_description(re.compile("not finished"))
    assert await fits_a_phone(page)


async def test_requirements_are_added_mended_and_removed_with_each_fault_at_its_column(
    page, playground
):
    buyer = await software_order(page, playground)
    rows, result = buyer.locator(".requirement"), page.locator(".result")
    await expect(page.get_by_role("region", name="Public requirements")).to_contain_text(
        "support != 'premium' or seats >= 200"
    )

    await button(buyer, "Add a requirement").click()
    await button(buyer, "Add an if/then").click()
    await page.keyboard.insert_text("seats > 100")
    then = field(rows.last, "Then")
    await expect(then).to_have_accessible_description(re.compile("Fill in both parts"))
    await then.fill("  2 * prise <= 80")
    await expect(then).to_have_accessible_description(
        re.compile("^Column 7: 'prise' is not a known clause; the nearest is 'price'")
    )
    await expect(rows.last.locator("mark")).to_have_text("prise")
    assert await fits_a_phone(page)

    await then.fill("2 * price <= 80")
    await expect(result.get_by_role("heading", name="No deal", exact=True)).to_be_visible()
    await button(rows.last, "Remove").click()
    await expect(page.get_by_role("status")).to_contain_text("Agreed")
