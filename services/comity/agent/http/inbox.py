"""The messages that an agent has in hand from a gateway, and how far it has got with closings.

The gateway sends all that still waits whenever the stream begins, so only closings need a
bookmark. A message for which there is no room costs only its id, and is fetched later.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any

from msgspec.json import decode, encode

from comity.agent.handlers import Reply
from comity.agent.limits import LONGEST_RETRY_S, MAX_BYTES_IN_HAND, MAX_IN_HAND
from comity.agent.session import Session, inbox_event
from comity.errors import BadInput, BusError, Refused
from comity.gateway_client.connection import Connection, path_of
from comity.runtime.logs import get_logger
from comity.runtime.tasks import first_to_finish
from comity_contracts.events import InboxEvent
from comity_contracts.limits import MAX_OWED_CLOSINGS

log = get_logger("comity.agent")

_NO_TICKET = {"ticket": "", "partition": 0}
"""The gateway keeps those, and the token stands for them."""
_SAVE_EVERY_S = 1
_LAST_SAVE_S = 2
_FETCHED_AT_ONCE = 16

_Key = tuple[str, str, object]
"""A message's negotiation, its kind, and its round or draft."""


@dataclass(slots=True)
class _Room:
    """For one kind of message, so that trouble with one holds up no other."""

    kind: str
    in_hand: int = 0
    bytes: int = 0
    left_out: dict[str, None] = field(default_factory=dict)
    """The negotiations whose messages found no room, in the order in which they came."""
    set_aside: dict[str, float] = field(default_factory=dict)
    """Those whose work was stuck, each with the time at which it is due again."""

    @property
    def free(self) -> int:
        has_bytes = self.bytes < MAX_BYTES_IN_HAND[self.kind]
        return max(0, MAX_IN_HAND[self.kind] - self.in_hand) * has_bytes

    def due(self) -> list[str]:
        while self.set_aside and next(iter(self.set_aside.values())) <= time.monotonic():
            del self.set_aside[negotiation := next(iter(self.set_aside))]
            self.left_out[negotiation] = None
        return list(islice(self.left_out, min(self.free, _FETCHED_AT_ONCE)))


@dataclass(slots=True, eq=False, repr=False)
class Message:
    event: InboxEvent
    offset: int
    key: _Key
    size: int
    _inbox: "Inbox"
    traceparent: str | None
    partition: int = 0

    def done(self) -> None:
        self._inbox.release(self, is_done=True)

    def make_way(self) -> bool:
        return self._inbox.set_aside(self)

    def reply(self, reply: Reply) -> None:
        self._inbox.send(self, reply)


