"""A person as a party, in a real browser and on real Kafka."""

import json
import re
from decimal import Decimal

from playwright.async_api import expect

import comity
from tests.gateway.console.people import (
    DEAL,
    EXAMPLES,
    answer,
    button,
    field,
    fits_a_phone,
    group,
    join,
    radio,
    review,
    sign_in,
)
from tests.rig.callers import revoke
from tests.rig.parties import until

BUYER = {
    "walk_away": 20,
    "positions": {
        "price": {"prefer": "84.5", "max": "110", "firmness": 4, "priority": "2.5"},
        "cap": {"prefer": "none", "acceptable": ["two", "none"], "firmness": 2},
        "law": {
            "scores": {"Delaware": 60, "England": 100, "Spain": 0},
            "acceptable": ["Delaware", "England"],
            "firmness": 3,
        },
    },
}
VENDOR = {"positions": {"price": {"prefer": 116, "min": 90}, "cap": "one", "law": "Delaware"}}
MARKUP = "</textarea>\"'><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}&amp;/~1#?"


async def test_a_person_and_an_agent_process_agree_and_the_webhook_verifies(
    page, table, served, receiver, tmp_path
):
    deal, playbook = tmp_path / "deal.json", tmp_path / "vendor.json"
    deal.write_text(json.dumps(DEAL))
    playbook.write_text(json.dumps(VENDOR))
    names = "--name", table.vendor.name, "--with", table.buyer.name
    agent = served.start("agent", deal, "--party", "vendor", "--playbook", playbook, *names)
    await sign_in(page, table.buyer)
    await expect(page.get_by_text("Nothing is waiting for you")).to_be_visible()

    id = table.open(DEAL)
    await page.get_by_role("link", name=id).click()
    price, cap, law = (group(page, name) for name in ("Price", "Liability", "law"))
    await expect(cap).to_contain_text("Capped at a year of fees.")
    await field(price, "First choice").fill("84,5")
    await field(price, "Maximum").fill("110")
    await field(price, "Priority").fill("2.5")
    await radio(price, "4").check()
    await radio(cap, "No cap").check()
    await cap.get_by_label("Never One year").check()
    await radio(cap, "2").check()
    await law.get_by_label("Score every option").check()
    for option, score in BUYER["positions"]["law"]["scores"].items():
        await field(law, f"Score for {option}").fill(str(score))
    await law.get_by_label("Never Spain").check()
    await field(page, "Walk-away").fill("20")
    await page.reload()
    await join(page)
    await answer(page, "Accept")

    expected = comity.negotiate(DEAL | {"playbooks": {"buyer": BUYER, "vendor": VENDOR}})
    terms = page.locator(".terms .term")
    await expect(terms).to_have_text(
        [f"{Decimal(expected.terms['price']):.1f} EUR", "Two years", expected.terms["law"]]
    )
    await expect(page.locator(".account b")).to_have_text([f"{expected.satisfaction['buyer']:.2f}"])
    sent, meant = table.buyer.read(id)["playbook"], comity.Playbook(**BUYER).as_data()
    meant["positions"]["price"]["prefer"] = "84,5"
    assert sent == meant
    await until(lambda: id in receiver.negotiations, "the webhook")
    [delivered] = {request.raw for request in receiver.accepted if request.negotiation == id}
    assert json.loads(delivered)["data"]["terms"] == expected.terms
    assert agent.stop() == 0


