"""Claims that wait for a place, first come first served, and the endings that free one."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from comity.mandates.count import Claim, Count, Ending, PlaceKey, Verdict

Append = Callable[[Sequence[Claim | Ending]], Awaitable[None]]
"""Returns once the count has the entries."""

_CLAIMS_AT_ONCE = 100


class _Waiting(NamedTuple):
    claim: Claim
    make_way: Callable[[], bool]


class Places:
    """Nothing moves unless `run` is running. Without `append`, the count is only in memory."""

    def __init__(self, count: Count, append: Append | None = None) -> None:
        self.count = count
        self.maybe_joined: set[PlaceKey] = set()
        """Their endings count, although they have no place."""
        self._append = append or self._add
        self._waiting: dict[asyncio.Future[Verdict], _Waiting] = {}
        self._endings: dict[asyncio.Future[None], Ending] = {}
        self._changed = asyncio.Event()
        self._is_closed = False

    async def take(self, claim: Claim, make_way: Callable[[], bool]) -> Verdict:
        """Gives `wait` only if `make_way` says that the claim will be made again later."""
        verdict: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self._waiting[verdict] = _Waiting(claim, make_way)
        self.changed()
        try:
            return await verdict
        finally:
            del self._waiting[verdict]

    async def end(self, ending: Ending) -> None:
        """Returns once it is counted. The ending of what was not joined is passed over."""
        counted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._endings[counted] = ending
        self.changed()
        try:
            await counted
        finally:
            del self._endings[counted]

    def changed(self) -> None:
        self._changed.set()

    def close(self) -> None:
        """From now on `take` is cancelled, and endings are still counted."""
        self._is_closed = True
        self.changed()

    async def run(self, after_change: Callable[[], object] = lambda: None) -> None:
        """One append at a time, so that no ending overtakes the claim that it ends."""
        while True:
            self._changed.clear()
            await self._count_endings()
            if claims := self._answer_claims():
                await self._append(claims)
                continue
            after_change()
            await self._changed.wait()

    async def _count_endings(self) -> None:
        endings, places = self._endings.copy(), self.count.places
        if ours := [e for e in endings.values() if e.seat in places or e.seat in self.maybe_joined]:
            await self._append(ours)
        for counted in endings:
            with suppress(asyncio.InvalidStateError):
                counted.set_result(None)

    def _answer_claims(self) -> list[Claim]:
        """Gives those to append. One that is sure to be refused is not written."""
        ahead: dict[PlaceKey, Claim] = {}
        left = []
        for answer, (claim, make_way) in self._waiting.items():
            if self._is_closed:
                answer.cancel()
            if answer.done() or claim.seat in ahead:
                continue
            verdict = self.count.verdict(claim, ahead.values())
            if verdict == "wait":
                left.append((answer, make_way))
            elif verdict == "decline" or claim.seat in self.count.places:
                answer.set_result(verdict)
            else:
                ahead[claim.seat] = claim
                if len(ahead) == _CLAIMS_AT_ONCE:
                    break
        while left and left[-1][1]():
            left.pop()[0].set_result("wait")
        return list(ahead.values())

    async def _add(self, entries: Sequence[Claim | Ending]) -> None:
        for entry in entries:
            self.count.add(entry)
