"""Opening negotiations through one `comity.Client`, which must itself outlast every fault."""

import asyncio
import time
from itertools import count

from comity.errors import BusError, Refused
from tests.faults.deals import manner_of, new_id, players_of, scenario_of

PATIENCE_S = 180

_MANNERS = {"plain": 68, "countered": 10, "rejected": 3, "cancelled": 3, "brief": 3, "silent": 1}
_MANNERS |= {"tender": 10, "late": 2}
_BUSY = 20
_REPEATS = 0.03
_TRICKLE_EVERY_S = 0.1


async def until(condition, what, timeout=PATIENCE_S):
    give_up = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < give_up, f"waited {timeout} s for {what}"
        await asyncio.sleep(0.05)


async def _until_answered(send):
    while True:
        try:
            return await send()
        except BusError as error:
            if isinstance(error, Refused) or "may yet be taken up" not in str(error):
                raise


class Traffic:
    def __init__(self, client, rng):
        self._client, self._rng, self._numbers = client, rng, count()
        self._tasks = set()
        self.sent, self.accepted, self.unfinished = [], set(), set()
        self.errors = []

    def open(self, manner="plain"):
        id = new_id(self._rng, manner, next(self._numbers))
        self.sent.append(id)
        self.unfinished.add(id)
        self._spawn(self._see_through(id))
        return id

    async def play(self, negotiations):
        await self.finish([self.open() for _ in range(negotiations)])

    def in_flight(self):
        """Accepted and not ended, apart from those that are held up on purpose."""
        waiting = "held", "silent", "late"
        return {id for id in self.unfinished & self.accepted if manner_of(id) not in waiting}

    async def swell(self):
        """Returns at a moment when enough is in flight for a fault to do harm."""

        def is_busy():
            if len(self.unfinished - self.accepted) < _BUSY:
                for manner in "tender", *["plain"] * (_BUSY // 4 - 1):
                    self.open(manner)
            return len(self.in_flight()) >= _BUSY

        await until(is_busy, "negotiations to be in flight")

    async def flow(self, share, seconds, enough):
        """Opens `share` at an even pace, and then a trickle until `enough` is set."""
        started, opened = time.monotonic(), 0
        while opened < share or not enough.is_set():
            due = min(share, int(share * (time.monotonic() - started) / seconds))
            for _ in range(max(1, due - opened)):
                [manner] = self._rng.choices(list(_MANNERS), list(_MANNERS.values()))
                self.open(manner)
                opened += 1
                if self._rng.random() < _REPEATS:
                    self._spawn(self._accepted(self._rng.choice(self.sent)))
            await asyncio.sleep(_TRICKLE_EVERY_S)

    async def finish(self, ids=None):
        ids = set(self.unfinished if ids is None else ids)
        await until(lambda: self.errors or self.unfinished.isdisjoint(ids), "negotiations to end")
        assert not self.errors, self.errors[:3]

    async def close(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _see_through(self, id):
        negotiation = await self._accepted(id)
        if manner_of(id) == "cancelled":
            await asyncio.sleep(self._rng.uniform(0, 2))
            try:
                await _until_answered(lambda: self._client.cancel(id))
            except Refused as refused:
                if refused.code != "late":
                    raise
        await negotiation.result()
        self.unfinished.remove(id)

    async def _accepted(self, id):
        deal, players = scenario_of(id).deal, players_of(id)
        negotiation = await _until_answered(lambda: self._client.open(deal, id=id, **players))
        self.accepted.add(id)
        return negotiation

    def _spawn(self, work):
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)

    def _reap(self, task):
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            self.errors.append(task.exception())
