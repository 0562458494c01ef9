import os
import secrets

import pytest
from hypothesis import HealthCheck, settings

from tests.rig.brokers import SMALL_JVM, any_broker
from tests.rig.processes import with_services

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

LONG_GROUPS = (
    "tests/faults/test_storm.py",
    "tests/security/",
    "tests/gateway/console/",
    "tests/test_upgrade.py",
    "tests/transports/",
)
"""One worker runs each, and so starts its servers once. They go first, so that none ends alone."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that starts a broker of its own marks itself."""
    ranks = {}
    for item in items:
        if {"kafka", "secured"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.broker)
        file = item.nodeid.partition("::")[0]
        group = next((each for each in LONG_GROUPS if file.startswith(each)), file)
        item.add_marker(pytest.mark.xdist_group(group))
        ranks[item] = LONG_GROUPS.index(group) if group in LONG_GROUPS else len(LONG_GROUPS)
    items.sort(key=ranks.get)


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_the_shell():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("COMITY_", "OTEL_")) and not name.startswith("COMITY_TEST_"):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def kafka():
    """The bootstrap address of a real broker, which all tests share."""
    with any_broker(SMALL_JVM) as address:
        yield address


@pytest.fixture
def namespace():
    """A namespace that no other test has used."""
    return f"test{secrets.token_hex(6)}"


@pytest.fixture(scope="session")
def services(kafka, tmp_path_factory):
    """A running coordinator and resolver, for tests that leave them running."""
    with with_services(kafka, "shared", tmp_path_factory) as deployment:
        yield deployment
