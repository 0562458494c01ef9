import asyncio
import secrets

import pytest

from tests.processes import deployed
from tests.wire.traffic import every_record, make_traffic


@pytest.fixture(scope="session")
def services(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wire")
    with deployed(kafka, f"wire{secrets.token_hex(6)}", folder) as deployment:
        deployment.start_services()
        yield deployment


@pytest.fixture(scope="session")
def records(services):
    """All that a run with every kind of message left on the bus, but for one unreadable record."""
    asyncio.run(make_traffic(services))
    return every_record(services)
