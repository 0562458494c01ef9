"""A person's answers to drafts, and the opener's moves, in a real browser and on real Kafka."""

import json

from playwright.async_api import expect

from comity.gateway.core.mandate_file import load_mandate
from tests.gateway.console.people import answer, button, field, radio, sign_in
from tests.rig.callers import Caller, path, problem
from tests.rig.processes import wait_until

DEAL = {
    "parties": ["buyer", "vendor"],
    "clauses": [{"id": "price", "label": "Price", "min": 10, "max": 100, "unit": "EUR"}],
}
BUYER = {"positions": {"price": {"prefer": 40, "max": 80}}}
VENDOR = {"positions": {"price": {"prefer": 60, "min": 20}}}


def drafted(table):
    id = table.open(DEAL)
    table.buyer.join(id, BUYER, approval=True).raise_for_status()
    table.vendor.join(id, VENDOR, approval=True).raise_for_status()
    return id


def give(caller, id, answer, draft, **fields):
    wait_until(lambda: len(caller.read(id)["drafts"]) == draft, f"draft {draft}")
    caller.post(path(id, f"/{answer}"), json={"draft": draft, **fields}).raise_for_status()


async def test_a_person_goes_back_to_an_earlier_draft_and_rejects_it_when_no_counter_is_left(
    page, table
):
    id = drafted(table)
    await sign_in(page, table.buyer)
    await page.get_by_role("link", name="Draft to answer").click()
    await expect(page.locator("#answer h3")).to_have_text(
        ["Accept it", "Ask for changes", "Reject it"]
    )
    await button(page, "Ask for changes").press("Enter")
    await button(page, "Review the changes").click()
    await expect(page.locator("form > .fault")).to_contain_text("Change at least one entry")
    await answer(page, "Accept")
    await expect(page.get_by_role("status")).to_contain_text("Waiting for the others")

    give(
        table.vendor, id, "counter", 1, playbook={"positions": {"price": {"prefer": 75, "min": 70}}}
    )
    await expect(page.locator(".changed dl")).to_contain_text("In draft 150 EUR")
    await answer(page, "Go back to draft 1")
    await expect(page.get_by_text("You chose to go back to draft 1.")).to_be_visible()
    give(table.vendor, id, "accept", 2)

    await expect(page.get_by_text("This is draft 1 again, because you chose")).to_be_visible()
    await expect(page.get_by_text("No more changes can be asked for")).to_be_visible()
    await expect(page.locator("#answer button")).to_have_text(["Accept", "Reject"])
    await answer(page, "Reject")
    await expect(page.get_by_text("You rejected the draft.")).to_be_visible()


async def test_an_answer_goes_to_no_other_draft_than_the_one_shown_and_entries_outlast_it(
    page, table
):
    id, dialog, alert = drafted(table), page.get_by_role("dialog"), page.locator("#unconfirmed")
    await sign_in(page, table.buyer, id)
    await button(page, "Ask for changes").click()
    await field(page, "Maximum").fill("45")
    await page.route("**/accept?*", lambda route: route.abort(), times=1)
    await answer(page, "Accept")
    await expect(alert).to_contain_text("Your acceptance of draft 1 is not confirmed")
    await button(page.locator("#answer"), "Accept").click()
    await expect(dialog).to_contain_text("An earlier answer of yours is not confirmed")

    too_low = {"positions": {"price": {"prefer": 10, "max": 15}}}
    give(table.buyer, id, "counter", 1, playbook=too_low)  # as from another tab
    await expect(dialog).to_be_hidden()
    await expect(alert).to_contain_text("does not count, as another answer of yours came first")
    await expect(page.locator(".leftover:visible")).to_contain_text("maximum 45")
    give(table.vendor, id, "accept", 1)
    await expect(page.get_by_text("left no terms that everybody could take")).to_be_visible()
    await expect(field(page, "Maximum")).to_have_value("45")

    opened = table.buyer.read(id)["opened_at"]
    for time, draft in (opened, 1), (opened - 1, 2):
        place = {"id": id, "opened": time}
        sent = table.buyer.post("/console/negotiation/accept", params=place, json={"draft": draft})
        assert problem(sent) == (409, "conflict")
    assert table.buyer.read(id)["owes"] == "approval"


async def test_the_operator_extends_a_deadline_twice_and_cancels_and_a_party_cannot(page, table):
    id, dialog = drafted(table), page.get_by_role("dialog")
    await sign_in(page, table.operator, id)
    await expect(page.get_by_text("Waiting for buyer and vendor to answer draft 1")).to_be_visible()
    assert "Extend the deadline<" not in table.buyer.get(f"/console/negotiation?id={id}").text

    deadline = table.operator.read(id)["deadline"]
    for _ in range(2):
        await button(page, "Extend the deadline").click()
        await radio(dialog, "3 days").check()
        await button(dialog, "Extend").click()
        deadline += 3 * 86_400_000
        await expect(page.locator("[data-id]")).to_have_attribute("data-deadline", str(deadline))

    await button(page, "Cancel the negotiation").click()
    await button(dialog, "Cancel the negotiation").click()
    await expect(page.get_by_text("It was cancelled")).to_be_visible()
    await expect(page.locator("#unconfirmed")).to_be_empty()


async def test_a_mandates_holder_joins_with_no_form_and_accepts_without_seeing_the_playbook(
    page, table, tmp_path
):
    file, playbook = tmp_path / "mandate.json", {"positions": {"price": {"prefer": 40, "max": 77}}}
    parts = {"deal": DEAL, "party": "buyer", "playbook": playbook, "may_accept": True}
    file.write_text(json.dumps(parts | {"counterparts": [table.vendor.name]}))
    holder = Caller.new(
        table.deployment, table.gateway, table.buyer.name, mandate=load_mandate(file)
    )
    id = table.open(DEAL)
    await sign_in(page, holder, id)
    await answer(page, "Join")
    await expect(page.get_by_text("You are not bound.")).to_be_visible()
    table.vendor.join(id, VENDOR).raise_for_status()

    await expect(page.get_by_text("so you cannot change it")).to_be_visible()
    for sealed in "77 EUR", "40 EUR", "out of 100":
        await expect(page.locator("main")).not_to_contain_text(sealed)
    await answer(page, "Accept")
    await expect(button(page, "Download the certificate")).to_be_visible()
    price = holder.result(id)["terms"]["price"]
    await expect(page.locator(".terms .term")).to_have_text(f"{price} EUR")
