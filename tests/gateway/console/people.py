"""What a person does in the console, by the names that they see."""

from pathlib import Path
from urllib.parse import urlencode

from playwright.async_api import expect

EXAMPLES = Path(__file__).parents[3] / "examples"
PHONE = {"width": 360, "height": 740}

DEAL = {
    "title": "Renewal",
    "parties": ["buyer", "vendor"],
    "clauses": [
        {"id": "price", "label": "Price", "min": 80, "max": 120, "step": 0.5, "unit": "EUR"},
        {
            "id": "cap",
            "label": "Liability",
            "options": [
                {"id": "one", "label": "One year", "text": "Capped at a year of fees."},
                {"id": "two", "label": "Two years"},
                {"id": "none", "label": "No cap"},
            ],
        },
        {"id": "law", "ordered": False, "options": ["Delaware", "England", "Spain"]},
    ],
    "settings": {"round_timeout": 300},
}


async def sign_in(page, caller, negotiation=None):
    place = f"#/negotiation?{urlencode({'id': negotiation})}" if negotiation else ""
    await page.goto(f"{caller.base_url}/{place}")
    await page.get_by_label("Token").fill(caller.token)
    await page.keyboard.press("Enter")
    await expect(button(page, "Sign out")).to_be_visible()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def group(within, name):
    return within.get_by_role("group", name=name, exact=True)


def field(within, name):
    return within.get_by_role("textbox", name=name)


def radio(within, name):
    return within.get_by_role("radio", name=name)


async def review(page):
    await button(page, "Review and join").click()


async def join(page):
    await review(page)
    await button(page.get_by_role("dialog"), "Join").click()


async def answer(page, name):
    """Presses one of the answers to a draft, and then confirms it."""
    await button(page.locator("#answer"), name).click()
    await button(page.get_by_role("dialog"), name).click()


async def download(page, name, folder):
    async with page.expect_download() as started:
        await button(page, name).click()
    file = await started.value
    await file.save_as(folder / file.suggested_filename)
    return folder / file.suggested_filename


async def fits_a_phone(page):
    await page.set_viewport_size(PHONE)
    return await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