async def test_each_fault_is_shown_at_its_field_and_nothing_typed_is_lost(page, table):
    id = table.open(DEAL)
    await sign_in(page, table.buyer, id)
    price, cap, law = (group(page, name) for name in ("Price", "Liability", "law"))
    await price.get_by_role("slider").click(position={"x": 4, "y": 8})
    await expect(field(price, "First choice")).to_have_value("80")
    await field(price, "First choice").fill("84.3")
    await radio(cap, "No cap").check()
    await cap.get_by_label("Never No cap").check()
    table.vendor.join(id, VENDOR).raise_for_status()
    await review(page)

    await expect(field(price, "First choice")).to_be_focused()
    await expect(field(price, "First choice")).to_have_accessible_description(
        re.compile(r"84\.3 is not one of the clause's steps; .* 84 and 84\.5")
    )
    await expect(cap).to_contain_text("Your first choice is marked Never")
    await expect(law).to_contain_text("The first choice is missing")

    await field(price, "First choice").fill("84")
    await expect(price).not_to_contain_text("grid")
    await cap.get_by_label("Never No cap").uncheck()
    await law.get_by_label("Score every option").check()
    await field(law, "Score for England").fill("101")
    await field(page, "Walk-away").fill("half")
    await review(page)
    await expect(field(law, "Score for England")).to_have_attribute("aria-invalid", "true")
    await expect(field(page, "Walk-away")).to_have_accessible_description(re.compile("'half'"))

    await law.get_by_label("Score every option").uncheck()
    await radio(law, "Spain").check()
    await field(page, "Walk-away").fill("")
    await page.keyboard.press("Enter")
    for position in price, cap, law:
        await field(position, "Priority").fill("0")
    await review(page)
    await expect(page.locator("form > .fault")).to_contain_text("priority must be above 0")
    assert table.buyer.read(id)["owes"] == "join"

    await field(price, "Priority").fill("1")
    await join(page)
    await answer(page, "Accept")
    await expect(page.locator("h1 .status")).to_have_text("Agreed")
    assert await page.evaluate("Object.keys(sessionStorage)") == ["token"]


async def test_declining_and_withdrawing_each_ask_first(page, table):
    declined, withdrawn = "..", table.open(DEAL)
    table.operator.put("/v1/negotiations/%2E%2E", json=table.opening(DEAL)).raise_for_status()
    table.buyer.join(withdrawn, BUYER).raise_for_status()
    await sign_in(page, table.buyer)
    dialog = page.get_by_role("dialog")

    for id, move, told in [
        (declined, "Decline", 'You declined. The reason given was "Not this year".'),
        (withdrawn, "Withdraw", "You withdrew."),
    ]:
        await page.get_by_role("link", name="Take part").click()
        await page.get_by_role("link", name=id).click()
        if move == "Withdraw":  # it joined over the API, with no approval
            await expect(page.get_by_text("so the result binds you")).to_be_visible()
        await button(page, move).press("Enter")
        await expect(button(dialog, "Go back")).to_be_focused()
        await page.keyboard.press("Enter")
        await expect(dialog).to_be_hidden()
        assert id in table.buyer.get("/v1/negotiations?status=open").text

        await button(page, move).click()
        if move == "Decline":
            await field(dialog, "Reason").fill("Not this year")
        await button(dialog, move).click()
        await expect(page.get_by_text(told)).to_be_visible()


async def test_a_token_lasts_through_a_reload_until_it_is_revoked_or_signed_out(page, table):
    await page.goto(table.gateway.url)
    token = page.get_by_label("Token")
    for typed, cause in ("comity_00", "unknown or revoked"), ("my “token”", "not a token"):
        await token.fill(typed)
        await token.press("Enter")
        await expect(token).to_have_accessible_description(re.compile(cause))

    await sign_in(page, table.buyer)
    await page.reload()
    await expect(page.locator("#caller")).to_contain_text(table.buyer.name)
    revoke(table.deployment, table.buyer.token)
    await expect(token).to_have_accessible_description("Your token is no longer valid.")

    await sign_in(page, table.vendor)
    await page.get_by_role("link", name="Playground").click()
    await radio(page.get_by_role("region", name="Vendor"), "No cap").check()
    await expect(page.locator(".reason .rule")).to_have_text("unanimous")
    await button(page, "Sign out").click()
    await button(page.get_by_role("dialog"), "Sign out").click()
    await expect(token).to_be_visible()
    assert await page.evaluate("sessionStorage.length") == 0


