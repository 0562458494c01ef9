"""One step of a negotiation: the engine decides, and then it is journalled, announced and kept.

A command is taken, or refused, or it ends its negotiation as failed. None holds up the partition.
"""

from msgspec import Raw
from msgspec.json import encode

from comity.bus.records import RECORD_OVERHEAD_BYTES
from comity.coordinator import announce
from comity.coordinator.open_negotiations import OpenNegotiations
from comity.coordinator.refusals import Refuse
from comity.coordinator.stored import Case, Entry, timeout_ms
from comity.errors import BadInput
from comity.processor.outbox import TooLarge
from comity.processor.stage import Context, Interrupted
from comity.runtime.logs import whereabouts
from comity_contracts.journal import BargainingCommand, Deadline, Fail
from comity_engine.journal.chain import decision_data, end_data
from comity_engine.negotiation.commands import command_data, point_command
from comity_engine.negotiation.phases import End, Late, PointJoin

_JOIN_FIELDS_BYTES = len(b'{"type":"join","party":,"playbook":}')


class Bargaining:
    def __init__(self, context: Context, docket: OpenNegotiations) -> None:
        self._context, self._outbox, self._docket = context, context.outbox, docket
        self._state_topic = context.topics.state("coordinator")

    async def take(self, case: Case, command: BargainingCommand, arrived_at: int) -> None:
        """Raises `Refuse` if the command changes nothing."""
        at = max(self._context.now(), arrived_at)
        try:
            await self._step(case, command, at)
        except (Interrupted, Refuse):
            raise
        except BadInput as error:
            raise Refuse("late" if isinstance(error, Late) else "invalid", error.sealed) from None
        except TooLarge as error:
            self._fail(case, "too_large", str(error), at)
        except Exception as error:
            self._fail(case, "error", whereabouts(error), at)

    async def expire(self, case: Case, at: int) -> None:
        self._outbox.note("deadline", case.charter.negotiation, round=case.last.round)
        try:
            await self.take(case, Deadline(round=case.last.round), at)
        except Refuse as error:
            self._fail(case, "error", whereabouts(error), at)

    async def _step(self, case: Case, command: BargainingCommand, at: int) -> None:
        context, negotiation = self._context, case.negotiation
        in_points = point_command(negotiation.deal, command)
        written = Raw(encode(command_data(negotiation.deal, in_points)))
        if isinstance(in_points, PointJoin):
            _check_budget(case, negotiation.deal.parties.names[in_points.party], len(written))
        decision = negotiation.step(in_points)
        chain = case.chain()
        line = chain.append(at, written, decision_data(negotiation.deal, decision))
        records = [announce.journal_entry(context, case, chain, line)]
        if isinstance(decision, End):
            records.append(announce.handover(context, case, chain, decision, written))
            self._outbox.send(records)
            self._hand_over(case, decision)
            return
        deadline = case.last.deadline
        if decision:
            deadline = chain.at + timeout_ms(negotiation)
            records += await announce.queries(context, case, decision, deadline)
        kept_bytes = len(case.key) + len(written) + RECORD_OVERHEAD_BYTES
        self._outbox.require_room(self._state_topic, kept_bytes)
        self._outbox.send(records)
        case.keep(Entry(written, chain.head, chain.at, negotiation.round, deadline))
        if decision:
            self._docket.deadlines.begin_wait(case)
            self._outbox.note("round", case.charter.negotiation, round=negotiation.round)

    def _fail(self, case: Case, cause: str, detail: str, at: int) -> None:
        """Goes by what was last kept, as the engine's state may be what is at fault."""
        context, chain, end = self._context, case.chain(), End(case.last.round, "failed")
        written = Raw(encode(Fail(cause=cause).model_dump()))
        line = chain.append(at, written, end_data(end))
        entry = announce.journal_entry(context, case, chain, line)
        self._outbox.note("failed", case.charter.negotiation, cause=detail)
        self._outbox.send_what_fits([entry, announce.handover(context, case, chain, end, written)])
        self._hand_over(case, end)

    def _hand_over(self, case: Case, end: End) -> None:
        self._docket.close(case)
        self._outbox.note("handed over", case.charter.negotiation, rounds=end.rounds)


def _check_budget(case: Case, party: str, join_bytes: int) -> None:
    size = join_bytes - _JOIN_FIELDS_BYTES - len(encode(party))
    if size > (budget := case.charter.playbook_budget_bytes):
        cause = f"playbook: takes {size:,} bytes, and this deal leaves {budget:,} for each"
        raise Refuse("too_large", cause)
