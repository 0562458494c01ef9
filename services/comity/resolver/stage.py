"""What the resolver does with each record of `resolutions`.

Most are decided on the spot. One that needs time waits in the store while another process works
on it, so it holds up no other, and is taken up again after a restart.
"""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

import msgspec
from msgspec.json import encode

from comity.bus.records import RECORD_OVERHEAD_BYTES, Envelope, Incoming, read_event
from comity.bus.topics import Topics
from comity.errors import BadInput, BusError
from comity.processor.outbox import TooLarge
from comity.processor.settings import ServiceSettings
from comity.processor.stage import Context, Service
from comity.resolver.announce import closing_records
from comity.resolver.verdict import Verdict, decide_quickly, failed
from comity.runtime.logs import whereabouts
from comity_contracts.events import Handover
from comity_contracts.model import VERSION, validate
from comity_engine.negotiation.resolution import NeedsTime

Elsewhere = Callable[[Handover], Future[Verdict]]

_POLL_MS = 20


def resolver(settings: ServiceSettings, elsewhere: Elsewhere) -> Service:
    topics = Topics(settings.namespace)
    return Service(
        "resolver",
        inputs=[topics.resolutions],
        outputs=[topics.journal, topics.agreements, topics.dead_letters],
        stage=lambda context: Resolver(context, elsewhere),
    )


class _Parked(msgspec.Struct):
    handover: msgspec.Raw
    traceparent: str | None


@dataclass(slots=True)
class _Pending:
    handover: Handover
    traceparent: str | None
    verdict: Future[Verdict]


class Resolver:
    def __init__(
        self,
        context: Context,
        elsewhere: Elsewhere,
        here: Callable[[Handover], Verdict] = decide_quickly,
    ) -> None:
        """`here` raises `NeedsTime` for what must be decided `elsewhere`."""
        self._context, self._elsewhere, self._here = context, elsewhere, here
        self._pending: dict[bytes, _Pending] = {}
        for key, value in context.store.items():
            parked = msgspec.json.decode(value, type=_Parked)
            handover = validate(Handover, msgspec.json.decode(parked.handover))
            self._pending[key] = _Pending(handover, parked.traceparent, elsewhere(handover))

    @property
    def open_count(self) -> int:
        return len(self._pending)

    async def handle(self, record: Incoming) -> bool:
        try:
            envelope = read_event(record)
            handover = _read_handover(envelope.data)
        except BadInput as error:
            self._context.outbox.dead_letter(record, error.sealed)
            return True
        try:
            verdict = self._here(handover)
        except NeedsTime:
            try:
                self._park(handover, envelope)
                return True
            except TooLarge as error:
                verdict = self._failed(handover, "too_large", str(error))
        except Exception as error:
            verdict = self._failed(handover, "error", whereabouts(error))
        await self._close(handover, verdict, envelope.traceparent)
        return True

    async def wake(self) -> int | None:
        for key, pending in list(self._pending.items()):
            if pending.verdict.done():
                try:
                    verdict = pending.verdict.result()
                except Exception as error:
                    verdict = self._failed(pending.handover, "error", whereabouts(error))
                await self._close(pending.handover, verdict, pending.traceparent)
                self._context.store.put(key, None)
                del self._pending[key]
        return self._context.now() + _POLL_MS if self._pending else None

    def committed(self) -> None:
        """Nothing here depends on when."""

    def _park(self, handover: Handover, envelope: Envelope) -> None:
        context, key, trace = self._context, handover.opening.encode(), envelope.traceparent
        parked = encode(_Parked(msgspec.Raw(encode(envelope.data)), trace))
        size = len(parked) + RECORD_OVERHEAD_BYTES
        context.outbox.require_room(context.topics.state("resolver"), size)
        context.store.put(key, parked)
        self._pending[key] = _Pending(handover, trace, self._elsewhere(handover))

    async def _close(self, handover: Handover, verdict: Verdict, trace: str | None) -> None:
        context = self._context
        await context.look_up([context.topics.inbox(agent) for agent in handover.agents.values()])
        try:
            self._publish(handover, verdict, trace)
        except TooLarge as error:
            verdict = self._failed(handover, "too_large", str(error))
            self._publish(handover, verdict, trace)
        outcome = verdict.outcome
        context.outbox.note(
            "closed",
            handover.negotiation,
            outcome=outcome.reason or outcome.status,
            rounds=outcome.rounds,
            seconds=(max(handover.at, context.now()) - handover.opened_at) / 1000,
        )

    def _publish(self, handover: Handover, verdict: Verdict, trace: str | None) -> None:
        """A deal is made only if every party can be told. A no-deal waits for no inbox."""
        outbox = self._context.outbox
        entry, agreement, *closings = closing_records(self._context, handover, verdict, trace)
        if verdict.outcome.status == "agreed":
            outbox.send([entry, agreement, *closings])
        elif verdict.failure:
            outbox.send_what_fits([entry, agreement, *closings])
        else:
            outbox.send([entry, agreement])
            outbox.send_what_fits(closings)

    def _failed(self, handover: Handover, failure: str, detail: str) -> Verdict:
        self._context.outbox.note("failed", handover.negotiation, cause=detail)
        return failed(handover, failure)


def _read_handover(data: dict[str, object]) -> Handover:
    """One from a newer coordinator must wait for a newer resolver, or its deal would be lost."""
    version = data.get("version")
    if isinstance(version, int) and version > VERSION and data.get("type") == "handover":
        raise BusError("a newer coordinator has written to `resolutions`; upgrade the resolver")
    return validate(Handover, data)
