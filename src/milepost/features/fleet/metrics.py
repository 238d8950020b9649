"""A worker's health and Prometheus metrics, over HTTP."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from milepost.events import Delta, Event, ModelReplied, RunStopped, ToolFinished
from milepost.http_thread import QuietHandler, in_background, listen

_SECONDS = (0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.slots = Gauge("milepost_slots", "Runs that this worker can advance at once.", registry=registry)
        self.active = Gauge("milepost_active_runs", "Runs being advanced.", registry=registry)
        self.queued = Histogram(
            "milepost_queue_seconds",
            "How long runs waited for a worker.",
            buckets=_SECONDS,
            registry=registry,
        )
        self.takeovers = Counter("milepost_takeovers", "Attempts after a lost one.", registry=registry)
        self.let_go = Counter(
            "milepost_let_go", "Attempts that ended with no stop.", ["why"], registry=registry
        )
        self._stops = Counter("milepost_stops", "Stops of runs.", ["status"], registry=registry)
        self._tools = Counter("milepost_tool_calls", "Finished tool calls.", ["outcome"], registry=registry)
        self._tokens = Counter("milepost_tokens", "Tokens of model calls.", ["kind"], registry=registry)
        self._cost = Counter("milepost_cost_dollars", "Cost of calls with a known price.", registry=registry)
        self._model = Histogram("milepost_model_seconds", "Model calls.", buckets=_SECONDS, registry=registry)

    def count(self, event: Event | Delta) -> None:
        if isinstance(event, RunStopped):
            self._stops.labels(event.status).inc()
        elif isinstance(event, ToolFinished):
            self._tools.labels(event.outcome).inc()
        elif isinstance(event, ModelReplied):
            self._model.observe(event.seconds)
            self._tokens.labels("input").inc(event.usage.input_tokens)
            self._tokens.labels("output").inc(event.usage.output_tokens)
            self._cost.inc(event.usage.cost or 0)


@contextmanager
def serving(host: str, port: int, metrics: Metrics, problem: Callable[[], str]) -> Iterator[str]:
    """Serve /metrics and /health, and give the address. `problem` is empty while all is well."""

    class Handler(QuietHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, media_type = self.path.partition("?")[0], "text/plain; charset=utf-8"
            if path == "/metrics":
                status, body, media_type = 200, generate_latest(metrics.registry), CONTENT_TYPE_LATEST
            elif path == "/health":
                found = problem()
                status, body = 503 if found else 200, f"{found or 'ok'}\n".encode()
            else:
                status, body = 404, b"There are /health and /metrics.\n"
            self.answer(status, media_type, body)

    server = listen(host, port, Handler, setting="--port")
    with in_background(server):
        yield f"http://{host}:{server.server_port}"
