"""Settings of web search, fetching and the browser."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import PositiveFloat, field_validator, model_validator

from milepost.config.section import Section


class WebSettings(Section):
    search: Literal["keyless", "searxng", "brave", "tavily"] = "keyless"
    search_url: str | None = None
    """Replaces the service's own endpoint. SearXNG has none, so it needs this."""
    search_key_env: str | None = None
    """The variable that holds the key, when it is not BRAVE_API_KEY or TAVILY_API_KEY."""
    timeout: PositiveFloat = 30
    """Seconds for one search, page or browser action."""
    max_download_mb: PositiveFloat = 100
    chromium: str | None = None
    """The browser's program, as seen inside the sandbox, when it is not on the path."""

    @field_validator("search_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("write a whole address, such as http://localhost:8888/search")
            if "@" in parts.netloc:
                raise ValueError("settings are stored with each run, so leave the user and password out")
        return url

    @model_validator(mode="after")
    def _check_searxng(self) -> Self:
        if self.search == "searxng" and not self.search_url:
            raise ValueError("SearXNG needs search_url, such as http://localhost:8888/search")
        return self
