"""What the resolver does with each record of `resolutions`.

Most are decided on the spot. One that needs time waits in the store while another process works
on it, so it holds up no other, and is taken up again after a restart.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from itertools import chain

import msgspec
from msgspec.json import encode

from comity.bus.records import RECORD_OVERHEAD_BYTES, Incoming, traceparent_of
from comity.bus.topics import Topics
from comity.processor.outbox import TooLarge
from comity.processor.settings import ServiceSettings
from comity.processor.stage import Context, Service, read_from_service
from comity.resolver.announce import closing_records, handback
from comity.runtime import tracing
from comity.runtime.logs import whereabouts
from comity_contracts.events import Handover
from comity_contracts.model import validate
from comity_contracts.outcome import ResolverFailure
from comity_engine import Conclusion, NeedsTime, require_known_rules

Here = Callable[[Handover], Conclusion]
"""Raises `NeedsTime` for what must be decided elsewhere."""
Elsewhere = Callable[[str, bytes], Future[Conclusion]]
"""Takes a name for the search, and the handover as JSON."""

_SOONEST_LOOK_MS, _LATEST_LOOK_MS = 2, 20
_QUICKLY = partial(Conclusion.of, quick=True)


def resolver(settings: ServiceSettings, elsewhere: Elsewhere, here: Here = _QUICKLY) -> Service:
    topics = Topics(settings.namespace)
    return Service(
        "resolver",
        inputs=[topics.resolutions],
        outputs=[topics.journal, topics.agreements, topics.handbacks, topics.dead_letters],
        stage=lambda context: Resolver(context, elsewhere, here),
    )


class _Parked(msgspec.Struct):
    handover: msgspec.Raw
    traceparent: str | None


@dataclass(slots=True)
class _Pending:
    handover: Handover
    """Without the deal and the playbooks, which only the search needs."""
    traceparent: str | None
    conclusion: Future[Conclusion]
    size: int


class Resolver:
    def __init__(self, context: Context, elsewhere: Elsewhere, here: Here) -> None:
        self._context, self._elsewhere, self._here = context, elsewhere, here
        self._pending: dict[bytes, _Pending] = {}
        self.held_bytes = 0
        self._moved_at = 0
        """When the last search began or ended."""
        for key, value in context.store.items():
            parked = msgspec.json.decode(value, type=_Parked)
            handover = validate(Handover, msgspec.json.decode(parked.handover))
            require_known_rules(handover.rules)
            self._search(key, handover, bytes(parked.handover), parked.traceparent)

    @property
    def open_count(self) -> int:
        return len(self._pending)

    def recall(self, archived: Sequence[bytes]) -> None:
        """It has no archive."""

    def lost(self, topic: str) -> None:
        """It knows nothing of a handover that it never read."""

    async def handle(self, record: Incoming) -> bool:
        if not (handover := read_from_service(self._context, Handover, record)):
            return True
        require_known_rules(handover.rules)
        trace = traceparent_of(record)
        try:
            conclusion = self._here(handover)
        except NeedsTime:
            try:
                self._park(handover, record.value or b"", trace)
                return True
            except TooLarge as error:
                conclusion = self._failed(handover, "too_large", str(error))
        except Exception as error:
            conclusion = self._failed(handover, "error", whereabouts(error))
        await self._close(handover, conclusion, trace)
        return True

    async def wake(self) -> int | None:
        for key, pending in list(self._pending.items()):
            if pending.conclusion.done() and not self._context.outbox.is_full:
                try:
                    conclusion = pending.conclusion.result()
                except Exception as error:
                    conclusion = self._failed(pending.handover, "error", whereabouts(error))
                await self._close(pending.handover, conclusion, pending.traceparent)
                self._context.store.put(key, None)
                self.held_bytes -= self._pending.pop(key).size
                self._moved_at = self._context.now()
        return self._next_look() if self._pending else None

    def committed(self) -> None:
        """Nothing here depends on when."""

    def _next_look(self) -> int:
        """Most searches take milliseconds, so it looks often at first, and then less so."""
        now = self._context.now()
        return now + max(_SOONEST_LOOK_MS, min(_LATEST_LOOK_MS, (now - self._moved_at) // 16))

    def _park(self, handover: Handover, value: bytes, trace: str | None) -> None:
        context, key = self._context, f"{handover.opening}-{handover.journal_length}".encode()
        if key in self._pending:  # the coordinator has asked for the same draft again
            return
        parked = encode(_Parked(msgspec.Raw(value), trace))
        size = len(parked) + RECORD_OVERHEAD_BYTES
        context.outbox.require_room(context.topics.state("resolver"), size)
        context.store.put(key, parked)
        self._search(key, handover, value, trace)
        self._moved_at = context.now()

    def _search(self, key: bytes, handover: Handover, value: bytes, trace: str | None) -> None:
        rest = handover.model_copy(
            update={"deal": None, "playbooks": {}, "common_offers": [], "bidding": None}
        )
        with tracing.under(trace):
            pending = _Pending(rest, trace, self._elsewhere(key.decode(), value), 2 * len(value))
        self._pending[key] = pending
        self.held_bytes += pending.size

    async def _close(self, handover: Handover, conclusion: Conclusion, trace: str | None) -> None:
        context = self._context
        if handover.draft:
            self._hand_back_draft(handover, conclusion, trace)
            return
        players = chain(handover.agents.values(), *map(dict.values, handover.candidates.values()))
        await context.look_up([context.topics.inbox(agent) for agent in players])
        try:
            self._publish(handover, conclusion, trace)
        except TooLarge as error:
            conclusion = self._failed(handover, "too_large", str(error))
            self._publish(handover, conclusion, trace)
        if handover.reason is None:  # or else the coordinator has let go of it already
            context.outbox.send_what_fits([handback(context, handover, trace)])
        outcome = conclusion.outcome
        context.outbox.note(
            "closed",
            handover.negotiation,
            outcome=outcome.reason or outcome.status,
            rounds=outcome.rounds,
            seconds=(max(handover.at, context.now()) - handover.opened_at) / 1000,
        )

    def _hand_back_draft(self, handover: Handover, draft: Conclusion, trace: str | None) -> None:
        context = self._context
        try:
            context.outbox.send([handback(context, handover, trace, draft)])
        except TooLarge as error:
            draft = self._failed(handover, "too_large", str(error))
            context.outbox.send_what_fits([handback(context, handover, trace, draft)])

    def _publish(self, handover: Handover, conclusion: Conclusion, trace: str | None) -> None:
        """A deal is made only if every party can be told. A no-deal waits for no inbox."""
        outbox = self._context.outbox
        records = closing_records(self._context, handover, conclusion, trace)
        entry, agreement, closings, to_other_candidates = records
        if conclusion.outcome.status == "agreed":
            outbox.send([entry, agreement, *closings])
        elif conclusion.failure:
            outbox.send_what_fits([entry, agreement, *closings])
        else:
            outbox.send([entry, agreement])
            outbox.send_what_fits(closings)
        outbox.send_what_fits(to_other_candidates)

    def _failed(self, handover: Handover, failure: ResolverFailure, detail: str) -> Conclusion:
        self._context.outbox.note("failed", handover.negotiation, cause=detail)
        return Conclusion.failed(handover, failure)
