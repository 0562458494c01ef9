import secrets

import pytest

from tests.rig.parties import table_at
from tests.rig.processes import deployed


@pytest.fixture(scope="session")
def services(kafka, tmp_path_factory):
    """A running coordinator and resolver, for tests that leave them running."""
    folder = tmp_path_factory.mktemp("services")
    with deployed(kafka, f"shared{secrets.token_hex(6)}", folder) as deployment:
        deployment.start_services()
        yield deployment


@pytest.fixture
def deployment(kafka, namespace, tmp_path):
    """An empty namespace of the test's own."""
    with deployed(kafka, namespace, tmp_path) as deployment:
        yield deployment


@pytest.fixture
async def table(services):
    async with table_at(services) as table:
        yield table
