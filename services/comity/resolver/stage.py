"""What the resolver does with each record of `resolutions`.

Most are decided on the spot. One that needs time waits in the store while another process works
on it, so it holds up no other, and is taken up again after a restart.
"""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

import msgspec
from msgspec.json import encode

from comity.bus.records import Incoming, read_event
from comity.bus.topics import Topics
from comity.errors import BadInput, BusError
from comity.logs import whereabouts
from comity.processor.outbox import TooLarge
from comity.processor.settings import ServiceSettings
from comity.processor.stage import Context, Service
from comity.resolver.verdict import Verdict, decide, failed
from comity_contracts.events import Handover
from comity_contracts.model import VERSION, validate
from comity_contracts.outcome import Result
from comity_engine.journal import Chain
from comity_engine.resolution import NeedsTime

Elsewhere = Callable[[Handover], Future[Verdict]]

_POLL_MS = 20
_PUBLIC = set(Result.model_fields)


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
    def __init__(self, context: Context, elsewhere: Elsewhere) -> None:
        self._context, self._elsewhere = context, elsewhere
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
            verdict = decide(handover, quick=True)
        except NeedsTime:
            key, trace = handover.opening.encode(), envelope.traceparent
            self._context.store.put(key, encode(_Parked(msgspec.Raw(encode(envelope.data)), trace)))
            self._pending[key] = _Pending(handover, trace, self._elsewhere(handover))
            return True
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

    async def _close(self, handover: Handover, verdict: Verdict, trace: str | None) -> None:
        context = self._context
        await context.look_up([context.topics.inbox(agent) for agent in handover.agents.values()])
        try:
            self._publish(handover, verdict, trace)
        except TooLarge as error:
            self._publish(handover, self._failed(handover, "too_large", str(error)), trace)

    def _publish(self, handover: Handover, verdict: Verdict, trace: str | None) -> None:
        """The journal's last entry, the agreement, and each party's closing: all or none."""
        outbox, topics, outcome = self._context.outbox, self._context.topics, verdict.outcome
        key, opening = handover.negotiation.encode(), handover.opening
        chain = Chain(
            handover.negotiation, handover.journal_length, handover.journal_hash, handover.at
        )
        line = chain.close(outcome, verdict.failure)
        now = max(handover.at, self._context.now())
        agreement = {
            "type": "agreement",
            "version": VERSION,
            **outcome.model_dump(include=_PUBLIC),
            "metadata": handover.metadata,
            "opening": opening,
            "agents": handover.agents,
            "at": now,
            "journal_hash": chain.head,
        }
        entry_id, agreement_id = f"{opening}-{handover.journal_length}", f"{opening}-agreement"
        records = [
            outbox.event(topics.journal, key, "entry", entry_id, line, trace),
            outbox.event(
                topics.agreements, key, "agreement", agreement_id, encode(agreement), trace
            ),
        ]
        for party, agent in handover.agents.items():
            own = {"type": "closing", "party": party, **verdict.figures.get(party, {})}
            id, value = f"{opening}-closing-{agent}", encode(agreement | own)
            closing = outbox.for_agent(agent, key, "closing", id, value, trace)
            # A no-deal is the last resort, so it goes out even if one inbox cannot take it.
            if outcome.status == "agreed" or outbox.fits(closing):
                records.append(closing)
        outbox.send(records)
        outbox.note(
            "closed",
            handover.negotiation,
            outcome=outcome.reason or outcome.status,
            rounds=outcome.rounds,
            seconds=(now - handover.opened_at) / 1000,
        )

    def _failed(self, handover: Handover, failure: str, detail: str) -> Verdict:
        self._context.outbox.note("failed", handover.negotiation, cause=detail)
        return failed(handover, failure)


def _read_handover(data: dict[str, object]) -> Handover:
    """One from a newer coordinator must wait for a newer resolver, or its deal would be lost."""
    version = data.get("version")
    if isinstance(version, int) and version > VERSION and data.get("type") == "handover":
        raise BusError("a newer coordinator has written to `resolutions`; upgrade the resolver")
    return validate(Handover, data)
