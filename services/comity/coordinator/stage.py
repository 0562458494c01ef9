"""What the coordinator does with each record of `openings`, `proposals` and `handbacks`.

Time is read from the `proposals` topic. A deadline passes when a record stamped after it is read,
so every answer that reached the topic in time has been counted, however late we come to it. On a
quiet partition the coordinator sends itself a tick to have such a record.
"""

import secrets
from collections.abc import Sequence
from contextlib import nullcontext

from comity.bus.records import Envelope, Incoming, read_event
from comity.bus.topics import Topics
from comity.coordinator import refusals
from comity.coordinator.admission import Admission, Entropy, is_slow_to_read
from comity.coordinator.bargaining import Bargaining
from comity.coordinator.memory import Memory
from comity.coordinator.open_negotiations import OpenNegotiations
from comity.coordinator.parsing import parse
from comity.coordinator.refusals import Refuse, check_route, check_ticket
from comity.coordinator.reminders import Reminders
from comity.coordinator.room import require_room_for_drafts, require_room_for_playbook
from comity.coordinator.stored import OpenNegotiation
from comity.processor.settings import ServiceSettings
from comity.processor.stage import Context, Interrupted, Service, read_from_service
from comity.runtime.logs import whereabouts
from comity_contracts.commands import (
    OPENERS_COMMANDS,
    TICKETED_COMMANDS,
    Join,
    Open,
    Remind,
    Tick,
    TicketedCommand,
)
from comity_contracts.events import Handback, Receipt
from comity_contracts.journal import Drafted
from comity_contracts.model import validate
from comity_contracts.problems import BadInput, quoted

_TICK = Tick().model_dump_json().encode()
_TICK_EVERY_MS = 200
_AT_ONCE = nullcontext()


def coordinator(settings: ServiceSettings, entropy: Entropy = secrets.token_bytes) -> Service:
    topics = Topics(settings.namespace)
    return Service(
        "coordinator",
        inputs=[topics.proposals, topics.handbacks, topics.openings],
        outputs=[
            *(topics.journal, topics.resolutions, topics.receipts),
            *(topics.dead_letters, topics.closed_ids),
        ],
        stage=lambda context: Coordinator(context, settings, entropy),
        archive=topics.closed_ids,
    )


