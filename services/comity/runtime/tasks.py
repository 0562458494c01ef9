"""Running things side by side until one of them ends."""

import asyncio
import gc
import signal
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")

_QUICK_BYTES = 32 * 2**10
_CHECK_EVERY_S = 0.005


async def first_to_finish(*awaitables: Awaitable[Any]) -> Any:
    """The result or error of whichever ends first. The rest are cancelled, and have ended too."""
    tasks = [asyncio.ensure_future(each) for each in awaitables]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def until_true(condition: Callable[[], object]) -> None:
    """For short waits on what many places can change."""
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(_CHECK_EVERY_S)


async def aside_if_large(size_bytes: int, work: Callable[[], T]) -> T:
    """Keeps one large deal from holding up the event loop."""
    return work() if size_bytes <= _QUICK_BYTES else await asyncio.to_thread(work)


def run_until_signalled(main: Callable[[asyncio.Event], Awaitable[object]]) -> None:
    """Runs a long-lived command. SIGTERM and Ctrl-C set the event that it is handed."""

    async def run() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(
                number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set)
            )
        await main(stop)

    collect_garbage_rarely()
    asyncio.run(run())


def collect_garbage_rarely() -> None:
    """Open negotiations hold no cycles, and at its default pace Python keeps searching them all."""
    gc.freeze()
    gc.set_threshold(100_000, 10, 10)
