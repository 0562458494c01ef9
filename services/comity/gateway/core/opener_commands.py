"""Cancelling and extending. Each returns once the journal shows it, and at once if it does."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from comity.client.client import Client
from comity.errors import Refused
from comity.gateway.core.index import SeatRow
from comity.gateway.core.replica import MARKER_LAG_S, Replica
from comity.gateway.core.shapes import Extending


@dataclass(slots=True)
class OpenerCommands:
    replica: Replica
    client: Client
    timeout_s: float

    async def cancel(self, row: SeatRow) -> None:
        await self._send(
            row,
            lambda: self.client.cancel(row.id, timeout=self.timeout_s),
            lambda: self.replica.index.row(row.reader, row.serial).is_cancelled,
        )

    async def extend(self, row: SeatRow, extending: Extending) -> None:
        """The command's id follows from the body and the wait, so a repeat adds nothing."""
        which = f"wait:{row.wait_began_at}" if extending.id is None else f"id:{extending.id}"
        id = f"{extending.seconds}:{which}"
        await self._send(
            row,
            lambda: self.client.extend(row.id, extending.seconds, key=id, timeout=self.timeout_s),
            lambda: self.replica.index.has_extension(row.serial, id),
        )

    async def _send(
        self, row: SeatRow, send: Callable[[], Awaitable[object]], is_done: Callable[[], bool]
    ) -> None:
        if is_done():
            return
        try:
            await send()
        except Refused as refusal:
            if refusal.code == "late":  # perhaps a repeat, whose first try went in
                await self.replica.catch_up_on(row.id)
                with suppress(TimeoutError):
                    shown = self.replica.notifier.until(row.opening, is_done)
                    await asyncio.wait_for(shown, MARKER_LAG_S)
            if not is_done():
                raise
        await self.replica.notifier.until(row.opening, is_done)
