"""A real browser for tests: the Chromium on PATH, or the one that COMITY_TEST_CHROMIUM names.

Import `browser` and `page` into a `conftest.py`. They use Playwright's asynchronous API, as the
synchronous one cannot share a thread with the tests that run an event loop.
"""

import os
import shutil

import pytest
from playwright.async_api import async_playwright

_NAMES = ["chromium", "chromium-browser", "google-chrome"]
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


def chromium():
    named = os.environ.get("COMITY_TEST_CHROMIUM")
    if found := next(filter(None, map(shutil.which, [named] if named else _NAMES)), None):
        return found
    if named:
        pytest.fail(f"COMITY_TEST_CHROMIUM is {named!r}, which is not a program", pytrace=False)
    advice = "Install Chromium (apt-get install chromium), or set COMITY_TEST_CHROMIUM to its path"
    if os.environ.get("CI"):
        pytest.fail(advice, pytrace=False)
    pytest.skip(advice)  # no Python package brings a browser, and a newcomer may have only uv


@pytest.fixture
async def browser():
    path = chromium()
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(
            executable_path=path, args=[_LOOPBACK_ONLY, "--disable-gpu", "--disable-quic"]
        )
        yield launched
        await launched.close()


@pytest.fixture
async def page(browser):
    """A tab that fails its test on any error in a script, in the console or under a policy."""
    tab = await browser.new_page()
    errors = []
    tab.on("pageerror", lambda error: errors.append(str(error)))
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield tab
    assert errors == []
