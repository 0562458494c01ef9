import pytest

from tests.gateway.tools.clients import over_a2a, over_mcp


@pytest.fixture(params=[over_mcp, over_a2a], ids=["mcp", "a2a"])
def connect(request):
    return request.param
