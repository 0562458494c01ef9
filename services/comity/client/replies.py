"""Following `receipts` and `agreements`, and handing each record to whoever waits for it."""

import asyncio
from itertools import chain
from weakref import WeakValueDictionary

from aiokafka import AIOKafkaConsumer

from comity.bus.reading import polls
from comity.bus.records import Incoming, passed_over_if_unreadable, read_event
from comity.bus.topics import Topics
from comity_contracts.events import Agreement, Receipt
from comity_contracts.model import M, validate


class Awaited:
    """The agreements seen under one id. There is more than one only if the id was used again."""

    def __init__(self) -> None:
        self.agreements: list[Agreement] = []
        self.arrived = asyncio.Event()
        self.waiting = 0

    async def agreement(self, opening: str | None) -> Agreement:
        """The one of that opening, or else the latest."""
        self.waiting += 1
        try:
            while not (found := [a for a in self.agreements if opening in (None, a.opening)]):
                self.arrived.clear()
                await self.arrived.wait()
        finally:
            self.waiting -= 1
        return max(found, key=lambda agreement: agreement.at)


class Replies:
    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self.receipts: dict[str, asyncio.Future[Receipt]] = {}
        """By the id of the command."""
        self._awaited: WeakValueDictionary[bytes, Awaited] = WeakValueDictionary()

    def expect(self, key: bytes) -> Awaited:
        """Agreements under the key are kept for as long as the caller holds the result."""
        return self._awaited.setdefault(key, Awaited())

    def is_wanted(self, key: bytes) -> bool:
        awaited = self._awaited.get(key)
        return awaited is not None and awaited.waiting > 0

    def take(self, record: Incoming) -> None:
        awaited = self._awaited.get(record.key or b"")
        if awaited is None:
            return
        if record.topic == self._topics.agreements:
            if agreement := read_published(Agreement, record):
                awaited.agreements.append(agreement)
                awaited.arrived.set()
        elif receipt := read_published(Receipt, record):
            waiter = self.receipts.get(receipt.command or "")
            if waiter and not waiter.done():
                waiter.set_result(receipt)

    async def follow(self, consumer: AIOKafkaConsumer) -> None:
        async for batches in polls(consumer):
            for record in chain(*batches):
                self.take(record)


def read_published(model: type[M], record: Incoming) -> M | None:
    with passed_over_if_unreadable(record):
        return validate(model, read_event(record).data)
    return None
