"""Exports spans through OpenTelemetry on its own thread, so that no turn or decision waits for it."""

import copy
import json
import queue
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Tracer, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator

from baton.errors import InvalidInput
from baton.settings import Settings
from baton.telemetry import spans
from baton.telemetry.logs import logger
from baton.telemetry.milestones import DeliveryEnd, Milestone, ReviewStep, TurnEnd
from baton.telemetry.redaction import Redactor
from baton.telemetry.spans import Identity, Span
from baton.text import plain

MAX_WAITING = 1_000
_EPOCH = datetime.fromtimestamp(0, UTC)


class Exporter:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._version = settings, version("baton-desk")
        self._redactor = Redactor()
        self._redactor.learn(settings)
        # Never made the global one, or FastAPI and others would send their own spans through it.
        self._own = None if _host_provider() else _otlp_provider()
        self._waiting: queue.SimpleQueue[Milestone | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="baton-traces", daemon=True)
        self._thread.start()

    def add(self, milestone: Milestone) -> None:
        if self._waiting.qsize() < MAX_WAITING:
            self._waiting.put(milestone)
        else:
            logger.warning("A trace was dropped, as %d are waiting to be exported.", MAX_WAITING)

    def close(self) -> None:
        seconds = self._settings.telemetry.flush_seconds
        self._waiting.put(None)
        self._thread.join(seconds)
        if self._thread.is_alive():
            logger.warning(
                "The last spans were not taken within %g s, and may be lost. "
                "Check the collector at OTEL_EXPORTER_OTLP_ENDPOINT, or raise telemetry.flush_seconds.",
                seconds,
            )

    def _work(self) -> None:
        while milestone := self._waiting.get():
            try:
                provider = _host_provider() or self._own
                assert provider
                self._record(provider.get_tracer("baton", self._version), self._span(milestone), Context())
            except Exception as error:  # One bad trace must not end them all.
                logger.warning("No trace could be made for turn %s: %r", milestone.turn, error)
        if self._own:
            self._own.shutdown()

    def _span(self, milestone: Milestone) -> Span:
        match milestone:
            case TurnEnd():
                return spans.of_turn(milestone, self._settings)
            case ReviewStep():
                return spans.of_review(milestone)
            case DeliveryEnd():
                return spans.of_delivery(milestone)

    def _record(self, tracer: trace.Tracer, span: Span, parent: Context) -> None:
        starter, parent = _with_ids(span.identity, tracer) if span.identity else (tracer, parent)
        started = starter.start_span(
            span.name,
            parent,
            trace.SpanKind.CLIENT if span.calls_out else trace.SpanKind.INTERNAL,
            self._attributes(span),
            [trace.Link(_context(span.link))] if span.link else [],
            _nanoseconds(span.start),
        )
        if span.failure:
            told = self._settings.telemetry.content
            message = plain(self._redactor.text(span.failure.message)) if told else None
            started.set_status(trace.StatusCode.ERROR, message)
        for child in span.children:
            self._record(tracer, child, trace.set_span_in_context(started, parent))
        started.end(_nanoseconds(span.end))

    def _attributes(self, span: Span) -> dict[str, Any]:
        content = span.content if self._settings.telemetry.content else {}
        every = span.attributes | content | {"error.type": span.failure and span.failure.code}
        return {
            name: json.dumps(value) if isinstance(value, list | dict) else value
            for name, value in self._redactor.within(every).items()
            if value is not None
        }


@dataclass
class _FixedIds(IdGenerator):
    identity: Identity

    def generate_trace_id(self) -> int:
        return int(self.identity.trace_id, 16)

    def generate_span_id(self) -> int:
        return int(self.identity.span_id, 16)


def _with_ids(identity: Identity, tracer: trace.Tracer) -> tuple[trace.Tracer, Context]:
    """A tracer and context that give a span these ids. Only the SDK's can; any other gets a parent."""
    if not isinstance(tracer, Tracer):
        return tracer, trace.set_span_in_context(trace.NonRecordingSpan(_context(identity)), Context())
    tracer = copy.copy(tracer)
    tracer.id_generator = _FixedIds(identity)
    return tracer, Context()


def _host_provider() -> trace.TracerProvider | None:
    provider = trace.get_tracer_provider()
    return None if isinstance(provider, trace.ProxyTracerProvider) else provider


def _otlp_provider() -> TracerProvider:
    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "baton"}))
    try:
        # Its own exit handler would wait half a minute for a collector that is down.
        provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    except (ValueError, OSError) as error:
        raise InvalidInput(f"Traces cannot be exported. Check the OTEL_ variables: {error}") from error
    return provider


def _context(identity: Identity) -> trace.SpanContext:
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    return trace.SpanContext(int(identity.trace_id, 16), int(identity.span_id, 16), True, sampled)


def _nanoseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1) * 1000
