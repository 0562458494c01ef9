"""A span for each step of a stage, read off what the step has put in the outbox.

So a stage needs no clock, and no span quotes a command. A span ends when its step is committed.
One that never ends is never sent, so work that is done again shows once.
"""

import time
from collections.abc import Awaitable
from typing import TypeVar

from msgspec import Struct
from msgspec.json import Decoder

from comity.bus.records import TYPE_PREFIX, Incoming, Outgoing, traceparent_of
from comity.processor.outbox import Note, Outbox
from comity.runtime import tracing

T = TypeVar("T")

_SHOWN_FIELDS = "parties", "round", "rounds", "draft", "outcome", "code"


class _Command(Struct):
    type: str
    party: str | None = None
    candidate: str | None = None


class _Entry(Struct):
    command: _Command


_read_entry = Decoder(_Entry).decode


class StepSpans:
    def __init__(self, service: str, outbox: Outbox) -> None:
        self._service, self._outbox, self._started_ns = service, outbox, 0
        self._openings: dict[str | None, tracing.Span] = {}
        self._uncommitted: list[tracing.Span] = []

    def begin_trace(self, negotiation: str, openers: str | None) -> str | None:
        """The traceparent for all of a new negotiation's records, which is that of this step."""
        if not tracing.is_on():
            return openers
        with tracing.under(openers):
            span = self._span(_Command("open"), negotiation, None, None)
        self._openings[span.traceparent] = span
        return span.traceparent or openers

    def traced(self, step: Awaitable[T], record: Incoming | None = None) -> Awaitable[T]:
        return self._traced(step, record) if tracing.is_on() else step

    def committed(self) -> None:
        for span in self._uncommitted:
            span.end()
        self._uncommitted.clear()

    async def _traced(self, step: Awaitable[T], record: Incoming | None) -> T:
        outbox, self._started_ns = self._outbox, time.time_ns()
        records, notes = len(outbox.records), len(outbox.notes)
        result = await step
        spans: dict[str | None, tracing.Span] = {}
        for output in outbox.records[records:]:
            negotiation = (output.key or b"").decode(errors="replace")
            if negotiation not in spans and (parent := traceparent_of(output)):
                link = traceparent_of(record) if record and record.key == output.key else None
                spans[negotiation] = self._openings.get(parent) or self._span(
                    self._command_of(output), negotiation, parent, link
                )
        for note in outbox.notes[notes:]:
            if span := spans.get(note.negotiation):
                _add_note(span, note)
        self._uncommitted += spans.values()
        self._openings.clear()
        return result

    def _command_of(self, first_output: Outgoing) -> _Command:
        """A step that journals nothing is named after what it sends."""
        if first_output.topic == self._outbox.topics.journal:
            return _read_entry(first_output.value or b"").command
        type = dict(first_output.headers)["ce_type"] or b""
        return _Command(type.decode().removeprefix(TYPE_PREFIX))

    def _span(
        self, command: _Command, negotiation: str, parent: str | None, link: str | None
    ) -> tracing.Span:
        """The sender's span is only linked, as a party may send its spans to another collector."""
        return tracing.span(
            f"{self._service} {command.type}",
            parent,
            kind="CONSUMER",
            link=link,
            started_ns=self._started_ns,
            negotiation=negotiation,
            party=command.party,
            candidate=command.candidate,
        )


def _add_note(span: tracing.Span, note: Note) -> None:
    fields = note.fields
    span.event(note.event, **{name: fields[name] for name in _SHOWN_FIELDS if name in fields})
    if note.event == "failed" or fields.get("code", "late") != "late":
        span.fail(fields.get("code", note.event))
