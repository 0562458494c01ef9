import asyncio
from types import SimpleNamespace

from comity.processor import ownership
from comity.processor.worker import _Worker


async def test_a_thousand_partitions_are_all_taken_over_a_few_at_a_time(monkeypatch):
    under_way, counts, all_taken = set(), [], asyncio.Event()

    async def take_over(bus, partition, held):
        under_way.add(partition.number)
        await asyncio.sleep(0)
        counts.append(len(under_way))
        under_way.remove(partition.number)
        if len(counts) == 1000:
            all_taken.set()
        return SimpleNamespace(turn=asyncio.Event().wait)

    monkeypatch.setattr(ownership, "_take_over", take_over)
    bus, service = SimpleNamespace(topics=None), SimpleNamespace(name="coordinator")
    worker = _Worker(bus, service, SimpleNamespace(partitions=1000), None)

    await worker._on_assigned(None, [SimpleNamespace(partition=n) for n in range(1000)])
    await asyncio.wait_for(all_taken.wait(), 60)
    for task in worker._tasks:
        task.cancel()

    assert max(counts) == 8
