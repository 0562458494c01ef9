import pytest

from tests.rig.processes import deployed
from tests.security.secured import AGENTS, NAMESPACE, WAYS, secured_broker


@pytest.fixture(scope="package")
def secured(tmp_path_factory):
    with secured_broker(tmp_path_factory.mktemp("secured")) as secured:
        yield secured


@pytest.fixture(scope="package")
def services(secured, tmp_path_factory):
    """Three coordinators and two resolvers, one for each way of signing in, at debug level."""
    folder = tmp_path_factory.mktemp("services")
    with deployed(secured.at["open"], NAMESPACE, folder, log_level="debug") as deployment:
        agents = [f"--agent={name}" for name in AGENTS]
        made = deployment.run("topics", "--partitions=3", *agents, **secured.settings("operator"))
        assert made.returncode == 0, made.stderr
        names = ["coordinator", "resolver"] * 2 + ["coordinator"]
        deployment.services = [
            deployment.start(name, **secured.settings(name, way))
            for name, way in zip(names, WAYS, strict=True)
        ]
        for service in deployment.services:
            service.wait_ready()
        yield deployment
