import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from comity.runtime import tracing


@pytest.fixture
def provider(monkeypatch):
    """As a program's own. OpenTelemetry's setter would leave it there for all later tests."""
    provider = TracerProvider(shutdown_on_exit=False)
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", lambda: provider)
    monkeypatch.setattr(tracing, "_tracer", None)
    return provider


@pytest.fixture
def spans(provider):
    """Turns tracing on. Call it for the spans that have ended."""
    provider.add_span_processor(SimpleSpanProcessor(exporter := InMemorySpanExporter()))
    tracing.start("test")
    return exporter.get_finished_spans
