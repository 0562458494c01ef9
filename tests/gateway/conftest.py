import secrets

import pytest

from tests.rig.callers import Table, start_gateway
from tests.rig.processes import deployed


@pytest.fixture(scope="package")
def served(kafka, tmp_path_factory):
    """A namespace with running services."""
    with deployed(kafka, f"http{secrets.token_hex(6)}", tmp_path_factory.mktemp("http")) as served:
        served.start_services()
        yield served


@pytest.fixture(scope="package")
def gateway(served):
    return start_gateway(served, log_level="debug")


@pytest.fixture(scope="module")
def table(served, gateway):
    return Table(served, gateway)