class Coordinator:
    def __init__(self, context: Context, settings: ServiceSettings, entropy: Entropy) -> None:
        self._context = context
        self._open = OpenNegotiations(context)
        memory = self._memory = Memory(settings.max_open_bytes, context.held_bytes)
        self._admission = Admission(context, self._open, settings.max_open, memory, entropy)
        self._bargaining = Bargaining(context, self._open)
        self._reminders = Reminders(context, self._open)
        self._next_tick = 0

    @property
    def open_count(self) -> int:
        return len(self._open.by_key)

    @property
    def held_bytes(self) -> int:
        return self._open.held_bytes

    def recall(self, archived: Sequence[bytes]) -> None:
        self._open.closed.recall(archived)

    def lost(self, topic: str) -> None:
        if topic == self._context.topics.proposals:
            self._bargaining.fail_all()

    async def handle(self, record: Incoming) -> bool:
        context = self._context
        if record.topic == context.topics.handbacks:
            await self._take_back(record)
            return True
        is_opening = record.topic == context.topics.openings
        if not is_opening and (overdue := self._overdue_at(record)):
            await self._bargaining.expire(overdue, record.timestamp)
            return False
        async with context.allowance.turn if is_opening and is_slow_to_read(record) else _AT_ONCE:
            return await self._take_or_refuse(record, is_opening=is_opening)

    async def _take_or_refuse(self, record: Incoming, *, is_opening: bool) -> bool:
        """False if it must be handed the same record again."""
        context, envelope = self._context, None
        try:
            envelope = read_event(record)
            if envelope.type == "remind" and not is_opening:
                return await self._reminders.remind(validate(Remind, envelope.data))
            await (self._opening if is_opening else self._command)(record, envelope)
        except Interrupted:
            raise
        except Exception as error:
            refuse = self._as_refusal(error)
            if is_opening:
                refusals.refuse_opening(context, record, envelope, refuse)
            else:
                await refusals.refuse_command(context, self._open.by_key, record, envelope, refuse)
            del refuse  # or its traceback and this frame would keep each other, and the whole deal
        return True

    async def wake(self) -> int | None:
        if unanswered := self._bargaining.unanswered:
            await self._bargaining.answer_delegated(next(iter(unanswered.values())))
        wake_at = self._tick_if_due()
        return self._context.now() if unanswered else wake_at

    def committed(self) -> None:
        self._open.deadlines.start_waits(self._context.now())

    def _tick_if_due(self) -> int | None:
        if not (earliest := self._open.deadlines.earliest()):
            return None
        context, (deadline, negotiation) = self._context, earliest
        if (now := context.now()) > max(deadline, self._next_tick):
            self._next_tick = now + _TICK_EVERY_MS
            topic, id = context.topics.proposals, f"tick-{context.partition}-{now}"
            tick = context.outbox.event(topic, negotiation.key, "tick", id, _TICK, None)
            context.outbox.send([tick])
        return max(deadline, self._next_tick) + 1

    def _overdue_at(self, record: Incoming) -> OpenNegotiation | None:
        """A record on an added partition says nothing of how far we have read our own."""
        earliest = self._open.deadlines.earliest()
        is_ours = record.partition == self._context.partition
        return earliest[1] if earliest and is_ours and earliest[0] < record.timestamp else None

    async def _take_back(self, record: Incoming) -> None:
        if not (handback := read_from_service(self._context, Handback, record)):
            return
        held = self._open.by_key.get(handback.negotiation.encode())
        if not held or held.record.opening != handback.opening:
            return
        if handback.outcome is None:
            if held.is_handed_over:
                self._open.close(held)
        elif held.last.waits_for == "draft" and handback.draft == held.last.draft + 1:
            drafted = Drafted(failure=handback.failure, outcome=handback.outcome)
            await self._bargaining.take(held, drafted, record.timestamp)

    async def _opening(self, record: Incoming, envelope: Envelope) -> None:
        if envelope.type in OPENERS_COMMANDS:
            await self._from_opener(record, envelope)
            return
        if envelope.type != "open":
            raise BadInput.at(("type",), f"{quoted(envelope.type)} does not belong on `openings`")
        with self._admission.reading(record):
            opening = parse(Open, envelope.data, record, self._context.layout)
            check_route(self._context, record, opening.negotiation)
            negotiation = await self._admission.consider(record, envelope, opening)
        if negotiation:
            for party, playbook in opening.joins.items():
                join = Join(party=party, playbook=playbook, strategy="built_in", approval=False)
                await self._bargaining.take(negotiation, join, record.timestamp)
            negotiation.rest()

    async def _from_opener(self, record: Incoming, envelope: Envelope) -> None:
        context = self._context
        command = parse(OPENERS_COMMANDS[envelope.type], envelope.data, record, context.layout)
        negotiation = self._addressed(record, command.negotiation)
        try:
            await self._bargaining.take(negotiation, command, record.timestamp)
        finally:
            negotiation.rest()
        is_open = negotiation.key in self._open.by_key
        receipt = Receipt(
            negotiation=command.negotiation,
            metadata=negotiation.record.metadata,
            command=envelope.id,
            opening=negotiation.record.opening,
            state="open" if is_open else "ended",
            deadline=negotiation.last.deadline if is_open else None,
        )
        refusals.send_receipt(context, record, receipt, envelope.traceparent)

    async def _command(self, record: Incoming, envelope: Envelope) -> None:
        if envelope.type == "tick":
            return
        if envelope.type not in TICKETED_COMMANDS:
            known = ", ".join(TICKETED_COMMANDS)
            raise BadInput.at(("type",), f"{quoted(envelope.type)} is not one of {known}")
        command = parse(
            TICKETED_COMMANDS[envelope.type], envelope.data, record, self._context.layout
        )
        negotiation = self._addressed(record, command.negotiation)
        try:
            await self._from_seat(negotiation, check_ticket(negotiation, command), command, record)
        finally:
            negotiation.rest()

    async def _from_seat(
        self, negotiation: OpenNegotiation, seat: str, command: TicketedCommand, record: Incoming
    ) -> None:
        if command.type == "keep_time" or command.type == "time_up":
            self._open.gateway_time.resume(negotiation, record.timestamp)
            self._open.gateway_time.take(negotiation, seat, command)
            return
        _, candidate = negotiation.record.role_of(seat)
        if getattr(command, "candidate", candidate) != candidate:  # the ticket alone says which
            command = command.model_copy(update={"candidate": candidate})
        try:
            if command.type == "join" or command.type == "counter":
                size = len(record.value or b"")
                require_room_for_playbook(self._memory, negotiation, command, size)
            if command.type == "join" and command.approval:
                require_room_for_drafts(self._context, negotiation)
            await self._bargaining.take(negotiation, command, record.timestamp)
        except Refuse as refuse:
            if command.type in ("counter", "hold") and refuse.code != "late":
                await self._reminders.after_refusal(negotiation, seat, refuse.cause)
            raise

    def _addressed(self, record: Incoming, id: str) -> OpenNegotiation:
        key = id.encode()
        held = self._open.by_key.get(key)
        is_at_home = record.key == key and record.partition == self._context.partition
        if held and is_at_home and not held.is_handed_over:
            return held
        check_route(self._context, record, id)
        if held or self._open.closed.find(key):
            raise Refuse("late", f"the negotiation {quoted(id)} has ended")
        raise Refuse("unknown", f"there is no negotiation {quoted(id)}")

    def _as_refusal(self, error: Exception) -> Refuse:
        if isinstance(error, Refuse):
            return error
        if isinstance(error, BadInput):
            return Refuse("invalid", error.sealed, unreadable=True)
        self._context.outbox.note("failed", None, cause=whereabouts(error))
        return Refuse("invalid", "the coordinator failed on this record", unreadable=True)
