"""Sending spans by OTLP over HTTP. Their ids are derived, so any node, at any time, adds to the same trace."""

import hashlib
import os
from dataclasses import dataclass
from typing import Any

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace import NonRecordingSpan, SpanContext, SpanKind, StatusCode, TraceFlags, set_span_in_context

_NANOSECONDS = 1_000_000
"""In a millisecond."""
_DELAY_MILLISECONDS = 1_000
"""A kill loses the spans that wait to be sent, so this is shorter than the SDK's five seconds."""


@dataclass(slots=True)
class Span:
    """One that has ended. `trace`, `key` and `parent` are any texts: equal texts give equal ids."""

    trace: str
    key: str
    parent: str | None
    name: str
    start: int
    end: int
    attributes: dict[str, Any]
    """Those that are None or empty are left out."""
    kind: SpanKind = SpanKind.INTERNAL
    error: str | None = None
    """The kind of failure, and never its message."""
    error_message: str | None = None


def _id(size: int, *texts: str) -> int:
    return int.from_bytes(hashlib.blake2b("\0".join(texts).encode(), digest_size=size).digest())


class _ChosenIds(IdGenerator):
    trace = span = 0

    def generate_trace_id(self) -> int:
        return self.trace

    def generate_span_id(self) -> int:
        return self.span


class Exporter:
    """It has a provider of its own, and leaves the global one to any app that mounts the hub."""

    def __init__(self) -> None:
        self._ids = _ChosenIds()
        resource = Resource.create({"service.name": "tabwire"}).merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(resource=resource, id_generator=self._ids, shutdown_on_exit=False)
        delay = None if os.environ.get("OTEL_BSP_SCHEDULE_DELAY") else _DELAY_MILLISECONDS
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), schedule_delay_millis=delay))
        self._tracer = self._provider.get_tracer("tabwire")

    def samples(self, trace: str) -> bool:
        """The standard samplers decide by the trace's id, so a trace is kept or dropped whole."""
        return (
            self._provider.sampler.should_sample(Context(), _id(16, trace), "").decision is Decision.RECORD_AND_SAMPLE
        )

    def send(self, span: Span) -> None:
        """For a trace that `samples` keeps. It is queued for another thread, and dropped if the queue is full."""
        self._ids.trace, self._ids.span = _id(16, span.trace), _id(8, span.trace, span.key)
        context = Context()
        if span.parent is not None:
            parent = SpanContext(
                self._ids.trace, _id(8, span.trace, span.parent), False, TraceFlags(TraceFlags.SAMPLED)
            )
            context = set_span_in_context(NonRecordingSpan(parent), context)
        given = span.attributes | {"error.type": span.error}
        attributes = {name: value for name, value in given.items() if value not in (None, "")}
        started = self._tracer.start_span(
            span.name, context, span.kind, attributes, start_time=span.start * _NANOSECONDS
        )
        if span.error:
            started.set_status(StatusCode.ERROR, span.error_message)
        started.end(max(span.start, span.end) * _NANOSECONDS)

    def close(self) -> None:
        """Send what is queued. This blocks."""
        self._provider.shutdown()
