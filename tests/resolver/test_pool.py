import os
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing

import pytest

from comity.resolver.pool import Pool
from comity_contracts.events import Handover
from tests.rig.parties import in_process
from tests.simulation.mediator import Mediator


class Deadly:
    """Ends the process that unpickles it, as running out of memory would."""

    opening = "deadly"

    def __reduce__(self):
        return os._exit, (1,)


@pytest.fixture
def handover():
    mediator = Mediator()
    mediator.negotiate()
    return Handover.model_validate(*mediator.events("handover"))


def test_a_search_that_kills_every_process_fails_alone(handover):
    with closing(Pool(1)) as pool:
        deadly, behind_it = pool.submit(Deadly()), pool.submit(handover)

        assert behind_it.result(120).outcome.terms == in_process().terms
        assert isinstance(deadly.exception(120), BrokenProcessPool)


def test_a_search_that_is_asked_for_again_is_not_run_twice(handover):
    with closing(Pool(1)) as pool:
        assert pool.submit(handover) is pool.submit(handover)
