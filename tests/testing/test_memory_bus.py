"""What only the bus in memory does. `tests/transports` has the rest."""

import asyncio
import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import comity
from comity.testing import MemoryBus
from tests.rig.parties import DEAL, PLAYBOOKS, in_process, with_settings

ROOT = Path(__file__).parents[2]


def agent(bus, party, deal=DEAL, **options):
    return comity.Agent(deal, party=party, playbook=PLAYBOOKS[party], bus=bus, **options)


async def never(_):
    await asyncio.Future()


async def test_the_manuals_example_passes(monkeypatch):
    monkeypatch.chdir(ROOT)
    section = (ROOT / "docs/agents.md").read_text().partition("## Testing an agent")[2]
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names := {})
    [test] = [each for name, each in names.items() if name.startswith("test_")]

    await test()


async def test_a_draft_waits_until_its_deadline_and_no_longer():
    bus, closings = MemoryBus(), []
    buyer, vendor = (
        agent(bus, "buyer", approve=never),
        agent(bus, "vendor", on_close=closings.append),
    )
    async with buyer, vendor, comity.Client(bus=bus) as client:
        await client.open(DEAL)
        await bus.advance(timedelta(days=7, seconds=-1), timeout=0.1)
        assert closings == []
        await bus.advance(2, timeout=60)

        assert [(each.reason, each.by) for each in closings] == [("timeout", ["buyer"])]


async def test_one_advance_stops_at_each_deadline_so_that_agents_answer_the_rounds_after_it():
    bus, deal = MemoryBus(), with_settings(round_timeout=600)
    buyer = agent(bus, "buyer", deal, strategy=comity.concede)
    async with buyer, agent(bus, "vendor", deal, strategy=never), comity.Client(bus=bus) as client:
        negotiation, began_at = await client.open(deal), bus.now
        await bus.advance(86_400, timeout=0.1)
        agreement = await negotiation.result(60)

    assert agreement.terms == in_process(deal, vendor=lambda _: {}).terms
    assert (agreement.at - began_at) // 1000 == 600
    assert bus.now == began_at + 86_400_000


async def test_a_named_mandates_count_lasts_as_long_as_the_bus():
    bus = MemoryBus()
    async with agent(bus, "buyer", deals="any"), comity.Client(bus=bus) as client:
        reasons = []
        for _ in range(2):
            negotiation = await client.open(DEAL)
            await asyncio.wait_for(agent(bus, "vendor", mandate="slots").run(), 60)
            reasons.append((await negotiation.result(60)).decline_reason)

    assert reasons == [None, "mandate used"]


async def test_mistakes_are_refused_by_name():
    bus = MemoryBus()
    with pytest.raises(comity.BadInput, match="kafka: has no use with a `bus`"):
        comity.Client("localhost:1", bus=bus)
    with pytest.raises(comity.BadInput, match="not below 0"):
        await bus.advance(-1)
    async with agent(bus, "buyer"):
        with pytest.raises(comity.BusError, match="one agent called 'buyer' at a time"):
            await agent(bus, "buyer").run()


def test_an_agent_loads_neither_the_bus_in_memory_nor_an_http_client():
    code = "import comity, sys; comity.Agent(name='a', playbook=print); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout

    assert {"comity.testing", "aiohttp", "aiokafka"}.intersection(loaded.split()) == {"aiokafka"}
