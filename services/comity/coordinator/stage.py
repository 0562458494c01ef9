"""What the coordinator does with each record of `openings` and `proposals`.

Time is read from the `proposals` topic. A deadline passes when a record stamped after it is read,
so every answer that reached the topic in time has been counted, however late we come to it. On a
quiet partition the coordinator sends itself a tick to have such a record.
"""

import secrets

from comity.bus.header_names import forgive_header_names
from comity.bus.records import Envelope, Incoming, read_event
from comity.bus.topics import Topics
from comity.coordinator.admission import Admission, Entropy
from comity.coordinator.bargaining import Bargaining
from comity.coordinator.open_negotiations import OpenNegotiations
from comity.coordinator.parsing import parse
from comity.coordinator.refusals import Refuse, check_route, refuse_command, refuse_opening
from comity.coordinator.stored import Case
from comity.coordinator.tickets import check_ticket
from comity.errors import BadInput
from comity.processor.settings import ServiceSettings
from comity.processor.stage import Context, Interrupted, Service
from comity.runtime.logs import whereabouts
from comity_contracts.commands import TICKETED_COMMANDS, Open, Tick
from comity_contracts.problems import quoted

_TICK = Tick().model_dump_json().encode()
_TICK_EVERY_MS = 200


def coordinator(settings: ServiceSettings) -> Service:
    forgive_header_names()  # this is the service that reads what other people's clients write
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
        self._context = context
        self._docket = OpenNegotiations(context, remember_ms)
        self._admission = Admission(context, self._docket, max_open, entropy)
        self._bargaining = Bargaining(context, self._docket)
        self._next_tick = 0

    @property
    def open_count(self) -> int:
        return len(self._docket.open)

    async def handle(self, record: Incoming) -> bool:
        context, envelope = self._context, None
        is_opening = record.topic == context.topics.openings
        if not is_opening and (overdue := self._overdue_at(record)):
            await self._bargaining.expire(overdue, record.timestamp)
            return False
        try:
            envelope = read_event(record)
            await (self._opening if is_opening else self._command)(record, envelope)
        except Interrupted:
            raise
        except Exception as error:
            if is_opening:
                refuse_opening(context, record, envelope, self._as_refusal(error))
            else:
                open_cases = self._docket.open
                await refuse_command(context, open_cases, record, envelope, self._as_refusal(error))
        return True

    async def wake(self) -> int | None:
        context, case = self._context, self._docket.deadlines.earliest()
        if case is None:
            return None
        if (now := context.now()) > max(case.deadline, self._next_tick):
            self._next_tick = now + _TICK_EVERY_MS
            topic, id = context.topics.proposals, f"tick-{context.partition}-{now}"
            context.outbox.send([context.outbox.event(topic, case.key, "tick", id, _TICK, None)])
        return max(case.deadline, self._next_tick) + 1

    def committed(self) -> None:
        self._docket.deadlines.start_waits(self._context.now())

    def _overdue_at(self, record: Incoming) -> Case | None:
        """A record on an added partition says nothing of how far we have read our own."""
        case = self._docket.deadlines.earliest()
        is_ours = record.partition == self._context.partition
        return case if case and is_ours and case.deadline < record.timestamp else None

    async def _opening(self, record: Incoming, envelope: Envelope) -> None:
        if envelope.type != "open":
            raise BadInput.at(("type",), f"{quoted(envelope.type)} does not belong on `openings`")
        opening = parse(Open, envelope.data, record, self._context.layout)
        check_route(self._context, record, opening.negotiation)
        await self._admission.consider(record, envelope, opening)

    async def _command(self, record: Incoming, envelope: Envelope) -> None:
        if envelope.type == "tick":
            return
        if envelope.type not in TICKETED_COMMANDS:
            known = ", ".join(TICKETED_COMMANDS)
            raise BadInput.at(("type",), f"{quoted(envelope.type)} is not one of {known}")
        command = parse(
            TICKETED_COMMANDS[envelope.type], envelope.data, record, self._context.layout
        )
        case = self._case_for(record, command.negotiation)
        check_ticket(case, command)
        await self._bargaining.take(case, command, record.timestamp)

    def _case_for(self, record: Incoming, id: str) -> Case:
        key = id.encode()
        case = self._docket.open.get(key)
        if case and record.key == key and record.partition == self._context.partition:
            return case
        check_route(self._context, record, id)
        if self._docket.closed.find(key):
            raise Refuse("late", f"the negotiation {quoted(id)} has ended")
        raise Refuse("unknown", f"there is no negotiation {quoted(id)}")

    def _as_refusal(self, error: Exception) -> Refuse:
        if isinstance(error, Refuse):
            return error
        if isinstance(error, BadInput):
            return Refuse("invalid", error.sealed, unreadable=True)
        self._context.outbox.note("failed", None, cause=whereabouts(error))
        return Refuse("invalid", "the coordinator failed on this record", unreadable=True)
