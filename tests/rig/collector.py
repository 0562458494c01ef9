"""An OTLP/HTTP receiver on loopback, which decodes the official protobuf messages."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class Span(NamedTuple):
    service: str
    scope: str
    name: str
    trace: str
    id: str
    parent: str
    links: list
    attributes: dict


class Collector(ThreadingHTTPServer):
    """Use it in a `with` block."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self.server_port}"}
        self.bodies = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def spans(self):
        return [
            Span(
                *(_values(sent.resource.attributes)["service.name"], scope.scope.name, span.name),
                *(span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()),
                [link.span_id.hex() for link in span.links],
                _values(span.attributes),
            )
            for body in list(self.bodies)
            for sent in ExportTraceServiceRequest.FromString(body).resource_spans
            for scope in sent.scope_spans
            for span in scope.spans
        ]


def _values(pairs):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in pairs}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if is_traces := self.path == "/v1/traces":
            self.server.bodies.append(body)
        self.send_response(200 if is_traces else 404)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass
