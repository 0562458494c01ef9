"""What turns tracing on, each in a process of its own."""

import os
import socket
import subprocess
import sys

import pytest

from tests.rig.collector import Collector

PROGRAM = """
import sys
from comity.runtime import tracing
tracing.start("agent")
with tracing.span("work"):
    print(tracing.is_on(), any(name.startswith("opentelemetry.") for name in sys.modules))
"""


def run(variables, before="", after=""):
    command, environment = [sys.executable, "-c", before + PROGRAM + after], os.environ | variables
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True, timeout=100
    )


@pytest.fixture(scope="module")
def unused_collector():
    with Collector() as collector:
        yield collector
    assert collector.bodies == []


def test_with_no_variable_nothing_of_opentelemetry_is_imported():
    everything = "import comity.agent.agent, comity.client.client, comity.processor.worker"
    assert run({}, everything).stdout == "False False\n"


@pytest.mark.parametrize(
    ("variables", "warning"),
    [
        ({"OTEL_SDK_DISABLED": "TRUE"}, None),
        ({"OTEL_TRACES_EXPORTER": "none"}, None),
        ({"OTEL_TRACES_EXPORTER": "zipkin"}, "only the exporter `otlp`"),
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "only `http/protobuf`"),
        ({"OTEL_BSP_MAX_QUEUE_SIZE": "0"}, "max_queue_size"),
    ],
)
def test_it_stays_off_and_says_why_unless_that_was_asked_for(unused_collector, variables, warning):
    done = run(unused_collector.variables | variables)

    assert done.stdout.startswith("False")
    assert warning in done.stderr if warning else done.stderr == ""


def test_without_the_extra_it_says_how_to_install_it_and_goes_on(unused_collector):
    done = run(unused_collector.variables, "import sys; sys.modules['opentelemetry.sdk'] = None")

    assert done.stdout.startswith("False")
    assert 'pip install ".[tracing]"' in done.stderr


def test_the_last_spans_are_sent_at_the_exit_and_other_libraries_are_not():
    library = "from opentelemetry import trace; trace.get_tracer('other').start_span('x').end()"
    with Collector() as collector:
        run(collector.variables | {"OTEL_SERVICE_NAME": "purchasing"}, after=library)

    assert [(span.service, span.name) for span in collector.spans] == [("purchasing", "work")]


def test_a_collector_that_never_answers_does_not_keep_a_process_from_exiting():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OTEL_EXPORTER_OTLP_TIMEOUT": "9999"}
        # If the SDK's own exit ran, it would wait for the collector, and then shut the exporter.
        shut = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
OTLPSpanExporter.shutdown = lambda _: print("waited")
"""
        assert run(variables, shut).stdout == "True True\n"
