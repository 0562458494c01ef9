"""Waking those who wait for a change, and nobody else."""

import asyncio
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class Notifier:
    def __init__(self) -> None:
        self._events: WeakValueDictionary[Hashable, asyncio.Event] = WeakValueDictionary()

    def next_change(self, key: Hashable) -> asyncio.Event:
        """Take it before looking, so that no change falls between looking and waiting."""
        return self._events.setdefault(key, asyncio.Event())

    async def until(self, key: Hashable, condition: Callable[[], T | None]) -> T:
        """Gives the condition's first true value."""
        while not (value := condition()):
            await self.next_change(key).wait()
        return value

    def notify(self, keys: Iterable[Hashable]) -> None:
        for key in keys:
            if event := self._events.pop(key, None):
                event.set()

    def notify_all(self) -> None:
        self.notify(list(self._events))