async def test_markup_and_long_words_in_any_field_stay_text_and_fit_a_phone(page, table):
    odd = MARKUP + "W" * 60
    words = dict.fromkeys(("label", "text", "description"), odd)
    party, clause, option = (f"{kind}\r{odd}" for kind in ("party", "clause", "option"))
    deal = {
        "title": odd,
        "description": odd,
        "parties": [party, "vendor"],
        "clauses": [
            {"id": clause, "options": [{"id": option, "bias": {party: 1}, **words}, "b"], **words},
            {"id": "__proto__", "min": 0, "max": 10**15, "unit": odd},
        ],
    }
    agents = {party: table.buyer.name, "vendor": table.vendor.name}
    id = table.open(deal, id=odd, agents=agents, metadata={odd: odd})
    table.vendor.join(id, {"positions": {clause: option, "__proto__": 5}}).raise_for_status()

    async def stays_text():
        await expect(page.locator("main")).to_contain_text(MARKUP)
        assert await page.locator("main :is(img, script, [onerror], [style])").count() == 0
        assert await fits_a_phone(page)

    await sign_in(page, table.buyer)
    await stays_text()
    await page.locator(".rows a").click()
    await field(page, "First choice").fill(MARKUP)
    await review(page)
    await expect(page.locator("[data-clause*=proto]")).to_contain_text("<script>alert(1)</script>")
    await expect(page.locator(".options")).to_contain_text("is missing")
    await stays_text()
    assert await page.title() == f"{odd} · comity"

    await page.locator(".prefer").first.check()
    await field(page, "First choice").fill(str(10**15 - 1))
    await join(page)
    await expect(page.locator("h1 .status")).to_have_text("Draft to answer")
    await button(page, "Ask for changes").click()
    await stays_text()
    await answer(page, "Accept")
    await expect(page.locator("h1 .status")).to_have_text("Agreed")
    await stays_text()
    assert table.buyer.read(id)["result"]["terms"][clause] == option


async def test_a_person_states_dates_ranges_and_requirements_and_sees_which_were_binding(
    page, table
):
    order = comity.load(EXAMPLES / "software-order.yaml")
    id, sent = table.open(order.deal.as_data()), []
    table.vendor.join(id, order.playbooks["vendor"].as_data()).raise_for_status()
    page.on("request", lambda request: request.post_data and sent.append(request.url))
    await sign_in(page, table.buyer, id)
    await expect(page.get_by_text("Each seat costs [Price] a month.")).to_be_visible()
    await expect(page.get_by_text("you are open to the whole range").first).to_be_visible()

    for label, value in ("Price", "44"), ("Seats", "250"), ("Term", "24"):
        await field(group(page, label), "First choice").fill(value)
    start = group(page, "Start date")
    await start.get_by_label("A range suits me equally").check()
    for name, day in ("First choice", "04-01"), ("Up to", "04-15"), ("Latest", "06-30"):
        await field(start, name).fill(f"2027-{day}")
    await radio(page, "By phone").check()
    await button(page, "Add a requirement").click()
    await page.keyboard.insert_text("price * seats * months <= 200,000")
    await button(page, "Add an if/then").click()
    await field(page, "If").fill("months > 30")
    await field(page, "Then").fill("price <= 47")
    await page.reload()
    await expect(field(start, "Up to")).to_have_value("2027-04-15")
    assert sent == []

    await review(page)
    budget = field(page, "Requirement")
    await expect(budget).to_be_focused()
    await expect(budget).to_have_accessible_description(re.compile("^Column 30: ','"))
    assert await fits_a_phone(page)
    await budget.fill("price * seats * months <= 200000")
    await join(page)
    await answer(page, "Accept")

    await expect(page.locator("h1 .status")).to_have_text("Agreed")
    playbook = table.buyer.read(id)["playbook"]
    assert playbook["require"] == [
        "price * seats * months <= 200000",
        {"if": "months > 30", "then": "price <= 47"},
    ]
    assert playbook["positions"]["start"]["prefer"] == ["2027-04-01", "2027-04-15"]
    await expect(page.get_by_role("row", name="months <= 200000")).to_contain_text("Seats")
    await expect(page.get_by_role("heading", name="How the terms were set")).to_be_visible()
    await expect(page.locator("main")).not_to_contain_text("150000")
    assert await fits_a_phone(page)
