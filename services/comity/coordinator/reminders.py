"""Sending an agent again what waits for its answer, so that a wait can outlast any retention.

Anybody may ask on an agent's behalf, as the messages go to that agent's own inbox. So the pause
between two reminders of one thing doubles.
"""

from collections.abc import Iterable
from contextlib import suppress

from comity.coordinator import announce
from comity.coordinator.open_negotiations import OpenNegotiations
from comity.coordinator.stored import OpenNegotiation, RestoreDiffers
from comity.processor.stage import Context
from comity_contracts.commands import Remind
from comity_contracts.limits import MAX_REFUSED_ANSWERS
from comity_contracts.names import is_guest

_MOST_AGENTS = 10_000
_FIRST_PAUSE_MS, _LONGEST_PAUSE_MS = 1000, 3_600_000


class Reminders:
    def __init__(self, context: Context, open: OpenNegotiations) -> None:
        self._context, self._open = context, open
        self._due: list[tuple[OpenNegotiation, str]] = []
        self._not_before: dict[str, int] = {}
        """By agent. It takes a look at every open negotiation to find an agent's."""

    async def remind(self, command: Remind) -> bool:
        """False if it must be called again, once the outbox has been committed."""
        context, inbox = self._context, self._context.topics.inbox(command.agent)
        await context.look_up([inbox])
        if not self._due and inbox in context.outbox.limits:
            self._due = [
                (each, seat)
                for each in self._to_search(command)
                for seat, agent in each.record.players().items()
                if agent == command.agent
            ]
        while self._due and not context.outbox.is_full:
            negotiation, seat = self._due.pop()
            with suppress(RestoreDiffers):  # which its next step reports
                await self._remind(negotiation, seat)
            negotiation.rest()
        return not self._due

    async def after_refusal(self, negotiation: OpenNegotiation, seat: str, cause: str) -> None:
        """An agent remembers no draft, so it needs this one again to give another answer."""
        if self._is_waited_for(negotiation, seat) and negotiation.last.draft:
            sent = negotiation.sent_again_to(seat)
            sent.refusals += 1
            if sent.refusals <= MAX_REFUSED_ANSWERS:
                await self._send(negotiation, seat, refusal=cause, refusals=sent.refusals)

    def _to_search(self, command: Remind) -> Iterable[OpenNegotiation]:
        by_key, agent, now = self._open.by_key, command.agent, self._context.now()
        if command.negotiation is not None:
            return filter(None, [by_key.get(command.negotiation.encode())])
        if is_guest(agent) or now < self._not_before.get(agent, 0):
            return ()
        if len(self._not_before) > _MOST_AGENTS:
            self._not_before.clear()
        self._not_before[agent] = now + _FIRST_PAUSE_MS
        return reversed(by_key.values())

    async def _remind(self, negotiation: OpenNegotiation, seat: str) -> None:
        """A guest's invitation is only its ticket, which it needs at any time, to withdraw."""
        context, for_guest = self._context, is_guest(negotiation.record.players()[seat])
        if not (
            self._is_open(negotiation) if for_guest else self._is_waited_for(negotiation, seat)
        ):
            return
        if context.now() < (sent := negotiation.sent_again_to(seat)).not_before:
            return
        pause_ms = min(_FIRST_PAUSE_MS << min(sent.reminders, 20), _LONGEST_PAUSE_MS)
        sent.reminders, sent.not_before = sent.reminders + 1, context.now() + pause_ms
        if negotiation.journal.machine.phase != "joining" and not for_guest:
            await self._send(negotiation, seat)
        elif negotiation.record.worded_deal:
            deal = negotiation.worded_deal
            context.outbox.send_what_fits(announce.invitations(context, negotiation, deal, [seat]))

    async def _send(self, negotiation: OpenNegotiation, seat: str, **more: object) -> None:
        records = await announce.requests(self._context, negotiation, seat, **more)
        self._context.outbox.send_what_fits(records)

    def _is_open(self, negotiation: OpenNegotiation) -> bool:
        is_held = self._open.by_key.get(negotiation.key) is negotiation
        return is_held and not negotiation.is_handed_over

    def _is_waited_for(self, negotiation: OpenNegotiation, seat: str) -> bool:
        waits = self._is_open(negotiation) and negotiation.last.waits_for == "parties"
        return waits and seat in negotiation.waiting_seats()
