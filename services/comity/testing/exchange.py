"""What the agents and clients on one bus in memory share."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from comity.bus.lanes import Lane, Position
from comity.bus.records import Outgoing
from comity.errors import BusError
from comity.mandates.count import Count
from comity.testing.services import MemoryServices
from comity.testing.topics import MemoryTopics
from comity_engine import Conclusion


class Exchange:
    """It has one partition."""

    def __init__(self) -> None:
        self.logs = MemoryTopics(namespace="comity")
        self.services = MemoryServices(self.logs, Conclusion.of)
        self.reading: dict[str, Sequence[Lane]] = {}
        """The lanes of each agent that is running."""
        self.positions: dict[str, list[Position]] = {}
        """Where each of the others has stopped."""
        self.counts: defaultdict[str, Count] = defaultdict(Count)
        """Those of named mandates."""
        self._waiting: set[asyncio.Event] = set()

    def write(self, record: Outgoing) -> None:
        """The services have done all that follows from it by the time that this returns."""
        if not self.logs.takes(record):
            raise BusError(f"{record.topic} does not take a record of {record.size} bytes")
        self.logs.append(record)
        self.work()

    def work(self) -> None:
        self.services.settle()
        self.changed()

    def changed(self) -> None:
        for event in self._waiting:
            event.set()

    async def next_change(self) -> None:
        self._waiting.add(event := asyncio.Event())
        try:
            await event.wait()
        finally:
            self._waiting.remove(event)
