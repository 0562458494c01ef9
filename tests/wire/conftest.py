import asyncio

import pytest

from tests.wire.traffic import every_record, make_traffic


@pytest.fixture(scope="session")
def records(services):
    """All that a run with every kind of message left on the bus, but for one unreadable record."""
    asyncio.run(make_traffic(services))
    return every_record(services)
