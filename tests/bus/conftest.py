import pytest

from tests.rig.parties import table_at
from tests.rig.processes import deployed


@pytest.fixture
def deployment(kafka, namespace, tmp_path):
    """An empty namespace of the test's own."""
    with deployed(kafka, namespace, tmp_path) as deployment:
        yield deployment


@pytest.fixture
async def table(services):
    async with table_at(services) as table:
        yield table
