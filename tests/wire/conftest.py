import asyncio

import pytest

from tests.rig.processes import with_services
from tests.wire.traffic import every_record, make_traffic


@pytest.fixture(scope="module")
def services(kafka, tmp_path_factory):
    """Not the shared ones, as these tests read every record of the namespace."""
    with with_services(kafka, "wire", tmp_path_factory) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def records(services):
    """All that a run with every kind of message left on the bus, but for one unreadable record."""
    asyncio.run(make_traffic(services))
    return every_record(services)
