import pytest

from tests.simulation.checker import read_events
from tests.simulation.mediator import Mediator


@pytest.fixture
def mediator():
    """Whatever a test has it write must hold to the contracts."""
    yield (mediator := Mediator())
    read_events(mediator.bus)
