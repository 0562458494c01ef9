"""The agreements that a client's callers wait for."""

import asyncio
from weakref import WeakValueDictionary

from comity_contracts.events import Agreement


class Awaited:
    """The agreements seen under one id. There is more than one only if the id was used again."""

    def __init__(self) -> None:
        self._agreements: list[Agreement] = []
        self._arrived = asyncio.Event()
        self.waiting = 0

    def add(self, agreement: Agreement) -> None:
        self._agreements.append(agreement)
        self._arrived.set()

    async def agreement(self, opening: str | None) -> Agreement:
        """The one of that opening, or else the latest."""
        self.waiting += 1
        try:
            while not (found := [a for a in self._agreements if opening in (None, a.opening)]):
                self._arrived.clear()
                await self._arrived.wait()
        finally:
            self.waiting -= 1
        return max(found, key=lambda agreement: agreement.at)


class Results:
    def __init__(self) -> None:
        self.awaited: WeakValueDictionary[bytes, Awaited] = WeakValueDictionary()
        """By the negotiation's id, as a record's key has it."""

    def expect(self, id: str) -> Awaited:
        """Agreements under the id are kept for as long as the caller holds the result."""
        return self.awaited.setdefault(id.encode(), Awaited())

    def is_wanted(self, key: bytes) -> bool:
        awaited = self.awaited.get(key)
        return awaited is not None and awaited.waiting > 0
