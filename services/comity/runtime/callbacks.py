"""Calling the owner's code, so that one call that hangs holds up nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextvars import copy_context
from inspect import isawaitable, iscoroutinefunction
from threading import Thread
from typing import Any


async def call(function: Callable[[Any], Any], argument: object) -> Any:
    """What the function raises comes out as an `Exception`, and ends no task or event loop."""
    try:
        is_async = iscoroutinefunction(function)
        result = function(argument) if is_async else await _aside(function, argument)
        return await result if isawaitable(result) else result
    except (Exception, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise _ordinary(error) from None


def _aside(function: Callable[[Any], Any], argument: object) -> asyncio.Future[Any]:
    """A thread of its own: in a pool, a few calls that hang would use it up."""
    outcome: Future[Any] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(argument))
            except (StopIteration, CancelledError) as error:  # a future takes these for signals
                outcome.set_exception(_ordinary(error))
            except BaseException as error:
                outcome.set_exception(error if isinstance(error, Exception) else _ordinary(error))

    Thread(target=copy_context().run, args=(run,), name="comity-callback", daemon=True).start()
    return asyncio.wrap_future(outcome)


def _ordinary(error: BaseException) -> Exception:
    return RuntimeError(type(error).__name__).with_traceback(error.__traceback__)
