"""Sending an agent again what waits for its answer, so that a wait can outlast any retention.

Anybody may ask on an agent's behalf, as the messages go to that agent's own inbox. So the pause
between two reminders of one thing doubles.
"""

from contextlib import suppress

from comity.coordinator import announce
from comity.coordinator.open_negotiations import OpenNegotiations
from comity.coordinator.stored import OpenNegotiation, RestoreDiffers
from comity.processor.stage import Context
from comity_contracts.limits import MAX_REFUSED_ANSWERS

_MOST_AGENTS = 10_000
_FIRST_PAUSE_MS, _LONGEST_PAUSE_MS = 1000, 3_600_000


class Reminders:
    def __init__(self, context: Context, open: OpenNegotiations) -> None:
        self._context, self._open = context, open
        self._due: list[tuple[OpenNegotiation, str]] = []
        self._not_before: dict[str, int] = {}
        """By agent. It takes a look at every open negotiation to find an agent's."""

    async def remind(self, agent: str) -> bool:
        """False if it must be called again, once the outbox has been committed."""
        context, inbox = self._context, self._context.topics.inbox(agent)
        await context.look_up([inbox])
        is_time = context.now() >= self._not_before.get(agent, 0)
        if not self._due and is_time and inbox in context.outbox.limits:
            if len(self._not_before) > _MOST_AGENTS:
                self._not_before.clear()
            self._not_before[agent] = context.now() + _FIRST_PAUSE_MS
            self._due = [
                (each, seat)
                for each in reversed(self._open.by_key.values())
                for seat, its_agent in each.record.players().items()
                if its_agent == agent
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

    async def _remind(self, negotiation: OpenNegotiation, seat: str) -> None:
        context = self._context
        if not self._is_waited_for(negotiation, seat):
            return
        if context.now() < (sent := negotiation.sent_again_to(seat)).not_before:
            return
        pause_ms = min(_FIRST_PAUSE_MS << min(sent.reminders, 20), _LONGEST_PAUSE_MS)
        sent.reminders, sent.not_before = sent.reminders + 1, context.now() + pause_ms
        if negotiation.journal.machine.phase != "joining":
            await self._send(negotiation, seat)
        elif negotiation.record.worded_deal:
            deal = negotiation.worded_deal
            context.outbox.send_what_fits(announce.invitations(context, negotiation, deal, [seat]))

    async def _send(self, negotiation: OpenNegotiation, seat: str, **more: object) -> None:
        records = await announce.requests(self._context, negotiation, seat, **more)
        self._context.outbox.send_what_fits(records)

    def _is_waited_for(self, negotiation: OpenNegotiation, seat: str) -> bool:
        is_open = self._open.by_key.get(negotiation.key) is negotiation
        waits = is_open and negotiation.last.waits_for == "parties"
        return waits and seat in negotiation.waiting_seats()
