"""Campaigns, tenders and links, in a real browser and on real Kafka."""

import csv
import json
import re
from decimal import Decimal

import pytest
from openpyxl import load_workbook
from playwright.async_api import expect

from tests.gateway.console.people import (
    PHONE,
    answer,
    button,
    download,
    field,
    fits_a_phone,
    group,
    join,
    radio,
    sign_in,
)
from tests.rig.callers import Caller, fresh, problem

MARKUP = "<img src=x onerror=alert(1)>"
DEAL = """
title: Supply terms
parties: [buyer, supplier]
clauses:
  - {id: price, label: Price, min: 40, max: 60, unit: EUR, text: "A case costs {price}."}
settings: {join_timeout: 86400}
"""
BUYER = {"positions": {"price": {"prefer": 42, "max": 53}}}
SHEET = f"name,price.now,notes\nAcme,50,always late\nBolt,55,\n{MARKUP},48,\n"


@pytest.fixture
async def phone(other_page):
    await other_page.set_viewport_size(PHONE)
    return other_page


async def upload(page, label, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    await page.get_by_label(label, exact=True).set_input_files(file)


async def start_opening(page, caller, kind):
    await sign_in(page, caller)
    await page.get_by_role("link", name="New", exact=True).click()
    await page.get_by_role("link", name=kind, exact=True).click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(f"Open {kind.lower()}")
    await upload(page, "Deal file", "deal.yaml", DEAL)


async def fill_in(phone, first_choice, minimum):
    await field(phone, "First choice").fill(first_choice)
    await field(phone, "Minimum").fill(minimum)


async def copied_link(page):
    await expect(page.get_by_role("dialog").get_by_label("Link", exact=True)).to_be_visible()
    link = await page.get_by_role("dialog").get_by_label("Link", exact=True).input_value()
    await button(page.get_by_role("dialog"), "Close").click()
    return link


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def holder_of(table, link):
    return Caller(table.gateway, link.partition("#token=")[2])


async def test_a_campaign_goes_from_a_sheet_through_three_suppliers_to_its_results(
    page, phone, table, tmp_path
):
    id = fresh("renewals")
    await start_opening(page, table.operator, "A campaign")
    await field(page, "Your name").fill("Northwind")
    await field(page, "Name of the campaign").fill(id)
    await upload(page, "Playbook file", "buyer.json", json.dumps(BUYER))
    await upload(page, "Sheet", "suppliers.csv", SHEET.replace("55", MARKUP))
    await button(page, "Check and open").click()
    await expect(page.locator("#faults li")).to_contain_text(["suppliers.csv: row 3, column B"])
    assert problem(table.operator.get("/console/campaign", params={"id": id})) == (404, "unknown")

    await upload(page, "Sheet", "suppliers.csv", SHEET)
    await button(page, "Check and open").click()
    await button(page.get_by_role("dialog", name="Open 3 negotiations?"), "Open").click()
    await expect(page.get_by_text("0 of 3 negotiations finished")).to_be_visible()
    acme, bolt, third = rows_of(await download(page, "Download the links", tmp_path))

    await phone.goto(acme["link"])
    await expect(phone.get_by_text("Northwind invites Acme to negotiate")).to_be_visible()
    await expect(phone.get_by_text("The mediator is run by 127.0.0.1")).to_be_visible()
    await expect(phone.get_by_role("link")).to_have_text(["Skip to the page"])
    await expect(phone.get_by_role("button")).to_have_text(["Decline", "Review and join"])
    await fill_in(phone, "52", "44")
    await phone.goto(bolt["link"])  # in the same tab
    await expect(phone.get_by_text("invites Bolt")).to_be_visible()
    await expect(field(phone, "Minimum")).to_have_value("")
    await fill_in(phone, "58", "51")
    await phone.reload()
    await expect(field(phone, "Minimum")).to_have_value("51")
    assert await fits_a_phone(phone)
    await join(phone)
    later = await phone.context.new_page()  # it shares nothing with the first tab but the browser
    await later.goto(bolt["link"])
    await expect(later.locator("#draft-terms")).to_contain_text("You asked for58")
    await expect(button(later, "Ask for changes")).to_be_visible()
    await later.close()
    elsewhere = await page.context.new_page()  # the issuer's browser, or the supplier's other one
    await elsewhere.goto(bolt["link"])
    await expect(elsewhere.get_by_text("Your entries are not shown here")).to_be_visible()
    await expect(button(elsewhere, "Ask for changes")).to_have_count(0)
    assert not re.search(r"\b58\b|satisfaction", await elsewhere.locator("#page").text_content())
    await answer(elsewhere, "Accept")
    assert "A case costs" in (await download(elsewhere, "Download to print", tmp_path)).read_text()
    await elsewhere.close()
    await expect(phone.get_by_text("You have an agreement")).to_be_visible()

    await phone.goto(acme["link"])
    await expect(field(phone, "Minimum")).to_have_value("44")
    await join(phone)
    await answer(phone, "Accept")
    contract = (await download(phone, "Download to print", tmp_path)).read_text()
    shown = await phone.locator("main").text_content()
    assert await fits_a_phone(phone)
    assert "always late" not in shown
    assert "playbook" not in await phone.locator("main").inner_text()

    await phone.goto(third["link"])
    await expect(phone.get_by_text(f"invites {MARKUP}")).to_be_visible()
    await button(phone, "Decline").click()
    await field(phone, "Reason").fill(f"=1+1 {MARKUP}")
    await button(phone.get_by_role("dialog"), "Decline").click()

    rows = page.locator(".results th[scope=row]")
    await expect(page.get_by_text("3 of 3 negotiations finished")).to_be_visible()
    await expect(page.get_by_text(f"declined: “=1+1 {MARKUP}”")).to_be_visible()
    await expect(page.locator(".changes")).to_contain_text("2 lower")
    for order in "ascending", "descending":
        await page.get_by_role("link", name="Price (EUR)").click()
        await expect(page.locator("[aria-sort]")).to_have_attribute("aria-sort", order)
    await expect(rows).to_have_text(["Bolt", "Acme", MARKUP])
    await field(page, "Search").fill("LATE")
    await expect(rows).to_have_text(["Acme"])
    assert await fits_a_phone(page)

    results = rows_of(await download(page, "Results as CSV", tmp_path))
    assert [each["status"] for each in results] == ["agreed", "agreed", "no_deal"]
    assert f"A case costs {results[0]['price']} EUR." in contract
    assert results[2]["decline_reason"].startswith("'=")
    headings, first, *_ = load_workbook(await download(page, "Results as XLSX", tmp_path)).active
    cells = {heading.value: cell.value for heading, cell in zip(headings, first, strict=True)}
    assert cells["price"] == Decimal(results[0]["price"])

    assert id not in table.operator.get("/console/negotiations").text
    for stranger in table.buyer, holder_of(table, acme["link"]):
        for address in "/console/campaign", "/console/campaign/file":
            assert stranger.get(address, params={"id": id, "kind": "links"}).status_code == 404

    await button(page, "Link for Acme").click()
    await button(page.get_by_role("dialog"), "Issue a new link").click()
    await button(page.get_by_role("dialog", name="for Acme?"), "Issue a new link").click()
    await phone.goto(await copied_link(page))
    await expect(phone.get_by_text("You have an agreement")).to_be_visible()
    await expect(phone.locator("#own-playbook")).to_contain_text("First choice 52")
    await phone.goto(acme["link"])
    await expect(phone.get_by_text("Ask Northwind for a new one")).to_be_visible()


async def test_a_tender_tells_each_what_is_theirs_to_know_and_a_revoked_link_says_whom_to_ask(
    page, phone, table, tmp_path
):
    buyer = Caller.new(table.deployment, table.gateway, table.buyer.name, opener=True)
    id = fresh("tender")
    await start_opening(page, buyer, "A tender")
    await upload(page, "Deal file", "deal.yaml", DEAL.replace("min: 40", "min: forty"))
    await expect(page.locator("#deal-faults li")).to_contain_text(["deal.yaml:5: "])
    await upload(page, "Deal file", "deal.yaml", DEAL)
    await expect(radio(group(page, "Who awards"), "An agent")).to_be_checked()
    await field(page, "People").fill("Acme\n\nBolt\nCora\nDune")
    await field(page, "Reference").fill(id)
    await button(page, "Open the tender").click()
    acme, bolt, cora, dune = rows_of(await download(page, "Issue and download 4 links", tmp_path))

    await phone.goto(cora["link"])
    await button(phone, "Decline").click()
    await button(phone.get_by_role("dialog"), "Decline").click()
    await expect(phone.get_by_text("You declined. You are bound to nothing")).to_be_visible()

    await phone.goto(dune["link"])
    await expect(phone.get_by_text("invites Dune")).to_be_visible()
    await fill_in(phone, "45", "40")  # it would win
    await join(phone)
    await button(phone, "Withdraw").click()
    await button(phone.get_by_role("dialog"), "Withdraw").click()
    await expect(phone.get_by_text("You withdrew. You are bound to nothing")).to_be_visible()

    await phone.goto(bolt["link"])
    await expect(phone.get_by_text("your red lines are your bid")).to_be_visible()
    await fill_in(phone, "58", "51")
    seat = page.get_by_role("listitem").filter(has_text="Bolt")
    await button(seat, "Revoke").click()
    await button(page.get_by_role("dialog"), "Revoke the link").click()
    await button(page.get_by_role("dialog"), "Close").click()
    await expect(phone.get_by_text(f"Ask {buyer.name} for a new one")).to_be_visible()
    await button(seat, "Issue a link").click()
    await phone.goto(await copied_link(page))
    await expect(field(phone, "Minimum")).to_have_value("51")
    await join(phone)
    await expect(phone.get_by_text("Your bid is in")).to_be_visible()

    cheaper = {"positions": {"price": {"prefer": 52, "min": 44}}}
    holder_of(table, acme["link"]).join(id, cheaper).raise_for_status()
    buyer.join(id, BUYER).raise_for_status()
    await expect(phone.get_by_text("it was not awarded to you")).to_be_visible()
    assert "Acme" not in await phone.content()
    await expect(page.locator(".facts")).to_contain_text("WinnerAcme")
    await expect(page.locator(".facts")).to_contain_text("Bids2 of 4 candidates")
    await expect(page.locator(".bids")).to_have_count(0)

    await button(page, "Sign out").click()
    await sign_in(page, table.operator, id)
    await expect(page.locator(".bids th[scope=row]")).to_have_text(["Acme", "Bolt", "Cora", "Dune"])
    await page.get_by_role("link", name="Negotiations").click()
    price = buyer.result(id)["terms"]["price"]
    await expect(page.locator(f".rows a[href$={id}]")).to_contain_text(f"Price: {price} EUR")
