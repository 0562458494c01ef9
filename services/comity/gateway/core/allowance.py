"""Sharing out memory, so that it is bounded in sum and no caller takes all of it."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from comity.errors import Refused

MIB = 2**20
SMALL_BYTES = 32 * 2**10


class _Pool:
    """Serves in the order of asking, so that a large amount is not passed over for ever."""

    def __init__(self, size: int) -> None:
        self.free, self.waiting = size, 0
        self._turn, self._freed = asyncio.Lock(), asyncio.Event()

    async def take(self, amount: int) -> None:
        self.waiting += 1
        try:
            async with self._turn:
                while self.free < amount:
                    self._freed.clear()
                    await self._freed.wait()
                self.free -= amount
        finally:
            self.waiting -= 1

    def give_back(self, amount: int) -> None:
        self.free += amount
        self._freed.set()


class Allowance:
    """`total` bytes for all, and `share` of them for each caller.

    Small amounts have as much again to themselves, so they never wait behind large ones.
    """

    def __init__(
        self, total: int, share: int, patience_s: float = 30, most_waiting: int = 1000
    ) -> None:
        self._share, self._patience_s, self._most_waiting = share, patience_s, most_waiting
        self._totals = _Pool(total), _Pool(total)
        self._shares: WeakValueDictionary[Hashable, _Pool] = WeakValueDictionary()

    @asynccontextmanager
    async def held(self, caller: Hashable, size: int) -> AsyncIterator[None]:
        """Waits for room, or refuses as `busy`. More than a share counts as one share."""
        is_large, amount = size > SMALL_BYTES, min(size, self._share)
        own = self._shares.setdefault((caller, is_large), _Pool(self._share))
        async with AsyncExitStack() as taken:
            try:
                async with asyncio.timeout(self._patience_s):
                    for pool in own, self._totals[is_large]:
                        if pool.waiting >= self._most_waiting:
                            raise TimeoutError
                        await pool.take(amount)
                        taken.callback(pool.give_back, amount)
            except TimeoutError:
                cause = "the gateway has no room for more of this size just now; try again"
                raise Refused("busy", cause) from None
            yield
