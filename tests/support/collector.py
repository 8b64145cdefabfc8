"""An OTLP/HTTP receiver on loopback, which decodes the protobuf that it is sent."""

import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span as Sent
from opentelemetry.proto.trace.v1.trace_pb2 import Status


@dataclass
class Span:
    """Ids are in hex, and each of `links` is a trace's id and a span's."""

    name: str
    trace: str
    id: str
    parent: str
    start: int
    end: int
    kind: str
    attributes: dict
    resource: dict
    links: list
    failed: bool
    message: str


class Collector:
    """`raw` is every byte that it was sent, and `headers` what came with each request."""

    def __init__(self):
        self.spans, self.headers, self.raw = [], [], b""

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def named(self, start):
        return [span for span in self.spans if span.name.startswith(start)]

    def one(self, start):
        (span,) = self.named(start)
        return span

    def under(self, parent):
        return [span for span in self.spans if span.parent == parent.id]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if (self.path, self.headers["Content-Type"]) != ("/v1/traces", "application/x-protobuf"):
            return self.send_error(404)
        collector, body = self.server.owner, self.rfile.read(int(self.headers["Content-Length"]))
        collector.raw += body
        collector.headers.append(self.headers)
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            collector.spans += [_span(sent, batch.resource) for of in batch.scope_spans for sent in of.spans]
        self.send_response(200)
        self.send_header("Content-Length", "0")
        return self.end_headers()

    def log_message(self, *_):
        pass


def _span(sent, resource):
    return Span(
        name=sent.name,
        trace=sent.trace_id.hex(),
        id=sent.span_id.hex(),
        parent=sent.parent_span_id.hex(),
        start=sent.start_time_unix_nano,
        end=sent.end_time_unix_nano,
        kind=Sent.SpanKind.Name(sent.kind),
        attributes=_values(sent.attributes),
        resource=_values(resource.attributes),
        links=[(link.trace_id.hex(), link.span_id.hex()) for link in sent.links],
        failed=sent.status.code == Status.STATUS_CODE_ERROR,
        message=sent.status.message,
    )


def _values(attributes):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in attributes}
