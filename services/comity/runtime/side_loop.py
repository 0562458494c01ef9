"""Awaiting from code that cannot: `negotiate` blocks, and may itself be inside an event loop."""

import asyncio
import os
from collections.abc import Awaitable, Coroutine
from concurrent.futures import Future, wait
from functools import cache
from threading import Thread, current_thread
from typing import TypeVar

T = TypeVar("T")

_THREAD = "comity-strategies"


@cache
def _loop(process: int, blocked: Thread | None) -> asyncio.AbstractEventLoop:
    """One loop for all calls, so that a strategy can keep its connections between rounds."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
    return loop


def start_aside(work: Coroutine[object, object, T]) -> Future[T]:
    """A strategy that itself negotiates blocks its loop, so what it awaits needs another."""
    caller = current_thread()
    loop = _loop(os.getpid(), caller if caller.name == _THREAD else None)
    return asyncio.run_coroutine_threadsafe(work, loop)


def run_aside(awaitable: Awaitable[object], timeout: float) -> object:
    """The awaitable's result, or None if there is none in time."""
    future = start_aside(asyncio.wait_for(awaitable, None))  # which makes a coroutine of it
    try:
        return future.result() if wait([future], timeout).done else None
    finally:
        future.cancel()
