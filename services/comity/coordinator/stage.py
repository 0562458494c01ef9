"""What the coordinator does with each record of `openings` and `proposals`.

Time is read from the `proposals` topic. A deadline passes when a record stamped after it is read,
so every answer that reached the topic in time has been counted, however late we come to it. On a
quiet partition the coordinator sends itself a tick to have such a record.
"""

import secrets
from hmac import compare_digest

from msgspec import Raw
from msgspec.json import encode

from comity.bus.records import Envelope, Incoming, Outgoing, read_event
from comity.bus.topics import Topics
from comity.coordinator import announce
from comity.coordinator.admission import Entropy, admit, read_application
from comity.coordinator.case import Case, Entry, timeout_ms
from comity.coordinator.closed_ids import ClosedIds, Ended
from comity.coordinator.deadlines import Deadlines
from comity.coordinator.refusals import Refuse, check_route, send_receipt, send_refusal
from comity.errors import BadInput
from comity.logs import whereabouts
from comity.processor.outbox import TooLarge
from comity.processor.settings import ServiceSettings
from comity.processor.stage import Context, Interrupted, Service
from comity_contracts.commands import SIGNED_COMMANDS, Open, SignedCommand, Tick
from comity_contracts.events import Receipt
from comity_contracts.journal import BargainingCommand, Deadline, Fail
from comity_contracts.model import validate
from comity_contracts.problems import quoted
from comity_engine.commands import command_data, point_command
from comity_engine.journal import decision_data, end_data
from comity_engine.negotiation import End, Late, PointJoin, Round

_NEWEST_CLOSED = b"closed"
_TICK = Tick().model_dump_json().encode()
_TICK_EVERY_MS = 200
_NOT_YET = 2**62
_JOIN_FIELDS_BYTES = len(b'{"type":"join","party":,"playbook":}')


def coordinator(settings: ServiceSettings) -> Service:
    topics = Topics(settings.namespace)
    return Service(
        "coordinator",
        inputs=[topics.proposals, topics.openings],
        outputs=[
            *(topics.journal, topics.resolutions, topics.receipts),
            *(topics.dead_letters, topics.closed_ids),
        ],
        stage=lambda context: Coordinator(context, settings.max_open, settings.remember_ms),
        archive=topics.closed_ids,
    )


