"""Settings of OpenTelemetry export."""

from milepost.config.section import Section


class TelemetrySettings(Section):
    endpoint: str | None = None
