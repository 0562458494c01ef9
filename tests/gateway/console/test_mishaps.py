"""What a person is told when requests fail, in a real browser and on real Kafka."""

from playwright.async_api import expect

from tests.gateway.console.people import answer, button, field, join, review, sign_in
from tests.rig.callers import Caller, revoke

DEAL = {
    "parties": ["buyer", "vendor"],
    "clauses": [{"id": "price", "label": "Price", "min": 10, "max": 100, "unit": "EUR"}],
    "settings": {"rigidity_cost": 0},
}
BUYER = {"positions": {"price": {"prefer": 40, "max": 60}}}


async def test_entries_and_a_failed_withdrawal_outlast_a_token_and_are_shown_to_nobody_else(
    page, table
):
    id, dialog = table.open(DEAL), page.get_by_role("dialog")
    await sign_in(page, table.vendor, id)
    await expect(page.get_by_text("this service, 127.0.0.1, can read all")).to_be_visible()
    await field(page, "First choice").fill("55")

    await page.evaluate("sessionStorage.setItem('token', 'comity_00')")
    await review(page)
    await sign_in(page, table.buyer, id)
    await expect(field(page, "First choice")).to_have_value("")
    revoke(table.deployment, table.buyer.token)
    await expect(page.get_by_text("Your token is no longer valid.")).to_be_visible()
    await sign_in(page, table.vendor, id)
    await expect(field(page, "First choice")).to_have_value("55")

    await review(page)
    await expect(dialog).to_contain_text("You set no minimum, so the term can be 10 EUR.")
    await expect(dialog).to_contain_text("firmness above 3: 0 points, where 15 is usual")
    assert table.vendor.read(id)["owes"] == "join"
    await button(dialog, "Join").click()

    await page.route("**/withdraw?*", lambda route: route.abort())
    await button(page, "Withdraw").click()
    await button(dialog, "Withdraw").click()
    alert = page.locator("#unconfirmed")
    await expect(alert).to_contain_text("The server cannot be reached. You are still in")
    await page.reload()
    await expect(button(page, "Withdraw")).to_be_visible()
    await expect(alert).to_contain_text("Your withdrawal is not confirmed")

    buyer = Caller.new(table.deployment, table.gateway, table.buyer.name)
    buyer.join(id, BUYER).raise_for_status()
    await answer(page, "Accept")
    await expect(alert).to_contain_text("did not take effect before the negotiation ended")
    await button(alert, "Dismiss").click()
    await expect(alert).to_be_empty()


async def test_after_a_join_that_times_out_the_page_keeps_saying_which_playbook_counts(page, table):
    id, held = table.open(DEAL), []
    await page.clock.install()
    await sign_in(page, table.vendor, id)
    await field(page, "First choice").fill("70")
    await field(page, "Minimum").fill("46")
    await page.route("**/join?*", lambda route: held.append(route.request.post_data_json))
    async with page.expect_request("**/join?*"):
        await join(page)
    alert = page.locator("#unconfirmed")
    await expect(alert).to_contain_text("Your Join is being sent")
    await page.clock.fast_forward(35_000)
    await expect(alert).to_contain_text("did not answer in time. It may still arrive.")

    await field(page, "Minimum").fill("52")
    await review(page)
    await expect(page.get_by_text("An earlier Join is not confirmed")).to_be_visible()
    table.vendor.join(id, held[0]["playbook"]).raise_for_status()
    leftover = page.get_by_role("region", name="What you last typed here does not count")
    await expect(leftover).to_contain_text("Price: first choice 70, minimum 52")
    await expect(page.get_by_role("dialog")).to_be_hidden()

    table.buyer.join(id, BUYER).raise_for_status()
    await page.reload()
    await expect(page.locator("h1 .status")).to_have_text("Agreed")
    await expect(leftover).to_be_visible()
    await expect(page.get_by_text("You are open to 46 to 100 EUR.")).to_be_visible()

    await page.route("**/console/take-part", lambda route: None, times=1)
    await page.get_by_role("link", name="Take part").click()
    await expect(page.locator("main")).to_have_attribute("inert", "")
    await page.clock.fast_forward(2000)
    await expect(page.locator("#notice")).to_contain_text("Still waiting")
    await page.clock.fast_forward(35_000)
    await button(page, "Try again").click()
    await expect(page.get_by_text("Nothing is waiting for you")).to_be_visible()
