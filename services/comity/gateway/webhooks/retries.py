"""Trying a message again until the endpoint accepts it, or until it is time to give up."""

import asyncio
import random
import time
from collections.abc import Callable

from comity.gateway.webhooks.message import Message
from comity.gateway.webhooks.sender import Failure, Sender
from comity.runtime.logs import get_logger

log = get_logger("comity.webhooks")

_WARN_EVERY_S = 10


class Retries:
    def __init__(self, sender: Sender, longest_wait_s: float) -> None:
        self._sender, self._longest_wait_s, self._quiet_until = sender, longest_wait_s, 0.0
        self._made_way: dict[str, tuple[int, float, float]] = {}
        """By message, its attempts so far, its latest wait, and the time to give it up."""

    def forget(self) -> None:
        self._made_way.clear()

    async def deliver(self, message: Message, make_way: Callable[[], bool]) -> str | None:
        """Gives the cause once it has given up, and nothing if it was accepted or has made way.

        Only a refusal makes way. If the endpoint is busy or away, the next would fare no better.
        """
        settings = self._sender.endpoint.settings
        attempts, wait_s, give_up = self._made_way.pop(message.id, (0, 0.0, 0.0))
        while failure := await self._sender.attempt(message):
            if (attempts := attempts + 1) == 1:
                wait_s = float(settings.first_retry)
                give_up = time.monotonic() + float(settings.give_up_after)
            else:
                wait_s = min(2 * wait_s, self._longest_wait_s)
            if (left_s := give_up - time.monotonic()) <= 0:
                return f"attempt {attempts} was the last: {failure.cause}"
            self._warn(message, failure, attempts)
            if failure.is_refusal and not failure.retry_after_s and make_way():
                self._made_way[message.id] = attempts, wait_s, give_up
                break
            pause_s = min(wait_s * random.uniform(0.8, 1.2), left_s)
            await asyncio.sleep(max(pause_s, failure.retry_after_s))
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
