import random
from contextlib import AsyncExitStack

import pytest

import comity
from tests.faults.admin import Admin
from tests.faults.deals import AGENTS
from tests.faults.player import player
from tests.faults.traffic import Traffic
from tests.rig.processes import deployed


@pytest.fixture
def deployment(kafka, namespace, tmp_path):
    # 6 s is the shortest session that a broker allows by default.
    with deployed(kafka, namespace, tmp_path, partitions=2, session_timeout=6) as deployment:
        yield deployment


@pytest.fixture
def services(deployment):
    """A coordinator and a resolver."""
    return deployment.start_services()


@pytest.fixture
def admin(kafka):
    return Admin(kafka)


@pytest.fixture
async def traffic(deployment, services):
    """A client, and every agent but the latecomer, in this process."""
    async with AsyncExitStack() as stack:
        for name in AGENTS:
            await stack.enter_async_context(
                player(name, deployment.folder, **deployment.connection)
            )
        client = await stack.enter_async_context(comity.Client(**deployment.connection))
        traffic = Traffic(client, random.Random(0))
        yield traffic
        await traffic.close()
