"""Finding the agreements of negotiations that ended before anybody was listening."""

import asyncio
from collections.abc import Callable

from aiokafka import TopicPartition

from comity.bus.connection import PASSING_FAULTS, Bus
from comity.bus.reading import read_backward
from comity.bus.records import Incoming, partition_of


class History:
    """Searches from the newest agreement back. All who ask meanwhile share the next search."""

    def __init__(
        self,
        bus: Bus,
        partitions: int,
        is_wanted: Callable[[bytes], bool],
        found: Callable[[Incoming], None],
    ) -> None:
        self._bus, self._partitions = bus, partitions
        self._is_wanted, self._found = is_wanted, found
        self._keys: dict[int, set[bytes]] = {}
        self._work = asyncio.Event()

    def look_for(self, key: bytes) -> None:
        self._keys.setdefault(partition_of(key, self._partitions), set()).add(key)
        self._work.set()

    async def run(self) -> None:
        while await self._work.wait():
            self._work.clear()
            by_partition, self._keys = self._keys, {}
            await asyncio.gather(*[self._search(*each) for each in by_partition.items()])

    async def _search(self, number: int, keys: set[bytes]) -> None:
        partition = TopicPartition(self._bus.topics.agreements, number)
        try:
            async with self._bus.scanner() as consumer:
                async for records in read_backward(consumer, partition):
                    for record in records:
                        if record.key in keys:
                            self._found(record)
                    if not any(map(self._is_wanted, keys)):
                        return
        except PASSING_FAULTS:
            await asyncio.sleep(1)
            for key in filter(self._is_wanted, keys):
                self.look_for(key)
