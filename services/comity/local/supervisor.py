"""Keeps services running as child processes, for `comity up`."""

import asyncio
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from aiohttp import ClientError, ClientSession, ClientTimeout

from comity.errors import ComityError
from comity.local.broker import LocalBroker
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish

log = get_logger("comity.up")

_STEADY_S = 10
_QUICK_FAILURES = 5
_GRACE_S = 15


async def supervise(arguments: Sequence[str], environment: Mapping[str, str], group: int) -> None:
    """Runs `comity` with the arguments until cancelled. Gives up on one that never gets going."""
    command, failures = [sys.executable, "-m", "comity", *arguments], 0
    while failures < _QUICK_FAILURES:
        started = time.monotonic()
        child = await asyncio.create_subprocess_exec(
            *command, stdin=asyncio.subprocess.DEVNULL, env=environment, process_group=group
        )
        log.info("started", service=arguments[0], pid=child.pid)
        try:
            status = await child.wait()
        finally:
            await _end(child)
        was_killed = status < 0
        failures = 0 if was_killed or time.monotonic() - started > _STEADY_S else failures + 1
        log.warning("exited; starting it again", service=arguments[0], status=status)
        await asyncio.sleep(0.5 * 2**failures)
    raise ComityError(f"the {arguments[0]} keeps failing as it starts; its log is above")


async def watch_broker(broker: LocalBroker) -> None:
    """Raises once it exits, since the services would wait for it without end."""
    while (status := broker.process.poll()) is None:  # noqa: ASYNC110
        await asyncio.sleep(0.5)
    raise broker.failure(f"exited with status {status}")


async def until_ready(url: str) -> None:
    async with ClientSession(timeout=ClientTimeout(total=5)) as session:
        while True:
            with suppress(ClientError, TimeoutError):
                async with session.get(f"{url}/readyz") as response:
                    if response.ok:
                        return
            await asyncio.sleep(0.1)


async def _end(child: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        child.terminate()
    await first_to_finish(child.wait(), asyncio.sleep(_GRACE_S))
    with suppress(ProcessLookupError):
        child.kill()
