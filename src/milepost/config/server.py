"""Settings of the web app and HTTP API."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from milepost.config.section import Section


class ServerSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=8420, ge=0, le=65535)
    public_url: str | None = Field(default=None, pattern=r"^https?://[\w.:\[\]-]+/?$")
    """The address that people use, when a proxy stands in front."""
    allowed_hosts: tuple[str, ...] = ()
    """Host names that requests may carry, beside `localhost`, IP addresses and that of `public_url`."""
    max_upload_mb: PositiveInt = 200
    patience: NonNegativeFloat = 900
    """Seconds for which a run keeps its sandbox alive while it waits for a person."""
    session_days: PositiveFloat = 30
