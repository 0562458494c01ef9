"""Calling the functions of a round or a draft all at once, from the running event loop."""

import asyncio
from contextlib import suppress

from comity.embedded.turn import Turn
from comity.runtime.callbacks import call


async def consult_all(turns: list[Turn]) -> list[Turn]:
    """In their own order up to the first that raised, so that who was quicker changes nothing."""
    tasks, consulted = [asyncio.create_task(_consult(turn)) for turn in turns], []
    try:
        for task in tasks:
            consulted.append(await task)
            if consulted[-1].error is not None:
                break
        return consulted
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _consult(turn: Turn) -> Turn:
    with suppress(TimeoutError):  # the strategy's own is caught inside, as its error
        async with asyncio.timeout(turn.timeout_s) as limit:
            with turn.timed() as question:
                turn.answer = await call(turn.function, question)
    turn.is_in_time &= not limit.expired()  # it may have caught its cancellation
    return turn