class Inbox:
    def __init__(
        self,
        connection: Connection,
        session: Session,
        send: Callable[[Message, Reply], None],
        closed: Callable[[], object],
    ) -> None:
        self._connection, self._session, self.send = connection, session, send
        self._closed, self._is_fetching = closed, False
        self.caught_up = asyncio.Event()
        """Set once all that waited, and every closing since the bookmark, has come."""
        self.unhandled: dict[str, str] = {}
        """By the negotiation of each closing that is not done, the id of the event before it."""
        self._rooms = {kind: _Room(kind) for kind in MAX_IN_HAND}
        self._in_hand: dict[_Key, Message] = {}
        self._offsets, self._has_room = count(), asyncio.Event()

    def is_empty(self, *, closings_only: bool) -> bool:
        later = any(room.left_out or room.set_aside for room in self._rooms.values())
        others = self._in_hand or self._is_fetching or later
        return self.caught_up.is_set() and not self.unhandled and (closings_only or not others)

    async def run(self) -> None:
        self._saved = (await self._connection.request("GET", "/inbox/bookmark")).data
        self._last_id: str = self._saved["last_event_id"]
        self.unhandled = dict.fromkeys(self._saved["owed"], self._last_id)
        self._rooms["closing"].left_out = dict.fromkeys(self.unhandled)
        # A first start has none yet, and must join nothing whose closing the next could miss.
        await self._connection.request("PUT", "/inbox/bookmark", self._saved)
        try:
            await first_to_finish(self._follow(), self._fetch_left_out(), self._keep_saving())
        finally:
            with suppress(BusError, Refused, TimeoutError):  # then some closings come again
                await asyncio.wait_for(self._save(), _LAST_SAVE_S)

    async def _follow(self) -> None:
        while True:
            try:
                async with aclosing(self._connection.events("/inbox", self._last_id)) as events:
                    async for type, id, data in events:
                        if type == "ready":
                            self.caught_up.set()
                        elif type in self._rooms:
                            self._take(decode(data), len(data), next(self._offsets))
                        self._last_id = id or self._last_id
            except Refused as refusal:
                if refusal.code not in ("gone", "invalid") or self._last_id == "0":
                    raise
                log.error("closings may have been erased; all that are left come again")
                self._last_id = "0"

    def _take(self, data: dict[str, Any], size: int, offset: int) -> None:
        negotiation, kind = data["negotiation"], data["type"]
        key, room = (negotiation, kind, data.get("round") or data.get("number")), self._rooms[kind]
        if kind == "closing":
            self.unhandled.setdefault(negotiation, self._last_id)
            self._closed()
        if key in self._in_hand:  # the stream has begun again
            return
        room.set_aside.pop(negotiation, None)
        if not room.free:
            room.left_out[negotiation] = None
            return
        try:
            event = inbox_event(kind, _NO_TICKET | data)
        except BadInput as error:
            log.error("unreadable message", negotiation=negotiation, cause=error.sealed)
            self.unhandled.pop(negotiation, None)
            return
        assert event is not None
        message = Message(event, offset, key, size, self, data.get("traceparent"))
        self._in_hand[key] = message
        room.in_hand, room.bytes = room.in_hand + 1, room.bytes + size
        self._session.handle(message)

    def hand_over_again(self, message: Message, event: InboxEvent) -> None:
        message.event = event
        self._session.handle(message)

    def release(self, message: Message, *, is_done: bool) -> None:
        if self._in_hand.get(message.key) is message:
            del self._in_hand[message.key]
            room = self._rooms[message.event.type]
            room.in_hand, room.bytes = room.in_hand - 1, room.bytes - message.size
            if is_done and room.kind == "closing":
                self.unhandled.pop(message.event.negotiation, None)
            if room.left_out:
                self._has_room.set()

    def set_aside(self, message: Message) -> bool:
        if (room := self._rooms[message.event.type]).free:
            return False
        room.set_aside[message.event.negotiation] = time.monotonic() + LONGEST_RETRY_S
        self.release(message, is_done=False)
        return True

    async def _fetch_left_out(self) -> None:
        while True:
            self._has_room.clear()
            if due := [(room, each) for room in self._rooms.values() for each in room.due()]:
                self._is_fetching = True
                await asyncio.gather(*(self._fetch(*each) for each in due))
                self._is_fetching = False
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._has_room.wait(), LONGEST_RETRY_S / 10)

    async def _fetch(self, room: _Room, negotiation: str) -> None:
        """Its offset is taken first, so that a closing which comes meanwhile counts as later."""
        offset, data = next(self._offsets), None
        room.left_out.pop(negotiation, None)
        try:
            data = (await self._connection.request("GET", path_of(negotiation, "/inbox"))).data
        except Refused as refusal:
            log.error("a message is lost", negotiation=negotiation, cause=str(refusal))
        if data and data["type"] == room.kind:  # the stream brings any later one
            self._take(data, len(encode(data)), offset)
        elif room.kind == "closing":
            self.unhandled.pop(negotiation, None)

    async def _keep_saving(self) -> None:
        while True:
            await asyncio.sleep(_SAVE_EVERY_S)
            await self._save()

    async def _save(self) -> None:
        """If too many closings are owed to name them all, some that are done will come again."""
        oldest = list(islice(self.unhandled, MAX_OWED_CLOSINGS + 1))
        owed, later = oldest[:MAX_OWED_CLOSINGS], oldest[MAX_OWED_CLOSINGS:]
        last_id = self.unhandled[later[0]] if later else self._last_id
        if (bookmark := {"last_event_id": last_id, "owed": owed}) != self._saved:
            await self._connection.request("PUT", "/inbox/bookmark", bookmark)
            self._saved = bookmark
