"""Calling the owner's code, so that one call that hangs holds up nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from inspect import isawaitable, iscoroutinefunction
from threading import Thread
from typing import Any


async def call(function: Callable[[Any], Any], argument: object) -> Any:
    """A plain function gets a thread of its own: in a pool, a few that hang would use it up."""
    result = (
        function(argument) if iscoroutinefunction(function) else await _aside(function, argument)
    )
    return await result if isawaitable(result) else result


def _aside(function: Callable[[Any], Any], argument: object) -> asyncio.Future[Any]:
    outcome: Future[Any] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(argument))
            except (StopIteration, SystemExit) as error:  # neither may pass through a future
                outcome.set_exception(RuntimeError(type(error).__name__))
            except Exception as error:
                outcome.set_exception(error)

    Thread(target=copy_context().run, args=(run,), name="comity-callback", daemon=True).start()
    return asyncio.wrap_future(outcome)
