"""Settings of OpenTelemetry export."""

from pydantic import PositiveFloat

from milepost.config.section import Section


class TelemetrySettings(Section):
    endpoint: str | None = None
    """An OTLP/HTTP collector. Nothing is sent without one."""
    service: str = "milepost"
    timeout: PositiveFloat = 5
