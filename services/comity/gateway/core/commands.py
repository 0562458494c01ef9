"""A party's commands. Each returns once the journal shows it, and at once if it already does."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

from msgspec.json import decode, encode

from comity.bus.commands import command_record
from comity.bus.retrying_producer import RetryingProducer
from comity.bus.topics import Topics
from comity.errors import BadInput
from comity.gateway.core.index import Place
from comity.gateway.core.indexer import playbook_digest
from comity.gateway.core.replica import Replica
from comity.gateway.core.seats import Mandate
from comity.gateway.core.shapes import Joining, Proposal
from comity.gateway.core.stories import Stories
from comity.gateway.http.bodies import aside_if_large
from comity.gateway.http.problems import Rejection
from comity_contracts.commands import Propose
from comity_contracts.events import Refusal
from comity_contracts.problems import quoted
from comity_engine.negotiation.commands import command_data, point_command
from comity_engine.points.playbook import point_playbook

_MARKER_LAG_S = 0.5
"""A transaction shows on one partition a moment before it does on another."""


class Commands:
    def __init__(
        self,
        topics: Topics,
        replica: Replica,
        stories: Stories,
        courier: RetryingProducer,
        max_bytes: int,
    ) -> None:
        self._topics, self._replica, self._stories = topics, replica, stories
        self._courier, self._max_bytes = courier, max_bytes

    async def join(self, place: Place, joining: Joining, trace: str | None) -> None:
        _, points = await self._stories.deal(place)
        data = joining.playbook.as_data()
        size = len(encode(data))
        try:
            await aside_if_large(size, lambda: point_playbook(points, joining.playbook))
        except BadInput as error:
            raise BadInput(error.under("playbook")) from None
        digest = playbook_digest(data)
        if place.playbook not in (None, digest):
            raise Rejection("conflict", f"{quoted(place.party)} has joined with another playbook")
        if _is_bargaining(place):
            self._require_joined_here(place)
            mandate = Mandate(place.id, place.opening, place.reader, digest, joining.strategy)
            if not self._replica.mandates.has(mandate):
                await self._courier.send(mandate.record(self._topics))
                await self._replica.catch_up_on(place.id)
        await self._send(place, "join", {"playbook": data}, trace, lambda p: p.playbook == digest)

    async def propose(self, place: Place, proposal: Proposal, trace: str | None) -> None:
        _, points = await self._stories.deal(place)
        typed = Propose(party=place.party or "", round=proposal.round, offers=proposal.offers)
        offers = decode(encode(command_data(points, point_command(points, typed))["offers"]))

        def is_done(now: Place) -> bool:
            line = self._replica.index.proposal(now, proposal.round)
            return line is not None and decode(line)["command"]["offers"] == offers

        self._require_joined_here(place)
        await self._send(place, "propose", {"round": typed.round, "offers": offers}, trace, is_done)

    async def leave(
        self, place: Place, type: Literal["decline", "withdraw"], trace: str | None
    ) -> None:
        self._require_joined_here(place)
        await self._send(place, type, {}, trace, lambda now: now.left_by == type)

    def _require_joined_here(self, place: Place) -> None:
        if place.playbook and _is_bargaining(place) and not self._replica.mandates.of(place):
            cause = "joined over Kafka, and a gateway answers only for those who joined through one"
            raise Rejection("conflict", f"{quoted(place.party)} {cause}")

    async def _send(
        self,
        place: Place,
        type: str,
        content: dict[str, Any],
        trace: str | None,
        is_done: Callable[[Place], bool],
    ) -> None:
        inboxes, until = self._replica.inboxes, self._replica.notifier.until
        opening, agent = place.opening, place.reader
        command = secrets.token_hex(12)
        refusals: list[Refusal] = []

        def now() -> Place:
            return self._replica.index.place(agent, place.serial)

        def is_settled() -> bool:
            return is_done(latest := now()) or not _is_bargaining(latest)

        await until(opening, lambda: is_settled() or inboxes.seat(opening, agent))
        if not is_settled() and (seat := inboxes.seat(opening, agent)):
            record = command_record(self._topics, agent, seat, type, content, trace, command)
            if record.size > self._max_bytes:
                cause = f"takes {record.size:,} bytes, and the bus carries {self._max_bytes:,}"
                raise Rejection("too_large", f"the command {cause}")
            inboxes.awaited[command] = opening, refusals
            try:
                await self._courier.send(record)
                await until(opening, lambda: bool(refusals) or is_settled())
            finally:
                del inboxes.awaited[command]
        if refusals and refusals[0].code == "late":  # perhaps a repeat, whose first try went in
            await self._replica.catch_up_on(place.id)
            with suppress(TimeoutError):
                await asyncio.wait_for(until(opening, is_settled), _MARKER_LAG_S)
        if is_done(now()):
            return
        if refusals:
            raise Rejection(refusals[0].code, refusals[0].cause)
        raise Rejection("late", f"the negotiation {quoted(place.id)} has ended")


def _is_bargaining(place: Place) -> bool:
    return place.phase in ("joining", "rounds")
