"""Settings of the web app and HTTP API."""

from milepost.config.section import Section


class ServerSettings(Section):
    host: str = "127.0.0.1"
