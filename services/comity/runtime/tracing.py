"""OpenTelemetry spans. They hold ids, counts and fixed words, and never an exception's text.

Until `start` finds that tracing is wanted, nothing of OpenTelemetry is imported.
"""

import atexit
import os
import sys
from asyncio import Future
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Event, Thread
from typing import TYPE_CHECKING, Any, Literal, Self

from comity.errors import Refused
from comity.runtime.extras import how_to_install
from comity.runtime.logs import get_logger
from comity_contracts.strategy import Withdraw

if TYPE_CHECKING:
    from opentelemetry import trace
    from opentelemetry.context import Context

log = get_logger("comity.tracing")

Kind = Literal["INTERNAL", "CLIENT", "SERVER", "CONSUMER"]
Value = str | int | None

_LAST_EXPORT_S = 2

_tracer: "trace.Tracer | None" = None
_service: str | None = None


class Span:
    """This one records nothing. In a `with` block a span is the current one, and then it ends."""

    traceparent: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, type: object, error: BaseException | None, traceback: object) -> None:
        pass

    def event(self, name: str, **attributes: Value) -> None:
        pass

    def fail(self, cause: str | BaseException) -> None:
        """Of an exception it keeps the type, or a refusal's code."""

    def end(self) -> None:
        pass

    def end_with(self, task: Future[Any]) -> None:
        """Rather than with its block."""


_OFF = Span()


class _Traced(Span):
    def __init__(self, span: "trace.Span") -> None:
        self._span, self._ends_with_block = span, True
        self.traceparent = _traceparent_of(span)

    def __enter__(self) -> Self:
        from opentelemetry import context, trace

        self._before = context.attach(trace.set_span_in_context(self._span))
        return self

    def __exit__(self, type: object, error: BaseException | None, traceback: object) -> None:
        from opentelemetry import context

        context.detach(self._before)
        if isinstance(error, Exception) and not isinstance(error, Withdraw):
            self.fail(error)
        if self._ends_with_block:
            self.end()

    def event(self, name: str, **attributes: Value) -> None:
        self._span.add_event(name, _named(attributes))

    def fail(self, cause: str | BaseException) -> None:
        from opentelemetry.trace import StatusCode

        if isinstance(cause, BaseException):
            cause = cause.code if isinstance(cause, Refused) else type(cause).__name__
        self._span.set_attribute("error.type", cause)
        self._span.set_status(StatusCode.ERROR)

    def end(self) -> None:
        self._span.end()

    def end_with(self, task: Future[Any]) -> None:
        self._ends_with_block = False
        task.add_done_callback(lambda _: self.end())


def is_on() -> bool:
    return _tracer is not None


def span(
    name: str,
    parent: str | None = None,
    *,
    kind: Kind = "INTERNAL",
    link: str | None = None,
    started_ns: int | None = None,
    **attributes: Value,
) -> Span:
    """`parent` and `link` are traceparents. With no parent, it goes under the current span."""
    if _tracer is None:
        return _OFF
    from opentelemetry import trace

    links = []
    if link and link != parent:
        links.append(trace.Link(trace.get_current_span(_context_of(link)).get_span_context()))
    context, named = _context_of(parent) if parent else None, _named(attributes)
    return _Traced(
        _tracer.start_span(name, context, trace.SpanKind[kind], named, links, started_ns)
    )


def current() -> str | None:
    """The current span's traceparent, if tracing is on."""
    if _tracer is None:
        return None
    from opentelemetry import trace

    return _traceparent_of(trace.get_current_span())


@contextmanager
def under(parent: str | None) -> Iterator[None]:
    """Makes another process's span the current one, or none."""
    if _tracer is None:
        yield
        return
    from opentelemetry import context

    before = context.attach(_context_of(parent or ""))
    try:
        yield
    finally:
        context.detach(before)


def start(service: str) -> None:
    """Uses the program's own provider if it has one, and else goes by the `OTEL_…` variables.

    The first call in a process gives the service its name.
    """
    global _tracer, _service
    _service = _service or service
    provider = _programs_provider() or _own_provider(_service)
    _tracer = provider.get_tracer("comity") if provider else None


def _programs_provider() -> "trace.TracerProvider | None":
    if "opentelemetry.trace" not in sys.modules:
        return None
    from opentelemetry import trace

    provider = trace.get_tracer_provider()
    is_unset = isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider)
    return None if is_unset else provider


@cache
def _own_provider(service: str) -> "trace.TracerProvider | None":
    """It is never made the global one: FastAPI and the MCP and A2A libraries would write to that,
    and their spans quote requests and exceptions."""
    exporters = [each.strip() for each in _variable("TRACES_EXPORTER").split(",") if each.strip()]
    is_wanted = exporters or _otlp_variable("ENDPOINT")
    if not is_wanted or exporters == ["none"] or _variable("SDK_DISABLED") == "true":
        return None
    if exporters and "otlp" not in exporters:
        cause = "comity has only the exporter `otlp`; set OTEL_TRACES_EXPORTER to that"
    elif _otlp_variable("PROTOCOL") not in ("", "http/protobuf"):
        cause = "comity sends only `http/protobuf`; set OTEL_EXPORTER_OTLP_PROTOCOL to that"
    else:
        try:
            return _exporting_provider(service)
        except ImportError:
            cause = how_to_install("tracing")
        except (ValueError, RuntimeError) as error:
            cause = f"OpenTelemetry refuses its settings: {error}"
    # A platform may set the variables for all its programs, so this stops nothing.
    log.warning("tracing is asked for, and stays off", cause=cause)
    return None


def _exporting_provider(service: str) -> "trace.TracerProvider":
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    resource = Resource.create({"service.name": f"comity-{service}"})
    provider = TracerProvider(
        resource=resource.merge(OTELResourceDetector().detect()), shutdown_on_exit=False
    )
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    # The SDK's own exit waits 30 s for a dead collector, and Python 3.12 starts no thread by then.
    exiting = Event()

    def send_the_rest() -> None:
        exiting.wait()
        provider.shutdown()

    def at_exit() -> None:
        exiting.set()
        sender.join(_LAST_EXPORT_S)

    (sender := Thread(target=send_the_rest, name="comity-tracing", daemon=True)).start()
    atexit.register(at_exit)
    return provider


def _variable(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip().lower()


def _otlp_variable(name: str) -> str:
    return _variable(f"EXPORTER_OTLP_TRACES_{name}") or _variable(f"EXPORTER_OTLP_{name}")


def _named(attributes: dict[str, Value]) -> dict[str, str | int]:
    return {f"comity.{name}": value for name, value in attributes.items() if value is not None}


def _context_of(traceparent: str) -> "Context":
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    return TraceContextTextMapPropagator().extract({"traceparent": traceparent})


def _traceparent_of(span: "trace.Span") -> str | None:
    ids = span.get_span_context()
    if not ids.is_valid:
        return None
    return f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}"
