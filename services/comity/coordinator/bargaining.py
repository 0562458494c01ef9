"""One step of a negotiation: the engine decides, and then it is journalled, announced and kept.

A command is taken, or refused, or it ends its negotiation as failed. None holds up the partition.
"""

from comity.bus.records import RECORD_OVERHEAD_BYTES
from comity.coordinator import announce
from comity.coordinator.open_negotiations import OpenNegotiations
from comity.coordinator.refusals import Refuse
from comity.coordinator.stored import OpenNegotiation, RestoreDiffers
from comity.errors import BadInput
from comity.processor.outbox import TooLarge
from comity.processor.stage import Context, Interrupted
from comity.runtime.logs import whereabouts
from comity_contracts.journal import Command, Deadline, Fail, RoundsEnded
from comity_engine import Late, Repeated, check_signature

_DELEGATED_BYTES = 2**16
"""How much one negotiation's delegated rounds may write before the others get their turn."""

_OWN_COMMANDS = "deadline", "draft"
"""Nobody could be told that one of these was refused."""
_DIVERGED = "its steps are decided otherwise now"


class Bargaining:
    def __init__(self, context: Context, open: OpenNegotiations) -> None:
        self._context, self._outbox, self._open = context, context.outbox, open
        self._state_topic = context.topics.state("coordinator")
        self.unanswered = {
            key: each for key, each in open.by_key.items() if each.last.waits_for == "coordinator"
        }
        """Those with delegated answers still to give, the longest waiting first."""

    async def take(self, negotiation: OpenNegotiation, command: Command, arrived_at: int) -> None:
        """Raises `Refuse` if the command changes nothing."""
        self._open.gateway_time.resume(negotiation, arrived_at)
        await self._step_or_fail(negotiation, command, arrived_at)
        await self.answer_delegated(negotiation)

    async def answer_delegated(self, negotiation: OpenNegotiation) -> None:
        key, enough = negotiation.key, self._outbox.size + _DELEGATED_BYTES
        self.unanswered.pop(key, None)
        while negotiation.last.waits_for == "coordinator" and key in self._open.by_key:
            if self._outbox.size > enough:
                self.unanswered[key] = negotiation
                return
            await self._step_or_fail(negotiation, None, 0)
        negotiation.rest()

    async def expire(self, negotiation: OpenNegotiation, at: int) -> None:
        """The coordinator misses no deadline of its own."""
        if (last := negotiation.last).waits_for == "parties":
            if self._open.gateway_time.put_off(negotiation):
                negotiation.rest()
                return
            self._open.gateway_time.resume(negotiation, at)
            self._outbox.note("deadline", negotiation.record.negotiation, round=last.round)
            await self._step_or_fail(negotiation, Deadline(round=last.round), at)
        elif last.waits_for == "draft":
            self._ask_for_draft_again(negotiation)
        elif negotiation.is_handed_over:
            self._open.close(negotiation)
        await self.answer_delegated(negotiation)

    def fail_all(self) -> None:
        """When commands are lost. One may have been a withdrawal, so nobody may be bound."""
        self.unanswered.clear()
        for each in [each for each in self._open.by_key.values() if not each.is_handed_over]:
            detail = "commands were deleted before they were read"
            self._fail(each, Fail(cause="input_lost"), detail, self._context.now())

    def _ask_for_draft_again(self, negotiation: OpenNegotiation) -> None:
        """The handover or its handback may have expired unread."""
        try:
            journal, more = negotiation.journal, announce.for_resolver(negotiation)
        except RestoreDiffers:
            self._fail(negotiation, Fail(cause="diverged"), _DIVERGED, self._context.now())
            return
        assert journal.machine.end
        end = journal.machine.end
        self._outbox.send_what_fits(
            [announce.handover(self._context, negotiation, journal.chain, end, more)]
        )
        self._open.deadlines.begin_wait(negotiation)

    async def _step_or_fail(
        self, negotiation: OpenNegotiation, command: Command | None, arrived_at: int
    ) -> None:
        at = max(self._context.now(), arrived_at)
        try:
            await self._step(negotiation, command, at)
        except Interrupted:
            raise
        except TooLarge as error:
            self._fail(negotiation, Fail(cause="too_large"), str(error), at)
        except RestoreDiffers:
            self._fail(negotiation, Fail(cause="diverged"), _DIVERGED, at)
        except Exception as error:
            if isinstance(error, Repeated):
                return
            if isinstance(error, BadInput) and command and command.type not in _OWN_COMMANDS:
                is_late = isinstance(error, Late)
                raise Refuse("late" if is_late else "invalid", error.sealed) from None
            self._fail(negotiation, Fail(cause="error"), whereabouts(error), at)

    async def _step(self, negotiation: OpenNegotiation, command: Command | None, at: int) -> None:
        """With no command, it gives the next delegated answer."""
        context, journal = self._context, negotiation.journal
        if command and command.type == "accept" and journal.machine.drafts:
            check_signature(negotiation.preamble(), journal.machine, command)
        written = journal.write(command, at) if command else journal.write_delegated_answer(at)
        records = [announce.journal_entry(context, negotiation, written.line)]
        if end := journal.machine.end:
            more = announce.for_resolver(negotiation, written.command)
            records.append(announce.handover(context, negotiation, journal.chain, end, more))
        elif written.decided:
            records += await announce.requests(context, negotiation)
        kept_bytes = len(negotiation.key) + len(written.command) + RECORD_OVERHEAD_BYTES
        self._outbox.require_room(self._state_topic, kept_bytes)
        self._outbox.send(records)
        self._open.keep(negotiation, written.command, begins_wait=bool(end or written.decided))
        if end:
            self._handed_over(negotiation, end)
        elif command and command.type == "extend":
            self._open.deadlines.extend(negotiation, 1000 * command.seconds)
        elif written.decided and negotiation.last.draft:
            self._outbox.note("draft", negotiation.record.negotiation, draft=negotiation.last.draft)
        elif written.decided:
            self._outbox.note("round", negotiation.record.negotiation, round=negotiation.last.round)

    def _fail(self, negotiation: OpenNegotiation, fail: Fail, detail: str, at: int) -> None:
        """Goes by what was last kept, as the state machine may be what is at fault."""
        context, chain = self._context, negotiation.stored_chain()
        end = RoundsEnded(rounds=negotiation.last.round, reason="failed")
        entry = announce.journal_entry(context, negotiation, chain.fail(at, fail, end))
        handover = announce.handover(context, negotiation, chain, end, {})
        self._outbox.note("failed", negotiation.record.negotiation, cause=detail)
        self._outbox.send_what_fits([entry, handover])
        self._handed_over(negotiation, end)

    def _handed_over(self, negotiation: OpenNegotiation, end: RoundsEnded) -> None:
        """One that has terms to decide stays open until the resolver hands it back."""
        if end.reason:
            self._open.close(negotiation)
        self._outbox.note("handed over", negotiation.record.negotiation, rounds=end.rounds)
