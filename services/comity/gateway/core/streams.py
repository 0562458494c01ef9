"""Server-sent events, whose ids mean the same on any instance, and long polls."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Hashable, Iterator
from contextlib import aclosing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from itertools import chain
from math import inf
from typing import NamedTuple, TypeVar

from comity.errors import Refused
from comity.gateway.core.allowance import MIB, SMALL_BYTES, Allowance
from comity.gateway.core.event_ids import EventIds
from comity.gateway.core.index import EventRow, SeatRow
from comity.gateway.core.redaction import access_of, shown_event
from comity.gateway.core.replica import Replica
from comity.gateway.core.responses import Responses
from comity.gateway.core.scopes import Scopes
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.tokens import Grant

T = TypeVar("T")

before_long_wait: ContextVar[Callable[[], object]] = ContextVar("before_long_wait")
"""A server sets it, to stop counting a long poll among the requests that it works on."""

_KEEP_ALIVE_S = 15
_LARGEST_EVENT = 4 * MIB
_LINE_BREAKS = {chr(code).encode(): b"\\u%04x" % code for code in (0x85, 0x2028, 0x2029)}
"""JSON may hold these as they are, but many readers of lines split at them."""

Steps = AsyncGenerator[bytes | asyncio.Event, None]
"""What to send, or what to wait for."""


class Reached(NamedTuple):
    event: EventRow | None
    write_id: Callable[[], str]
    """Good until the next step. Some ids cost too much to write for every event."""


class Streams:
    def __init__(
        self, settings: GatewaySettings, replica: Replica, responses: Responses, scopes: Scopes
    ) -> None:
        self._settings, self._replica, self._responses = settings, replica, responses
        self._scopes = scopes
        self._open: Counter[str] = Counter()
        self.ids = EventIds(replica.index, replica.partitions, replica.copies.keys)
        self._unsent = Allowance(total=96 * MIB, share=16 * MIB, patience_s=20)
        self._is_stopping = False

    def end_polls(self) -> None:
        """Each answers as if its time were up, so that none holds up a shutdown."""
        self._is_stopping = True
        self._replica.notifier.notify_all()

    @property
    def open_count(self) -> int:
        return self._open.total()

    @contextmanager
    def slot(self, grant: Grant) -> Iterator[None]:
        if self._open[grant.digest] >= (most := self._settings.gateway_max_streams_per_token):
            raise Refused("too_many", f"this token has {most:,} open streams, which is the limit")
        if self.open_count >= self._settings.gateway_max_streams:
            raise Refused("busy", "this gateway holds as many streams as it may")
        self._open[grant.digest] += 1
        try:
            yield
        finally:
            self._open[grant.digest] -= 1
            if not self._open[grant.digest]:
                del self._open[grant.digest]

    async def poll(
        self,
        grant: Grant,
        key: Hashable,
        seconds: float,
        look: Callable[[], Awaitable[T]],
        is_enough: Callable[[T], object],
    ) -> T:
        """Looks at each change under the notifier's `key`. While it waits, it is a stream."""
        replica, clock = self._replica, asyncio.get_running_loop().time
        ends_at, changed = clock() + seconds, replica.notifier.next_change(key)
        if is_enough(found := await look()) or seconds <= 0:
            return found
        with self.slot(grant):
            before_long_wait.get(lambda: None)()
            while not (is_enough(found) or self._is_stopping) and clock() < ends_at:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(min(ends_at, clock() + self._left_s(grant))):
                        await changed.wait()
                if not replica.is_ready:
                    raise Refused("unavailable", "the gateway cannot reach Kafka")
                if not replica.tokens.holds(grant):
                    raise Refused("unauthorized", "the token has expired, or has been revoked")
                changed = replica.notifier.next_change(key)
                found = await look()
        return found

    def _left_s(self, grant: Grant) -> float:
        return ((self._replica.tokens.expires_at(grant) or inf) - self._replica.clock.now()) / 1000

    def of_one(
        self, grant: Grant, row: SeatRow, last_id: str | None
    ) -> AsyncIterator[bytes] | None:
        """From the negotiation's first event to its last. None if the caller has had them all."""
        after = int(last_id) if last_id else -1
        if row.phase == "closed" and not self._replica.index.events_of(row, after):
            return None
        return self.while_allowed(grant, self._of_one(grant, row, after))

    async def _of_one(self, grant: Grant, row: SeatRow, after: int) -> Steps:
        index = self._replica.index
        while True:
            if events := index.events_of(row, after):
                for event in events:
                    after = event.number
                    async with aclosing(self._pieces(grant, event, str(after))) as pieces:
                        async for piece in pieces:
                            yield piece
            elif index.row(row.reader, row.serial).phase == "closed":
                return
            else:
                yield self._replica.notifier.next_change(row.opening)

    def of_all(self, grant: Grant, reader: str, last_id: str | None) -> AsyncIterator[bytes]:
        return self.while_allowed(
            grant, self._of_all(grant, reader, self.ids.counts(reader, last_id))
        )

    async def _of_all(self, grant: Grant, reader: str, counts: list[int]) -> Steps:
        for step in self.walk(reader, counts):
            if isinstance(step, asyncio.Event):
                yield step
            elif step.event is None:  # so that a caller who is cut off before any event has an id
                yield frame("ready", step.write_id(), b"{}")
            else:
                async with aclosing(self._pieces(grant, step.event, step.write_id())) as pieces:
                    async for piece in pieces:
                        yield piece

    def walk(self, reader: str, counts: list[int]) -> Iterator[Reached | asyncio.Event]:
        """The start, and each event after `counts`, which it advances, or what to wait for.

        It ends if events are lost before it has given them. The last id is then refused.
        """
        index, partitions = self._replica.index, range(len(counts))
        erased = [index.last_erased(reader, each).position for each in partitions]
        skips, is_first = index.skips, True
        while skips == index.skips and all(
            index.last_erased(reader, each).position <= max(counts[each], erased[each])
            for each in partitions
        ):
            batches = [index.events_on(reader, *each) for each in enumerate(counts)]
            places = [b[0].place - 1 if b else index.read.get(p, -1) for p, b in enumerate(batches)]
            write_id = partial(self.ids.write, reader, counts, places)
            if is_first:
                is_first = False
                yield Reached(None, write_id)
            elif not any(batches):
                yield self._replica.notifier.next_change(("reader", reader))
            for event in chain(*batches):
                counts[event.part], places[event.part] = event.position, event.place
                yield Reached(event, write_id)

    def id_of_now(self, reader: str) -> str:
        start = next(self.walk(reader, self.ids.counts(reader, None)))
        assert isinstance(start, Reached)
        return start.write_id()

    async def while_allowed(self, grant: Grant, steps: Steps) -> AsyncIterator[bytes]:
        """It also ends at a negotiation that is erased, or an event for which there is no room."""
        clock = asyncio.get_running_loop().time
        ping_at = clock() + _KEEP_ALIVE_S
        async with aclosing(steps):
            with suppress(Refused):
                async for step in steps:
                    if not (self._replica.is_ready and self._replica.tokens.holds(grant)):
                        return
                    if isinstance(step, asyncio.Event):
                        expires_at = clock() + self._left_s(grant)
                        with suppress(TimeoutError):
                            async with asyncio.timeout_at(min(ping_at, expires_at)):
                                await step.wait()
                            continue
                    yield step if isinstance(step, bytes) else b": ping\n\n"
                    ping_at = clock() + _KEEP_ALIVE_S

    async def _pieces(self, grant: Grant, event: EventRow, id: str) -> AsyncGenerator[bytes, None]:
        await asyncio.sleep(0)  # a reader that keeps up would otherwise have the gateway to itself
        row = self._replica.index.row(event.reader, event.serial)
        if not (shown := shown_event(event, access := access_of(grant, row), row)):
            return
        data = partial(self._responses.event, row, shown, access)
        async with aclosing(self.pieces(grant, row, shown.type, id, data)) as pieces:
            async for piece in pieces:
                yield piece

    async def pieces(
        self,
        grant: Grant,
        row: SeatRow,
        type: str,
        id: str | None,
        data: Callable[[], Awaitable[bytes]],
    ) -> AsyncGenerator[bytes, None]:
        """A large event counts against its reader's share until its last piece has been taken."""
        if await self._scopes.objection(grant, row):
            return
        room = self._unsent.held(row.reader, min(row.size, _LARGEST_EVENT))
        async with room if row.size > SMALL_BYTES else nullcontext():
            whole = frame(type, id, await data())
            last = (len(whole) - 1) // SMALL_BYTES * SMALL_BYTES
            for start in range(0, last, SMALL_BYTES):
                yield whole[start : start + SMALL_BYTES]
            whole = whole[last:]
        yield whole


def frame(type: str, id: str | None, data: bytes) -> bytes:
    """With no id, the last one stands."""
    for raw, escaped in _LINE_BREAKS.items():
        data = data.replace(raw, escaped)
    id_line = b"" if id is None else b"id: %b\n" % id.encode()
    return b"event: %b\n%bdata: %b\n\n" % (type.encode(), id_line, data)
