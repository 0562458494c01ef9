"""Calling the owner's code, so that one call that hangs holds up nothing else."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextvars import copy_context
from functools import partial
from inspect import isawaitable, iscoroutinefunction
from threading import Lock, Thread
from typing import Any

MAX_THREADS = 128
"""For each of the owner's functions, so that one that hangs takes none from the others."""

_START_AGAIN_S = 0.5


class Threads:
    """So many calls at once, and the rest in their order.

    Unlike with a `ThreadPoolExecutor`, a call that hangs does not keep the program from exiting.
    """

    def __init__(self, most: int) -> None:
        self._most, self._running, self._lock = most, 0, Lock()
        self._waiting: OrderedDict[Future[Any], Callable[[], Any]] = OrderedDict()

    async def run(self, work: Callable[[], Any]) -> Any:
        outcome: Future[Any] = Future()
        with self._lock:
            self._waiting[outcome] = partial(copy_context().run, work)
        try:
            while not self._add_thread():  # noqa: ASYNC110
                await asyncio.sleep(_START_AGAIN_S)
            return await asyncio.wrap_future(outcome)
        finally:
            with self._lock:
                self._waiting.pop(outcome, None)

    def _add_thread(self) -> bool:
        """Whether some thread will come to the calls that wait."""
        with self._lock:
            if self._running < self._most:
                try:
                    Thread(target=self._work, name="comity-callback", daemon=True).start()
                except RuntimeError:  # the system allows no more
                    return self._running > 0
                self._running += 1
        return True

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._running -= 1
                    return
                outcome, work = self._waiting.popitem(last=False)
            if outcome.set_running_or_notify_cancel():
                _settle(outcome, work)


async def call(
    function: Callable[[Any], Any], argument: object, threads: Threads | None = None
) -> Any:
    """What the function raises comes out as an `Exception`, and ends no task or event loop.

    A plain function runs on one of the `threads`, or else on a thread of its own.
    """
    try:
        if iscoroutinefunction(function):
            result = function(argument)
        else:
            result = await (threads or Threads(1)).run(partial(function, argument))
        return await result if isawaitable(result) else result
    except (Exception, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise _ordinary(error) from None


def _settle(outcome: Future[Any], work: Callable[[], Any]) -> None:
    try:
        outcome.set_result(work())
    except (StopIteration, CancelledError) as error:  # a future takes these for signals
        outcome.set_exception(_ordinary(error))
    except BaseException as error:
        outcome.set_exception(error if isinstance(error, Exception) else _ordinary(error))


def _ordinary(error: BaseException) -> Exception:
    return RuntimeError(type(error).__name__).with_traceback(error.__traceback__)
