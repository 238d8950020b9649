"""Settings of a fleet of workers."""

from milepost.config.section import Section


class FleetSettings(Section):
    temporal: str | None = None
