"""Following the journal's retention: what it loses is erased here, unless it is still open."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

from aiokafka import AIOKafkaProducer

from comity.bus.connection import PASSING_FAULTS, reconnecting
from comity.bus.records import Outgoing
from comity.bus.sending import send_all
from comity.bus.topics import DAY_MS
from comity.client.client import Client
from comity.errors import BusError
from comity.gateway.core.allowance import MIB
from comity.gateway.core.links import Links
from comity.gateway.core.replica import MARKER_LAG_S, Replica
from comity.gateway.core.stories import Stories
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
from comity_contracts.limits import MAX_WAIT_SECONDS

log = get_logger("comity.gateway")

RESULT_KEPT_S = 3600
"""For the parties of a negotiation that closes after its beginning has left the journal."""

_LOOK_EVERY_S = 0.5
_LAST_COPIES_S = 2
_OPENINGS_AT_ONCE = 500
_WRITE_EVERY_S = _EXPIRE_EVERY_S = 3600
_LONGEST_SILENCE_S = MAX_WAIT_SECONDS + 7 * DAY_MS / 1000
"""The longest wait, and a week for outages that put it off."""


class Retention:
    def __init__(
        self,
        replica: Replica,
        stories: Stories,
        links: Links,
        producer: AIOKafkaProducer,
        client: Client,
    ) -> None:
        self._replica, self._stories, self._links = replica, stories, links
        self._producer, self._client = producer, client

    async def run(self) -> None:
        if not await self._replica.shared_keys():
            await reconnecting(lambda: self._send([self._replica.copies.new_key()]))
        await reconnecting(self._set_clock)
        await self._replica.notifier.until(self, lambda: self._replica.is_ready)
        try:
            chores = self._keep_erasing, self._keep_copying, self._keep_writing, self._keep_expiring
            await first_to_finish(*map(reconnecting, chores), self._settle())
        finally:
            with suppress(BusError, *PASSING_FAULTS):
                await asyncio.wait_for(self._copy(self._replica.to_copy, {}), _LAST_COPIES_S)

    async def _keep_erasing(self) -> None:
        replica = self._replica
        while True:
            for partition, start in (await replica.journal_starts()).items():
                closed_before = time.monotonic() - RESULT_KEPT_S
                while serials := replica.index.cut_off(partition, start, closed_before):
                    self._erase(serials)
                    await asyncio.sleep(0)
            if broken := replica.indexer.broken:
                log.error("the journal lost entries of open negotiations", count=len(broken))
                self._erase(list(broken))
            await asyncio.sleep(_LOOK_EVERY_S)

    def _erase(self, serials: list[int]) -> None:
        self._replica.erase(serials)
        self._stories.forget()

    async def _keep_copying(self) -> None:
        replica = self._replica
        replica.to_copy |= replica.copies.openings()
        while True:
            if replica.to_copy:
                starts = await replica.journal_starts()
                openings, replica.to_copy = replica.to_copy, set()
                try:
                    await self._copy(openings, starts)
                except asyncio.CancelledError:
                    replica.to_copy |= openings
                    raise
                await replica.catch_up_on_copies()
            await asyncio.sleep(_LOOK_EVERY_S)

    async def _keep_writing(self) -> None:
        """Kafka closes a segment only as it is written to, and compacts no open one."""
        while True:
            await asyncio.sleep(_WRITE_EVERY_S)
            await self._set_clock()

    async def _keep_expiring(self) -> None:
        """Before the clock is set and the journal is read, a good link could look expired."""
        while True:
            await self._links.delete_expired()
            await asyncio.sleep(_EXPIRE_EVERY_S)

    async def _set_clock(self) -> None:
        await self._replica.clock.set(self._producer, self._replica.copies.topic)

    async def _copy(self, openings: Iterable[str], starts: dict[int, int]) -> None:
        batch: list[Outgoing] = []
        size = 0
        for count, opening in enumerate(list(openings), 1):
            if count % _OPENINGS_AT_ONCE == 0:
                await asyncio.sleep(0)
            for record in self._replica.copies.corrections(opening, starts):
                if size + record.size > MIB // 2:
                    await self._send(batch)
                    batch, size = [], 0
                batch.append(record)
                size += record.size
        await self._send(batch)

    async def _send(self, records: list[Outgoing]) -> None:
        if records:
            await send_all(self._producer, records)

    async def _settle(self) -> None:
        """An open negotiation may have closed in a stretch that was gone before it was read."""
        replica, asked = self._replica, set[int]()
        async with asyncio.TaskGroup() as lookups:
            while True:
                for serial in replica.indexer.in_doubt.keys() - asked:
                    lookups.create_task(self._erase_if_ended(serial))
                asked = set(replica.indexer.in_doubt)
                await asyncio.sleep(_LOOK_EVERY_S)

    async def _erase_if_ended(self, serial: int) -> None:
        replica, in_doubt = self._replica, self._replica.indexer.in_doubt
        if serial not in in_doubt:
            return
        id, opening = in_doubt[serial]

        async def ended() -> None:
            with suppress(TimeoutError):
                while (await self._client.result(id, _LONGEST_SILENCE_S)).opening != opening:  # noqa: ASYNC110
                    await asyncio.sleep(RESULT_KEPT_S)  # that was an earlier use of the id
            await asyncio.sleep(MARKER_LAG_S)
            await reconnecting(lambda: replica.catch_up_on(id))

        await first_to_finish(
            ended(), replica.notifier.until(opening, lambda: serial not in in_doubt)
        )
        if serial in in_doubt:
            self._erase([serial])
