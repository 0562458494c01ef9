import pytest

from tests.rig.callers import Table, start_gateway
from tests.rig.processes import with_services


@pytest.fixture(scope="package")
def served(kafka, tmp_path_factory):
    """A namespace with running services."""
    with with_services(kafka, "http", tmp_path_factory) as served:
        yield served


@pytest.fixture(scope="package")
def gateway(served):
    return start_gateway(served, log_level="debug")


@pytest.fixture(scope="module")
def table(served, gateway):
    return Table(served, gateway)
