import gc
import threading

import pytest

import comity
from comity.client.client import checked_opening
from tests.rig.outsider import read_values
from tests.rig.parties import DEAL, PLAYBOOKS, with_settings


async def test_a_large_deal_is_checked_off_the_event_loop(table, monkeypatch):
    threads = []

    def watched(*arguments):
        threads.append(threading.current_thread())
        return checked_opening(*arguments)

    monkeypatch.setattr("comity.client.client.checked_opening", watched)
    options = [str(n) for n in range(1000)]
    await table.open(DEAL | {"clauses": [{"id": id, "options": options} for id in "ab"]})

    assert [each is threading.current_thread() for each in threads] == [False]


async def test_an_id_is_taken_by_its_first_opening_while_open_and_after(table):
    first = await table.open()
    for state in "open", "ended":
        again = await table.open(id=first.id)
        with pytest.raises(comity.Refused, match="is taken") as refusal:
            await table.open(with_settings(max_rounds=1), id=first.id)
        async with table.agent("buyer"), table.agent("vendor"):
            assert await again.result(60) == await first.result(60)
        assert (again.receipt.state, refusal.value.code) == (state, "conflict")

    services = table.services
    assert len(read_values(services.kafka, services.topic("agreements"), key=first.id)) == 1


async def test_opening_a_scenario_sends_none_of_its_playbooks(table):
    negotiation = await table.open(DEAL | {"playbooks": PLAYBOOKS})

    services = table.services
    [opening] = read_values(services.kafka, services.topic("openings"), key=negotiation.id)
    assert "prefer" not in str(opening)


async def test_a_deal_too_large_for_the_bus_is_refused_with_both_sizes(table):
    with pytest.raises(
        comity.Refused, match=r"takes 5,0\d\d,\d+ bytes, and the limit is 4,194,304"
    ):
        await table.open(DEAL | {"description": "x" * 5_000_000})


async def test_with_no_coordinator_the_opener_is_told_how_to_try_again(deployment):
    assert deployment.run("topics").returncode == 0

    async with comity.Client(**deployment.connection) as client:
        with pytest.raises(
            comity.BusError, match=r"no coordinator .* 'order-1' may yet be taken up"
        ):
            await client.open(DEAL, id="order-1", timeout=1)


async def test_a_client_that_is_left_at_once_leaves_no_warning(services, recwarn):
    async with comity.Client(**services.connection):
        pass
    gc.collect()

    assert not [each for each in recwarn if "never awaited" in str(each.message)]


async def test_a_client_must_be_entered_first():
    with pytest.raises(comity.BusError, match="async with"):
        await comity.Client("127.0.0.1:1").open(DEAL)
