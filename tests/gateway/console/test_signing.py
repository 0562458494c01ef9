"""Signatures made in a real browser, on real Kafka, and checked by outsiders."""

import asyncio
import json
from copy import deepcopy
from zipfile import ZipFile

from click.testing import CliRunner
from playwright.async_api import expect

import comity
from comity.cli import keygen, verify
from comity.consent.keys import new_key
from comity_engine import sign, thumbprint
from tests.gateway.console.people import (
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
from tests.rig.callers import fresh
from tests.rig.jose import verified_by_jose

ORDER = {
    "title": "Fleet order",
    "parties": ["buyer", "vendor", "insurer"],
    "clauses": [
        {
            **{"id": "price", "label": "Price", "min": 0, "max": 1_000_000, "unit": "EUR"},
            "text": "The buyer pays {price} on delivery.",
        },
        {
            "id": "cover",
            "label": "Cover",
            "options": [
                {"id": "basic", "label": "Basic", "text": "Theft is covered up to {price}."},
                {"id": "full", "label": "Full", "text": "All damage is covered up to {price}."},
            ],
        },
    ],
    "settings": {"signatures": True},
}
INSURER = {
    "positions": {
        "price": {"prefer": [0, 876_543], "priority": 1.4142},
        "cover": {"scores": {"basic": 100, "full": 100}},
    }
}
SEALED = {
    "buyer": {"987651", "3.1415"},
    "vendor": {"123457", "2.7182"},
    "insurer": {"1.4142"},
}


def sealed_in(text):
    text = text.replace(",", "")
    return {party for party, values in SEALED.items() if any(value in text for value in values)}


async def fill_in(page, first_choice, limit, priority):
    price = group(page, "Price")
    await field(price, "First choice").fill(first_choice)
    await field(price, limit[0]).fill(limit[1])
    await field(price, "Priority").fill(priority)
    await radio(page, "Basic").check()


def forgeries(certificate):
    def changed(*steps, to):
        place = copy = deepcopy(certificate)
        for step in steps[:-1]:
            place = place[step]
        assert place[steps[-1]] != to
        place[steps[-1]] = to
        return copy

    by_the_operator = sign(certificate["document"], "vendor", new_key())
    return [
        changed("document", "terms", "price", to="449999"),
        changed("document", "deal", "clauses", 0, "text", to="The buyer pays {price} on order."),
        changed("document", "agents", "vendor", to="somebody"),
        changed("document", "opening", to="0" * 16),
        changed("consent", "vendor", "signature", to=by_the_operator),
    ]


def verified_by_comity(file, keys):
    named = [f"--key={party}={key}" for party, key in keys.items()]
    status = CliRunner().invoke(verify.command, [str(file), *named]).exit_code
    assert status in (0, 4)
    return status == 0


async def test_two_people_and_an_agent_sign_after_a_counter_and_only_the_true_certificate_verifies(
    page, other_page, table, served, tmp_path, monkeypatch
):
    buyer, vendor, name = page, other_page, fresh("insurer")
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(keygen.command, ["insurer"]).exit_code == 0
    keys = {"insurer": tmp_path / "insurer.pub"}
    options = {"name": name, "counterparts": table.agents.values(), "key": "insurer.key"}
    insurer = comity.Agent(ORDER, party="insurer", playbook=INSURER, **options | served.connection)
    running = asyncio.create_task(insurer.run())
    await asyncio.wait_for(insurer.ready.wait(), 60)
    id = table.open(ORDER, agents=table.agents | {"insurer": name})

    async def each_sees_only_its_own():
        assert sealed_in(await buyer.content()) == {"buyer"}
        assert sealed_in(await vendor.content()) == {"vendor"}

    async def takes_part(party, tab, *entries):
        await sign_in(tab, getattr(table, party), id)
        keys[party] = await download(tab, "Download the public key", tmp_path)
        public = json.loads(keys[party].read_text())
        assert set(public) == {"crv", "kty", "x"}
        await expect(tab.locator(".signing-key code")).to_have_text(thumbprint(public))
        await fill_in(tab, *entries)
        await join(tab)
        await expect(tab.get_by_text("Draft 1 waits for your answer")).to_be_visible()

    await asyncio.gather(
        takes_part("buyer", buyer, "400000", ("Maximum", "987651"), "3.1415"),
        takes_part("vendor", vendor, "600000", ("Minimum", "123457"), "2.7182"),
    )
    await each_sees_only_its_own()
    await answer(vendor, "Accept and sign")
    await expect(vendor.get_by_text("You accepted draft 1.")).to_be_visible()

    await button(buyer, "Ask for changes").click()
    await expect(field(group(buyer, "Price"), "Maximum")).to_have_value("987651")
    await buyer.get_by_label("Never Basic").check()
    await radio(buyer, "Full").check()
    await buyer.get_by_label("Reopen Price").uncheck()
    await buyer.reload()
    await button(buyer, "Review the changes").click()
    await expect(buyer.get_by_role("dialog")).to_contain_text("You reopen Cover.")
    await button(buyer, "Send the changes").click()

    await expect(buyer.get_by_text("because you asked for changes")).to_be_visible()
    await expect(vendor.get_by_text("because another party asked for changes")).to_be_visible()
    first, second = (draft["terms"] for draft in table.vendor.read(id)["drafts"])
    assert second == first | {"cover": "full"}
    wording = f"All damage is covered up to {int(second['price']):,} EUR."
    await expect(vendor.locator(".changed")).to_contain_text(wording)
    await expect(vendor.locator(".changed dl")).to_contain_text("In draft 1Basic")
    await each_sees_only_its_own()
    assert await fits_a_phone(vendor)
    await asyncio.gather(*(answer(tab, "Accept and sign") for tab in (buyer, vendor)))

    for tab in buyer, vendor:
        await expect(tab.locator(".consent")).to_contain_text("You signed draft 2.")
    await each_sees_only_its_own()
    file = await download(buyer, "Download the certificate", tmp_path)
    printable = (await download(vendor, "Download to print", tmp_path)).read_text()
    with ZipFile(await download(vendor, "Download for Word", tmp_path)) as word:
        contracts = printable, word.read("word/document.xml").decode()
    assert all(wording in contract for contract in contracts)
    assert not sealed_in("".join([file.read_text(), *contracts]))
    await asyncio.wait_for(running, 60)

    certificate = json.loads(file.read_text())
    assert certificate["document"]["terms"] == second
    assert verified_by_comity(file, keys)
    assert verified_by_jose(file, keys)
    for forged in forgeries(certificate):
        file.write_text(json.dumps(forged))
        assert not verified_by_comity(file, keys)
        assert not verified_by_jose(file, keys)


ODD = {
    "title": "Ünï “code” 😀\u2028\x7f",
    "description": "Two\r\nlines,\0 <b>and</b> \u202e001",
    "parties": ["vendor", "buyer"],
    "clauses": [
        {"id": "Straße", "min": -5000, "max": 5000, "step": 0.25, "text": "{ STRASSE } {no} $&"},
        {"id": "year", "min": 2000, "max": 2100, "text": "In {year}, from {day}, at {size}."},
        {"id": "day", "min": "2027-01-01", "max": "2027-12-31"},
        {"id": "size", "options": ["1000", {"id": "2", "label": "Two"}], "unit": "GB"},
        {"id": "__proto__", "min": 0, "max": 10**15, "unit": "ct"},
    ],
    "settings": {"signatures": True},
}
ODD_PLAYBOOK = {
    "positions": {
        **{"Straße": "-1234.5", "year": 2027, "day": "2027-04-01", "size": "1000"},
        "__proto__": 10**15 - 1,
    }
}
TAMPERINGS = [
    "paper.terms.year = '2028'",
    "paper.terms.more = '1'",
    "paper.deal.clauses[1].text += ' Or never.'",
    "paper.deal.clauses[2].text = 'Hidden.'",
    "paper.deal.clauses[4].unit = 'EUR'",
    "paper.agents.vendor = 'somebody'",
    "paper.metadata.note = 'Hidden.'",
    "paper.negotiation = 'another'",
    "paper.draft = 2",
    "paper.rider = 'Hidden.'",
]


async def test_a_browser_signs_any_text_but_only_if_the_document_says_what_the_page_shows(
    page, table
):
    id = table.joined(
        ODD,
        dict.fromkeys(ODD["parties"], ODD_PLAYBOOK),
        metadata={"😀": "a", "\uff5e": "b", "Z": ""},
    )
    await sign_in(page, table.buyer, id)
    root, fault = page.locator("[data-document]"), page.locator("#answer .fault")
    accept = button(page.locator("#answer"), "Accept and sign")
    true = await root.get_attribute("data-document")

    async def tamper(change):
        write = "root.dataset.document = JSON.stringify(paper)"
        await root.evaluate(
            f"(root, s) => {{ let paper = JSON.parse(s); {change}; {write} }}", true
        )

    for change in TAMPERINGS:
        await tamper(change)
        await fault.evaluate("line => (line.textContent = '')")
        await accept.press("Enter")
        await expect(fault).to_contain_text("Nothing was signed")
    await tamper("")
    await page.evaluate("Object.defineProperty(window, 'isSecureContext', {value: false}) && 0")
    await accept.click()
    await expect(fault).to_contain_text("cannot sign here, because the connection is not secure")
    assert table.buyer.read(id)["owes"] == "approval"

    await page.reload()
    await answer(page, "Accept and sign")
    await expect(page.get_by_text("You accepted draft 1.")).to_be_visible()
    is_extractable = """agent => new Promise((tell) => {
        indexedDB.open("comity").onsuccess = ({ target }) => {
          const asked = target.result.transaction("keys").objectStore("keys").get(agent);
          asked.onsuccess = () => tell(asked.result.privateKey.extractable);
        };
    })"""
    assert await page.evaluate(is_extractable, table.buyer.name) is False
