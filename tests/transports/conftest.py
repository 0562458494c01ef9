import pytest

from tests.rig.callers import Caller, start_gateway
from tests.rig.parties import Table
from tests.transports.tables import HttpTable, MemoryTable, laid


@pytest.fixture(scope="session")
def gateway(services):
    gateway = start_gateway(services)
    gateway.operator = Caller.new(services, gateway, None).token
    return gateway


@pytest.fixture(
    params=["memory", *(pytest.param(each, marks=pytest.mark.broker) for each in ("kafka", "http"))]
)
def bare_table(request):
    if request.param == "memory":
        return MemoryTable()
    services = request.getfixturevalue("services")
    if request.param == "kafka":
        return Table(services, None)
    gateway = request.getfixturevalue("gateway")
    return HttpTable(services, gateway, gateway.operator)


@pytest.fixture
async def table(bare_table):
    async with laid(bare_table) as table:
        yield table


@pytest.fixture
async def http(services, gateway):
    async with laid(HttpTable(services, gateway, gateway.operator)) as table:
        yield table
