"""The live list and a negotiation's page, in a real browser and on real Kafka."""

import re
from typing import get_args

import pytest
from playwright.async_api import expect

from comity.gateway.console.moves import Move
from comity.local.broker import free_port
from tests.gateway.console.people import button, field, fits_a_phone, sign_in
from tests.rig.callers import Caller, fresh, path, problem, revoke, with_url
from tests.rig.parties import DEAL, PLAYBOOKS
from tests.rig.processes import wait_until

UNHURRIED = DEAL | {"settings": {"round_timeout": 300}}


async def test_the_list_and_the_page_follow_the_rounds_without_a_reload(page, table):
    await sign_in(page, table.operator)
    id = table.open(UNHURRIED)
    row = page.get_by_role("link", name=id)
    await expect(row).to_contain_text("Joining")
    await row.focus()
    table.buyer.join(id, PLAYBOOKS["buyer"]).raise_for_status()
    table.vendor.join(id, PLAYBOOKS["vendor"], strategy="manual").raise_for_status()
    await expect(row).to_contain_text("Round 1")
    assert await fits_a_phone(page)

    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Waiting for vendor to answer round 1")).to_be_visible()
    await expect(button(page, "Withdraw")).to_have_count(0)
    await page.get_by_text("Round by round").click()
    table.vendor.propose(id, 1, price=[108, 116]).raise_for_status()
    await expect(page.get_by_role("img", name="last offer 108 to 116")).to_be_visible()
    await expect(page.locator("details")).not_to_have_attribute("open", "")

    table.vendor.propose(id, 2, price=[84, 116]).raise_for_status()
    await expect(page.locator(".terms .term")).to_have_text("84")
    await expect(page.get_by_text("Confidential: the operator’s view")).to_be_visible()

    await page.get_by_role("link", name="Negotiations").click()
    await expect(row).to_contain_text("Agreed")
    await page.get_by_role("link", name=re.compile(r"^Open \d+$")).click()
    await expect(page.locator(".tabs [aria-current]")).to_contain_text("Open")
    await expect(row).to_have_count(0)

    await page.goto(f"{table.gateway.url}/#/negotiation?id=nothing")
    await expect(page.get_by_text("You have no negotiation 'nothing'")).to_be_visible()


async def test_a_page_says_that_its_gateway_is_gone_and_catches_up_when_it_is_back(page, table):
    arguments = "gateway", "--port", free_port()
    first = with_url(table.deployment.start(*arguments))
    id = table.open(UNHURRIED)
    await sign_in(page, table.operator.at(first), id)
    await expect(page.get_by_text("Waiting for buyer and vendor to join")).to_be_visible()

    first.kill()
    await expect(page.get_by_role("alert")).to_contain_text("Trying again")
    table.vendor.post(path(id, "/decline")).raise_for_status()
    second = table.deployment.start(*arguments)

    await expect(page.get_by_text("vendor declined.")).to_be_visible()
    await expect(page.locator("#notice")).to_be_empty()
    second.kill()


def pages_of(caller, id):
    for name in "playground", "negotiations", "take-part", "negotiation":
        yield name, caller.get(f"/console/{name}", params={"id": id})
    yield "negotiations", caller.get("/console/negotiations", params={"search": id[:-1]})
    yield (
        "negotiation/file",
        caller.get("/console/negotiation/file", params={"id": id, "kind": "json"}),
    )
    moves = "review", *get_args(Move)
    for name in "playground", *(f"negotiation/{move}" for move in moves):
        body = {"playbook": PLAYBOOKS["buyer"]}
        yield name, caller.post(f"/console/{name}", params={"id": id}, json=body)


def test_only_the_empty_shell_needs_no_token_and_a_stranger_sees_nothing(table):
    id, nobody = table.open(), Caller(table.gateway)
    revoked = Caller.new(table.deployment, table.gateway, table.buyer.name)
    revoke(table.deployment, revoked.token)
    wait_until(lambda: not revoked.get("/v1/me").is_success, "the revocation")
    stranger = Caller.new(table.deployment, table.gateway, fresh("stranger"))

    assert nobody.get("/").is_success
    assert nobody.get("/console/assets/main.js").is_success
    for _, response in [*pages_of(nobody, id), *pages_of(revoked, id)]:
        assert problem(response) == (401, "unauthorized")
    for name, response in pages_of(stranger, id):
        if name.partition("/")[0] == "negotiation":
            assert problem(response) == (404, "unknown")
        else:
            assert id not in response.text
    held = re.search('data-held="(.*?)&', table.buyer.get("/console/negotiations").text)[1]
    assert id in table.buyer.get(f"/console/negotiations?{held}").text
    assert id not in stranger.get(f"/console/negotiations?{held}").text
    assert table.operator.read(id)["waiting_for"] == ["buyer", "vendor"]


