from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from tests.rig.browser import browser  # noqa: F401
from tests.rig.callers import Table, start_gateway
from tests.rig.processes import deployed, wait_until
from tests.rig.receivers import Receiver, endpoints_file

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def playground(tmp_path_factory):
    """The address of a `comity playground`, which knows of no broker."""
    with deployed("", "comity", tmp_path_factory.mktemp("playground")) as nothing:
        process = nothing.start("playground", "--port", 0)
        yield wait_until(lambda: process.output, "the address").split()[-1]


@pytest.fixture(scope="package")
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="package")
def gateway(served, receiver):
    webhooks = endpoints_file(served.folder, orders=receiver.endpoint())
    gateway = start_gateway(served, "--webhooks", webhooks)
    yield gateway
    gateway.kill()  # the services outlast the receiver


@pytest.fixture
def table(served, gateway):
    return Table(served, gateway)


@pytest.fixture
async def page(browser):  # noqa: F811
    async with _watched_tab(browser) as tab:
        yield tab


@pytest.fixture
async def other_page(browser):  # noqa: F811
    """Another person's: it shares no storage with `page`."""
    async with _watched_tab(browser) as tab:
        yield tab


@asynccontextmanager
async def _watched_tab(browser):  # noqa: F811
    """A tab that fails its test on an error in a script or under the policy, or if a token strays.

    Chromium also logs each refused request as an error. Those are the tests' own business.
    """
    tab = await (await browser.new_context()).new_page()
    tab.set_default_timeout(60_000)
    errors, addresses = [], []
    tab.on("pageerror", lambda error: errors.append(str(error)))
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
    tab.on("request", lambda request: addresses.append(request.url))
    tab.on("framenavigated", lambda frame: addresses.append(frame.url))
    yield tab
    assert [error for error in errors if not error.startswith("Failed to load resource")] == []
    assert len({address.split("/")[2] for address in addresses}) == 1
    assert not any("comity_" in address.partition("#token=")[0] for address in addresses)
    assert "comity_" not in tab.url
    kept, cookies = await tab.evaluate("[Object.keys(localStorage), document.cookie]")
    assert (set(kept) - {"link-secret"}, cookies) == (set(), "")
