import asyncio

import pytest
from aiokafka import TopicPartition

from comity.processor.load import Load
from comity.processor.progress import Progress
from comity.processor.stage import Interrupted
from tests.rig.parties import DEAL
from tests.simulation.mediator import Mediator

OPENINGS, PROPOSALS = TopicPartition("openings", 0), TopicPartition("proposals", 0)


def test_a_fault_stands_through_a_restore_until_the_record_that_met_it_is_committed():
    mediator = Mediator()
    owner = mediator.coordinators[0]
    mediator.post({"type": "open", "negotiation": "n", "deal": DEAL})
    limit = mediator.bus.limits.pop(mediator.topics.journal)
    with pytest.raises(Interrupted):
        owner.turn()
    owner.progress.fault = "no journal"

    owner.faults.fetched = lambda unread: [each for each in unread if "-state" in each.topic]
    owner.restart()
    owner.turn()
    assert owner.progress.trouble(0) == "has not got past a fault: no journal"

    del owner.faults.fetched
    mediator.bus.limits[mediator.topics.journal] = limit
    mediator.settle()
    assert owner.progress.trouble(0) is None


def test_an_input_that_stands_still_is_named_though_another_moves():
    progress = Progress()
    for second in range(32):
        assert progress.trouble(second - 1) is None
        progress.committed({OPENINGS: 7, PROPOSALS: second}, {OPENINGS: 8, PROPOSALS: 99}, second)

    assert progress.trouble(31) == "has stood at offset 7 of openings for 31 s"


def test_an_idle_partition_is_in_no_trouble_unless_it_stops_turning():
    progress = Progress()
    for second in 0, 100:
        progress.committed({OPENINGS: 7}, {OPENINGS: 7}, second)

    assert progress.trouble(101) is None
    assert progress.trouble(200) is not None


async def test_a_partition_waits_to_build_more_while_others_have_much_on_its_way():
    load = Load()
    with load.sending(20 * 2**20):
        await load.room_to_send()
        with load.sending(20 * 2**20):
            waiting = asyncio.create_task(load.room_to_send())
            await asyncio.sleep(0)
            assert not waiting.done()
        await waiting