class Coordinator:
    def __init__(
        self,
        context: Context,
        max_open: int,
        remember_ms: int,
        entropy: Entropy = secrets.token_bytes,
    ) -> None:
        self._context, self._outbox = context, context.outbox
        self._max_open, self._entropy = max_open, entropy
        self._cases = {case.key: case for case in Case.all_in(context.store)}
        self._deadlines = Deadlines(self._cases)
        self._closed = ClosedIds(remember_ms)
        for block in context.archive:
            self._closed.restore(block)
        if block := context.store.get(_NEWEST_CLOSED) or b"":
            self._closed.restore(block, newest=True)
        self._unsent_waits: dict[bytes, int] = {}
        self._next_tick = 0

    @property
    def open_count(self) -> int:
        return len(self._cases)

    async def handle(self, record: Incoming) -> bool:
        context = self._context
        is_opening = record.topic == context.topics.openings
        if not is_opening and record.partition == context.partition:
            case = self._deadlines.earliest()
            if case and case.deadline < record.timestamp:
                self._outbox.note("deadline", case.charter.negotiation, round=case.last.round)
                await self._step(case, Deadline(round=case.last.round), record.timestamp)
                return False
        envelope = None
        try:
            envelope = read_event(record)
            await (self._open if is_opening else self._command)(record, envelope)
            return True
        except Interrupted:
            raise
        except Refuse as error:
            refuse = error
        except BadInput as error:
            refuse = Refuse("invalid", error.sealed, unreadable=True)
        except Exception as error:
            context.outbox.note("failed", None, cause=whereabouts(error))
            refuse = Refuse("invalid", "the coordinator failed on this record", unreadable=True)
        await send_refusal(context, record, envelope, refuse)
        return True

    async def wake(self) -> int | None:
        case, now = self._deadlines.earliest(), self._context.now()
        if case is None:
            return None
        if now > max(case.deadline, self._next_tick):
            self._next_tick = now + _TICK_EVERY_MS
            topic, id = self._context.topics.proposals, f"tick-{self._context.partition}-{now}"
            self._outbox.send([self._outbox.event(topic, case.key, "tick", id, _TICK, None)])
        return max(case.deadline, self._next_tick) + 1

    def committed(self) -> None:
        """A party's time starts when its query is on the bus, however long the commit took."""
        now = self._context.now()
        for key, wait_ms in self._unsent_waits.items():
            if case := self._cases.get(key):
                self._deadlines.set(case, max(case.last.deadline, now + wait_ms))
        self._unsent_waits.clear()

    async def _open(self, record: Incoming, envelope: Envelope) -> None:
        if envelope.type != "open":
            raise BadInput.at(("type",), f"{quoted(envelope.type)} does not belong on `openings`")
        opening = validate(Open, envelope.data)
        context, id = self._context, opening.negotiation
        check_route(context, record, id)
        application = read_application(opening)
        case = self._cases.get(id.encode())
        earlier = case.charter if case else self._closed.find(id.encode(), context.now())
        receipt = {"negotiation": id, "command": envelope.id, "metadata": opening.metadata}
        if earlier:
            if earlier.fingerprint != application.fingerprint:
                cause = "is taken by an opening with another deal, other agents or other metadata"
                raise Refuse("conflict", f"the id {quoted(id)} {cause}")
            receipt |= {"opening": earlier.opening, "state": "open" if case else "ended"}
        else:
            if len(self._cases) >= self._max_open:
                cause = f"has {len(self._cases)} open negotiations, the most it takes"
                raise Refuse("busy", f"partition {context.partition} {cause}; try again later")
            case = await admit(context, application, envelope.traceparent, self._entropy)
            self._cases[case.key] = case
            self._begin_wait(case)
            self._outbox.note("opened", id, parties=len(application.agents))
            receipt |= {"opening": case.charter.opening, "state": "new"}
        send_receipt(context, record, Receipt.model_validate(receipt), envelope.traceparent)

    async def _command(self, record: Incoming, envelope: Envelope) -> None:
        if envelope.type == "tick":
            return
        if envelope.type not in SIGNED_COMMANDS:
            known = ", ".join(SIGNED_COMMANDS)
            raise BadInput.at(("type",), f"{quoted(envelope.type)} is not one of {known}")
        command = validate(SIGNED_COMMANDS[envelope.type], envelope.data)
        case = self._case_for(record, command.negotiation)
        agent = _signer(case, command)
        try:
            await self._step(case, command, record.timestamp)
        except Late as error:
            raise Refuse("late", error.sealed, agent=agent) from None
        except BadInput as error:
            raise Refuse("invalid", error.sealed, agent=agent) from None

    def _case_for(self, record: Incoming, id: str) -> Case:
        key = id.encode()
        case = self._cases.get(key)
        if case and record.key == key and record.partition == self._context.partition:
            return case
        check_route(self._context, record, id)
        if self._closed.find(key, self._context.now()):
            raise Refuse("late", f"the negotiation {quoted(id)} has ended")
        raise Refuse("unknown", f"there is no negotiation {quoted(id)}")

    async def _step(self, case: Case, command: BargainingCommand, not_before: int) -> None:
        """Takes the command, or refuses it, or ends the case as failed: nothing blocks the rest."""
        topics = self._context.topics
        await self._context.look_up([topics.inbox(name) for name in case.charter.agents.values()])
        at = max(self._context.now(), not_before)
        try:
            self._advance(case, command, at)
        except (BadInput, Refuse) as error:
            if isinstance(command, Deadline):
                self._fail(case, "error", whereabouts(error), at)
            else:
                raise
        except TooLarge as error:
            self._fail(case, "too_large", str(error), at)
        except Exception as error:
            self._fail(case, "error", whereabouts(error), at)

    def _advance(self, case: Case, command: BargainingCommand, at: int) -> None:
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
            self._end(
                case,
                decision,
                [*records, announce.handover(context, case, chain, decision, written)],
            )
            return
        deadline = case.last.deadline
        if isinstance(decision, Round):
            deadline = chain.at + timeout_ms(negotiation)
            records += announce.queries(context, case, decision, deadline)
        self._outbox.send(records)
        case.keep(Entry(written, chain.head, chain.at, negotiation.round, deadline))
        if decision:
            self._begin_wait(case)
            self._outbox.note("round", case.charter.negotiation, round=negotiation.round)

    def _fail(self, case: Case, cause: str, detail: str, at: int) -> None:
        """Goes by what was last kept, as the engine's state may be what is at fault."""
        context, chain, end = self._context, case.chain(), End(case.last.round, "failed")
        written = Raw(encode(Fail(cause=cause).model_dump()))
        entry = announce.journal_entry(
            context, case, chain, chain.append(at, written, end_data(end))
        )
        self._outbox.note("failed", case.charter.negotiation, cause=detail)
        self._end(case, end, [entry, announce.handover(context, case, chain, end, written)])

    def _end(self, case: Case, end: End, records: list[Outgoing]) -> None:
        context, charter = self._context, case.charter
        self._outbox.send(records)
        case.drop()
        del self._cases[case.key]
        ended = Ended(charter.fingerprint, charter.opening)
        block, full = self._closed.add(case.key, ended, context.now())
        context.store.put(_NEWEST_CLOSED, None if full else block)
        if full:
            self._outbox.send([Outgoing(context.topics.closed_ids, context.partition, None, block)])
        self._outbox.note("handed over", charter.negotiation, rounds=end.rounds)

    def _begin_wait(self, case: Case) -> None:
        case.deadline = _NOT_YET
        self._unsent_waits[case.key] = case.last.deadline - case.last.at


def _signer(case: Case, command: SignedCommand) -> str:
    """The agent that plays the command's party, if the command holds that party's ticket."""
    party = command.party
    if party not in case.charter.tickets:
        try:
            parties = case.negotiation.deal.parties
            party = parties.names[parties.index(party, ("party",))]
        except BadInput as error:
            raise Refuse("invalid", error.sealed) from None
    if not compare_digest(command.ticket.encode(), case.charter.tickets[party].encode()):
        raise Refuse("forbidden", f"ticket: is not the one that was issued to {quoted(party)}")
    return case.charter.agents[party]


def _check_budget(case: Case, party: str, join_bytes: int) -> None:
    size = join_bytes - _JOIN_FIELDS_BYTES - len(encode(party))
    if size > (budget := case.charter.playbook_budget_bytes):
        cause = f"playbook: takes {size:,} bytes, and this deal leaves {budget:,} for each"
        raise Refuse("too_large", cause, agent=case.charter.agents[party])
