"""Trying an agreement again until the endpoint accepts it, or until it is time to give up."""

import asyncio
import random
import time
from collections.abc import Callable

from comity.gateway.webhooks.message import Message
from comity.gateway.webhooks.sender import Failure, Sender
from comity.runtime.logs import get_logger

log = get_logger("comity.webhooks")

LONGEST_WAIT_S = 300

_WARN_EVERY_S = 10


class Retries:
    def __init__(self, sender: Sender) -> None:
        self._sender, self._quiet_until = sender, 0.0
        self._made_way: dict[str, tuple[int, float]] = {}
        """By message, its attempts so far and the time to give it up."""

    def forget(self) -> None:
        self._made_way.clear()

    async def deliver(self, message: Message, make_way: Callable[[], bool]) -> str | None:
        """Gives the cause once it has given up, and nothing if it was accepted or has made way.

        Only a refusal makes way. If the endpoint is busy or away, the next would fare no better.
        """
        settings = self._sender.endpoint.settings
        attempts, give_up = self._made_way.pop(message.id, (0, 0.0))
        wait_s = LONGEST_WAIT_S if attempts else float(settings.first_retry)
        while failure := await self._sender.attempt(message):
            if (attempts := attempts + 1) == 1:
                give_up = time.monotonic() + float(settings.give_up_after)
            if (left_s := give_up - time.monotonic()) <= 0:
                return f"attempt {attempts} was the last: {failure.cause}"
            self._warn(message, failure, attempts)
            if failure.is_refusal and not failure.retry_after_s and make_way():
                self._made_way[message.id] = attempts, give_up
                break
            pause_s = min(wait_s * random.uniform(0.8, 1.2), left_s)
            await asyncio.sleep(max(pause_s, failure.retry_after_s))
            wait_s = min(2 * wait_s, LONGEST_WAIT_S)
        return None

    def _warn(self, message: Message, failure: Failure, attempts: int) -> None:
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + _WARN_EVERY_S
            log.warning(
                "webhook failed; trying again",
                endpoint=self._sender.endpoint.name,
                id=message.id,
                attempts=attempts,
                cause=failure.cause,
            )
