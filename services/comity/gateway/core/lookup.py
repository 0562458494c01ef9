"""Finding a caller's negotiation by its id, on an instance that may trail the journal."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from comity.bus.connection import PASSING_FAULTS
from comity.errors import BusError, Refused
from comity.gateway.core.index import SeatRow
from comity.gateway.core.service import Gateway
from comity.gateway.core.tokens import Grant
from comity.runtime.logs import get_logger
from comity_contracts.names import require_negotiation_id
from comity_contracts.problems import quoted

log = get_logger("comity.gateway")


class Lookup:
    def __init__(self, gateway: Gateway, grant: Grant) -> None:
        self._gateway, self._grant = gateway, grant

    async def find(self, id: str) -> SeatRow:
        if row := await self._indexed(require_negotiation_id(id)):
            return row
        async with in_time(self._gateway):
            return await self.latest(id)

    async def latest_unless_closed(self, id: str) -> SeatRow:
        """Another instance may have shown the close already."""
        if (row := await self.find(id)).phase == "closed":
            return row
        async with in_time(self._gateway):
            return await self.latest(id)

    async def latest(self, id: str) -> SeatRow:
        """Another's negotiation takes the same path, and the same answer, as none at all."""
        await self._gateway.replica.catch_up_on(require_negotiation_id(id))
        if row := await self._indexed(id):
            return row
        raise Refused("unknown", f"you have no negotiation {quoted(id)}")

    async def _indexed(self, id: str) -> SeatRow | None:
        row = self._gateway.replica.index.find(self._grant.reader, id)
        if row and (objection := await self._gateway.scopes.objection(self._grant, row)):
            raise Refused("forbidden", f"{quoted(id)} is outside the mandate: {objection}")
        return row


@asynccontextmanager
async def in_time(gateway: Gateway) -> AsyncIterator[None]:
    """Around all that waits for Kafka."""
    seconds = gateway.settings.gateway_write_timeout
    retry = "A write may yet be taken up, and is safe to send again"
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise Refused("timeout", f"no verdict came within {seconds:g} s. {retry}") from None
    except (BusError, *PASSING_FAULTS) as error:
        log.error("cannot use Kafka", cause=str(error))
        raise Refused("unavailable", f"the gateway cannot use Kafka. {retry}") from None
