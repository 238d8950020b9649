"""Settings of web search, fetching and the browser."""

from milepost.config.section import Section


class WebSettings(Section):
    search: str = "keyless"
