import pytest

from tests.rig.callers import Caller, on_bus, with_url
from tests.rig.parties import Table
from tests.transports.tables import HttpTable, MemoryTable, issue_many, laid


@pytest.fixture(scope="module")
def gateway(services, request):
    """With a token for the operator, and two unused agents for each test that may need them."""
    here = [each for each in request.session.items if each.path == request.path]
    count = 2 * sum("http" in each.nodeid for each in here)
    process = services.start("gateway", "--port", 0)
    process.unused_agents = on_bus(services, lambda bus: issue_many(bus, count))
    process.operator = Caller.new(services, with_url(process), None).token
    yield process
    process.kill()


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
    return HttpTable(services, gateway)


@pytest.fixture
async def table(bare_table):
    async with laid(bare_table) as table:
        yield table


@pytest.fixture
async def http(services, gateway):
    async with laid(HttpTable(services, gateway)) as table:
        yield table


@pytest.fixture
def prompt_stop(monkeypatch):
    """For agents that are stopped with work that never ends."""
    monkeypatch.setattr("comity.agent.agent._DRAIN_S", 0.1)
