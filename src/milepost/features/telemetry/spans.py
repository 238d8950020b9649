"""OpenTelemetry spans in the GenAI conventions, derived from a run's events. They carry no content."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from milepost import events
from milepost.config.host import TelemetrySettings

_BATCH = 500
_PROVIDER_NAMES = {"azure": "azure.ai.openai", "gemini": "gcp.gemini"}


def export_spans(settings: TelemetrySettings, log: Sequence[events.Event]) -> bool:
    """Send one trace for a stretch of a run, from its start or resumption to its stop. True if accepted."""
    gathered = InMemorySpanExporter()
    provider = TracerProvider(
        resource=Resource.create({"service.name": settings.service}), shutdown_on_exit=False
    )
    provider.add_span_processor(SimpleSpanProcessor(gathered))
    _Trace(provider.get_tracer("milepost"), log).record()
    spans = gathered.get_finished_spans()
    address = f"{(settings.endpoint or '').rstrip('/').removesuffix('/v1/traces')}/v1/traces"
    exporter = OTLPSpanExporter(address, timeout=settings.timeout)
    batches = (spans[start : start + _BATCH] for start in range(0, len(spans), _BATCH))
    return all(exporter.export(batch) is SpanExportResult.SUCCESS for batch in batches)


class _Trace:
    def __init__(self, tracer: trace.Tracer, log: Sequence[events.Event]) -> None:
        self._tracer, self._log = tracer, log
        self._open: dict[str | None, trace.Span] = {}

    def record(self) -> None:
        self._start("run", self._log[0], None, "invoke_agent", "milepost", {"gen_ai.agent.name": "milepost"})
        for event in self._log:
            self._apply(event)
        for key in reversed(list(self._open)):
            self._end(key, self._log[-1])

    def _apply(self, event: events.Event) -> None:
        thread = f"thread {event.thread}"
        match event:
            case events.ThreadStarted():
                parent = f"call {event.parent_call}"
                self._start(
                    thread, event, parent, "invoke_agent", event.role, {"gen_ai.agent.name": event.role}
                )
            case events.ThreadFinished():
                self._end(thread, event, error=None if event.status in ("done", "replan") else event.status)
            case events.ModelReplied(usage=usage) if usage.steps or event.lost or event.attempt:
                provider, _, model = event.message.model.partition("/")
                facts = {
                    "gen_ai.provider.name": _PROVIDER_NAMES.get(provider, provider),
                    "gen_ai.request.model": model,
                    "gen_ai.usage.input_tokens": usage.input_tokens,
                    "gen_ai.usage.output_tokens": usage.output_tokens,
                    "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
                    "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
                    # Its earlier name, which dashboards may still read.
                    "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
                }
                self._start("chat", event, thread, "chat", model, facts, earlier=event.seconds)
                self._end("chat", event)
            case events.ToolStarted():
                facts = {"gen_ai.tool.name": event.name, "gen_ai.tool.call.id": event.call}
                self._start(f"call {event.call}", event, thread, "execute_tool", event.name, facts)
            case events.ToolFinished():
                self._end(f"call {event.call}", event, error=None if event.outcome == "ok" else event.outcome)
            case events.RunStopped() if "run" in self._open:
                self._open["run"].set_attributes(
                    {
                        "milepost.status": event.status,
                        "milepost.verdict": event.verdict,
                        "milepost.verified": event.verified,
                    }
                )
                self._end("run", event, error=event.status if event.status in ("failed", "stuck") else None)

    def _start(
        self,
        key: str,
        event: events.Event,
        parent: str | None,
        operation: str,
        subject: str,
        facts: dict[str, Any],
        earlier: float = 0.0,
    ) -> None:
        above = self._open.get(parent) or self._open.get("run") or trace.INVALID_SPAN
        self._open[key] = self._tracer.start_span(
            f"{operation} {subject}".strip(),
            trace.set_span_in_context(above),
            trace.SpanKind.CLIENT if operation == "chat" else trace.SpanKind.INTERNAL,
            {"gen_ai.operation.name": operation, "gen_ai.conversation.id": event.run, **facts},
            start_time=_nanoseconds(event) - int(earlier * 1e9),
        )

    def _end(self, key: str | None, event: events.Event, error: str | None = None) -> None:
        if span := self._open.pop(key, None):
            if error:
                span.set_attribute("error.type", error)
                span.set_status(trace.StatusCode.ERROR)
            span.end(_nanoseconds(event))


def _nanoseconds(event: events.Event) -> int:
    return round(datetime.fromisoformat(event.time).timestamp() * 1e6) * 1000
