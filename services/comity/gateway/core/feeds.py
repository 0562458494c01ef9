"""Two streams of the protocol's messages: an agent's inbox, and a caller's agreements.

Both pass over the events of `streams`, so they have its ids. `ready` comes once one has caught up.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from msgspec.json import encode

from comity.gateway.core.index import EventRow, Index, SeatRow
from comity.gateway.core.messages import Messages, inbox_type
from comity.gateway.core.redaction import access_of
from comity.gateway.core.streams import Steps, Streams, frame
from comity.gateway.core.tokens import Grant

_MESSAGE_FOR = {"opened": "invitation", "query": "query", "draft": "draft", "closed": "closing"}


class Feeds:
    def __init__(self, index: Index, streams: Streams, messages: Messages) -> None:
        self._index, self._streams, self._messages = index, streams, messages

    def of(self, grant: Grant, last_id: str | None, *, is_inbox: bool) -> AsyncIterator[bytes]:
        counts = self._streams.ids.counts(grant.reader, last_id)
        return self._streams.while_allowed(grant, self._steps(grant, counts, is_inbox))

    async def _steps(self, grant: Grant, counts: list[int], is_inbox: bool) -> Steps:
        """An inbox begins with all that waits, so of the events so far it needs only closings."""
        reader, is_ready = grant.reader, False
        so_far = self._streams.ids.counts(reader, None)
        waiting = self._index.waits_of(reader) if is_inbox else []
        for step in self._streams.walk(reader, counts):
            if isinstance(step, asyncio.Event):
                if not is_ready:
                    is_ready = True
                    yield frame("ready", None, b"{}")
                yield step
                continue
            event, write_id = step
            if event is None:
                yield frame("start", write_id(), b"{}")
                while waiting:
                    await asyncio.sleep(0)
                    serial, decided = waiting.pop()
                    row = self._index.row(reader, serial)
                    if row.decided == decided and (type := inbox_type(row, access_of(grant, row))):
                        async with aclosing(self._pieces(grant, row, type, None)) as pieces:
                            async for piece in pieces:
                                yield piece
                continue
            await asyncio.sleep(0)
            is_new = event.position > so_far[event.part]
            if found := self._message_at(grant, event, is_inbox, is_new):
                async with aclosing(self._pieces(grant, *found, write_id())) as pieces:
                    async for piece in pieces:
                        yield piece
            if not is_ready and all(now >= then for now, then in zip(counts, so_far, strict=True)):
                is_ready = True
                yield frame("ready", write_id(), b"{}")

    def _message_at(
        self, grant: Grant, event: EventRow, is_inbox: bool, is_new: bool
    ) -> tuple[SeatRow, str] | None:
        """Its seat and its type, unless it has been answered or overtaken."""
        may_end = event.type in ("closed", "entry")  # the operator has only entries
        if not (may_end or (is_inbox and is_new and event.type in _MESSAGE_FOR)):
            return None
        row = self._index.row(event.reader, event.serial)
        if event.type != "opened" and event.entry != row.decided:
            return None
        if not is_inbox:
            return (row, "agreement") if row.phase == "closed" else None
        type = inbox_type(row, access_of(grant, row))
        return (row, type) if type and type == _MESSAGE_FOR.get(event.type) else None

    def _pieces(
        self, grant: Grant, row: SeatRow, type: str, id: str | None
    ) -> AsyncGenerator[bytes, None]:
        async def data() -> bytes:
            return encode(await self._messages.of(row, type, access_of(grant, row)))

        return self._streams.pieces(grant, row, type, id, data)
