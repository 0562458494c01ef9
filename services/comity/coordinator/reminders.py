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
            self._not_before[agent] = context.now() + _FIRST_PAUSE_MS
            self._due = [
                (each, party)
                for each in reversed(self._open.by_key.values())
                for party, its_agent in each.record.agents.items()
                if its_agent == agent
            ]
        while self._due and not context.outbox.is_full:
            with suppress(RestoreDiffers):  # which its next step reports
                await self._remind(*self._due.pop())
        return not self._due

    async def after_refusal(self, negotiation: OpenNegotiation, party: str, cause: str) -> None:
        """An agent remembers no draft, so it needs this one again to give another answer."""
        index = self._owing(negotiation, party)
        if index is not None and negotiation.last.draft:
            sent = negotiation.sent_again_to(party)
            sent.refusals += 1
            if sent.refusals <= MAX_REFUSED_ANSWERS:
                await self._send(negotiation, index, refusal=cause, refusals=sent.refusals)

    async def _remind(self, negotiation: OpenNegotiation, party: str) -> None:
        context, index = self._context, self._owing(negotiation, party)
        if index is None or context.now() < (sent := negotiation.sent_again_to(party)).not_before:
            return
        pause_ms = min(_FIRST_PAUSE_MS << min(sent.reminders, 20), _LONGEST_PAUSE_MS)
        sent.reminders, sent.not_before = sent.reminders + 1, context.now() + pause_ms
        if negotiation.journal.machine.phase != "joining":
            await self._send(negotiation, index)
        elif negotiation.record.worded_deal:
            deal = negotiation.worded_deal
            context.outbox.send_what_fits(announce.invitations(context, negotiation, deal, [party]))

    async def _send(self, negotiation: OpenNegotiation, party: int, **more: object) -> None:
        records = await announce.requests(self._context, negotiation, [party], **more)
        self._context.outbox.send_what_fits(records)

    def _owing(self, negotiation: OpenNegotiation, party: str) -> int | None:
        """The party's index, if it is waited for."""
        is_open = self._open.by_key.get(negotiation.key) is negotiation
        if not is_open or negotiation.last.waits_for != "parties":
            return None
        machine = negotiation.journal.machine
        index = machine.deal.parties.index(party, ())
        return index if index in machine.waiting_for() else None
