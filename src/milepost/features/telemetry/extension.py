"""Spans are sent after the run has stopped."""

from __future__ import annotations

from importlib.util import find_spec

from milepost.config import Settings
from milepost.engine.extension import Extension, Stop
from milepost.errors import MilepostError, MissingExtra
from milepost.messages import coded


class Telemetry(Extension):
    def check(self, settings: Settings) -> None:
        if settings.telemetry.endpoint and not find_spec("opentelemetry"):
            raise MissingExtra("Telemetry needs", "otel")

    def after_run(self, stop: Stop) -> None:
        if stop.settings.telemetry.endpoint:
            from milepost.features.telemetry.spans import export_spans

            if not export_spans(stop.settings.telemetry, list(stop.events(after=stop.since))):
                raise MilepostError(coded("telemetry.refused"))


extension = Telemetry()
