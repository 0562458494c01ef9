"""`comity.testing.MemoryBus`"""

import asyncio
from contextlib import suppress
from datetime import timedelta

from comity.client.results import Results
from comity.errors import BadInput
from comity.runtime.tasks import until_true
from comity.testing.exchange import Exchange
from comity.testing.transports import AgentTransport, ClientTransport

_Message = tuple[str, int]
"""An agent, and an offset in its inbox."""


class MemoryBus:
    """Stands in for Kafka, with the real coordinator and resolver on it.

    Pass it as the `bus` of a `comity.Agent` or a `comity.Client`. No deadline passes until
    `advance` is called.
    """

    def __init__(self) -> None:
        self._exchange = Exchange()
        self._left_open: set[_Message] = set()

    def __repr__(self) -> str:
        return f"MemoryBus(now={self.now})"

    @property
    def now(self) -> int:
        """In milliseconds since 1970, as deadlines are."""
        return self._exchange.logs.now

    async def settle(self, timeout: float = 1) -> None:
        """Lets the running agents handle all that they have been sent, and all that follows.

        A message that takes an agent longer than `timeout` is left open, and not waited for again.
        """
        while owed := self._owed():
            with suppress(TimeoutError):
                await asyncio.wait_for(until_true(lambda: self._owed() != owed), timeout)
                continue
            self._left_open |= owed

    async def advance(self, time: float | timedelta, *, timeout: float = 1) -> None:
        """Moves the clock by so many seconds. It settles first, and again at each deadline."""
        seconds = time.total_seconds() if isinstance(time, timedelta) else time
        if not 0 <= seconds < 2**32:
            raise BadInput.at(("time",), "must be a number of seconds, and not below 0")
        exchange, until = self._exchange, self.now + round(1000 * seconds)
        await self.settle(timeout)
        while self.now < until:
            [coordinator] = exchange.services.coordinators
            exchange.logs.now = min(until, max(self.now + 1, coordinator.wake_at or until))
            exchange.work()
            await self.settle(timeout)

    def agent_transport(self, name: str) -> AgentTransport:
        """For `comity.Agent`."""
        return AgentTransport(self._exchange, name)

    def client_transport(self, results: Results) -> ClientTransport:
        """For `comity.Client`."""
        return ClientTransport(self._exchange, results)

    def _owed(self) -> set[_Message]:
        logs, owed = self._exchange.logs, set()
        for agent, lanes in self._exchange.reading.items():
            end = logs.ends[logs.topics.inbox(agent), 0]
            owed |= {(agent, at) for lane in lanes for at in lane.position(0) if at < end}
        return owed - self._left_open