@pytest.mark.parametrize("strategy", ["manual", "built_in"], ids=["open", "closed"])
def test_a_partys_page_holds_its_own_sealed_position_and_no_others(table, strategy):
    deal = UNHURRIED | {"clauses": [{"id": "price", "min": 0, "max": 1_000_000}]}
    playbooks = {
        "buyer": {"positions": {"price": {"prefer": 400_000, "max": 987_651, "priority": 3.1415}}},
        "vendor": {"positions": {"price": {"prefer": 600_000, "min": 123_457, "priority": 2.7182}}},
    }
    buyers, vendors = {"987651", "3.1415"}, {"123457", "2.7182"}
    id = table.joined(deal, playbooks, strategy)
    if strategy == "built_in":
        table.operator.result(id)

    def seen_by(caller):
        text = caller.get("/console/negotiation", params={"id": id}).raise_for_status().text
        return {secret for secret in buyers | vendors if secret in text.replace(",", "")}

    assert seen_by(table.buyer) == buyers
    assert seen_by(table.vendor) == vendors
    assert seen_by(table.operator) == buyers | vendors


async def test_a_long_list_is_counted_paged_searched_and_stays_where_it_is(page, table):
    ids = [table.open() for _ in range(50)]
    ids.append(table.open(DEAL | {"title": "Straße lease"}, metadata={"desk": "Zürich"}))
    wait_until(
        lambda: len(table.buyer.get("/v1/negotiations?limit=200").json()["negotiations"]) == 51,
        "every opening",
    )

    for name in "negotiations", "take-part":
        first = table.buyer.get(f"/console/{name}").text
        older = first.rpartition('href="#/')[2].partition('"')[0]
        second = table.buyer.get(f"/console/{older}").text
        # Each partition keeps its own time, so neighbours may swap places.
        [oldest] = [id for id in ids if id not in first]
        assert [id for id in ids if id in second] == [oldest]
        assert oldest in ids[:10]
        for search, found in ("zÜrich STRASSE", ids[-1:]), (ids[0], ids[:1]), ("%", []):
            text = table.buyer.get(f"/console/{name}", params={"search": search}).text
            assert [id for id in ids if id in text] == found

    def top_of_row():
        """In one step, as the row may be drawn again at any moment."""
        found = """id => document.querySelector(`[href$="${id}"]`).getBoundingClientRect().y"""
        return page.evaluate(found, ids[20])

    await sign_in(page, table.buyer)
    await page.get_by_role("link", name="Negotiations").click()
    tabs, row = page.locator(".tabs a"), page.get_by_role("link", name=ids[20])
    await expect(tabs).to_have_text(["All 51", "Open 51", "Agreed 0", "No deal 0"])
    await row.hover()
    place = await top_of_row()
    newest = table.open()
    table.vendor.post(path(ids[20], "/decline")).raise_for_status()
    await expect(row).to_contain_text("No deal")
    await expect(tabs).to_have_text(["All 52", "Open 51", "Agreed 0", "No deal 1"])
    assert await top_of_row() == place

    await row.click()
    await expect(page.get_by_text("vendor declined.")).to_be_visible()
    await page.go_back()
    await expect(row).to_be_focused()
    assert await top_of_row() == place

    async with page.context.expect_page() as opened:
        await row.click(modifiers=["Control"])
    tab = await opened.value
    await expect(tab.get_by_text("vendor declined.")).to_be_visible()

    await page.get_by_role("link", name="Show 1 more").click()
    await expect(page.locator(".rows a").first).to_contain_text(newest)
    await field(page, "Search").fill("lease")
    await page.keyboard.press("Enter")
    await expect(tabs).to_have_text(["All 1", "Open 1", "Agreed 0", "No deal 0"])
    await button(page, "Sign out").click()
    await expect(tab.get_by_text("You signed out in another tab.")).to_be_visible()
