"""Awaiting from code that cannot: `negotiate` blocks, and may itself be inside an event loop."""

import asyncio
import os
from collections.abc import Awaitable, Coroutine
from concurrent.futures import Future, wait
from functools import cache
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop for all calls, so that a strategy can keep its connections between rounds."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="comity-strategies", daemon=True).start()
    return loop


def start_aside(work: Coroutine[object, object, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _loop(os.getpid()))


def run_aside(awaitable: Awaitable[object], timeout: float, late: object) -> object:
    """The awaitable's result, or `late` if there is none in time."""

    async def result() -> object:
        return await awaitable

    future = start_aside(result())
    try:
        return future.result() if wait([future], timeout).done else late
    finally:
        future.cancel()
