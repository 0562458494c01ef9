"""The console's main path in a second browser."""

import comity
from comity.consent.keys import new_key
from comity_engine import canonical, sign, signer, thumbprint
from tests.gateway.console.people import DEAL
from tests.rig.callers import path
from tests.rig.firefox import ENTER, started_firefox

BUYER = {"positions": {"price": {"prefer": "84,5", "max": "110"}, "cap": "none", "law": "England"}}
VENDOR = {"positions": {"price": {"prefer": 116, "min": 90}, "cap": "one", "law": "Delaware"}}


def field(label):
    return f"//input[@id = //label[starts-with(., '{label}')]/@for]"


def test_a_person_signs_in_fills_in_the_form_joins_and_signs_the_draft(table, tmp_path):
    id = table.open(DEAL | {"settings": {"signatures": True}})
    table.vendor.join(id, VENDOR).raise_for_status()
    terms = comity.negotiate(DEAL | {"playbooks": {"buyer": BUYER, "vendor": VENDOR}}).terms

    with started_firefox(tmp_path) as firefox:
        firefox.go(table.gateway.url)
        firefox.fill(field("Token"), table.buyer.token + ENTER)
        firefox.click(f"//a[contains(., '{id}')]")
        firefox.fill(field("First choice"), "８４，５")
        firefox.fill(field("Maximum"), "1 10")
        firefox.click("//label[normalize-space() = 'No cap']")
        firefox.click("//label[normalize-space() = 'England']")
        firefox.reload()
        firefox.click("//button[. = 'Review and join']")
        assert "is not a number" in firefox.text("//input[@aria-invalid]/../p")

        firefox.fill(field("Maximum"), "110")
        firefox.click("//button[. = 'Review and join']")
        assert "80.0 to 110.0 EUR" in firefox.text("//dialog[@open]")
        firefox.click("//dialog[@open]//button[. = 'Join']")
        firefox.click("//*[@id = 'answer']//button[. = 'Accept and sign']")
        firefox.click("//dialog[@open]//button[. = 'Accept and sign']")
        firefox.text("//b[. = 'You accepted draft 1.']")
        document = table.vendor.read(id)["draft"]["document"]
        acceptance = {"draft": 1, "signature": sign(document, "vendor", new_key())}
        table.vendor.post(path(id, "/accept"), json=acceptance).raise_for_status()
        page = firefox.text("//main[.//h1[contains(., 'Agreed')]]")
        key = firefox.text("//*[@class = 'has-key']//code[. != '']")

    assert f"{float(terms['price']):.1f} EUR" in page
    signature = table.buyer.read(id, "/certificate")["consent"]["buyer"]["signature"]
    assert thumbprint(signer(signature, canonical(document), "buyer")) == key
    assert table.buyer.result(id)["terms"] == terms
    assert table.buyer.read(id)["playbook"]["positions"]["price"]["prefer"] == "84,5"
