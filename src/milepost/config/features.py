"""The settings of memory, the toolbox and the web."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from milepost.config.section import Section


class MemorySettings(Section):
    use: bool = True
    """When false, a run is shown nothing of memory, skills, the persona or the preferences."""
    learn: bool = True
    """When false, memory and skills are read and never written."""
    embedding_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """A fastembed model, or a hub repository or folder with onnx/model.onnx. Empty means keywords only."""
    embedding_timeout: PositiveFloat = 8
    """Seconds that one search waits for the embedder."""
    skill_failures: PositiveInt = 3
    """Failed runs in a row after which a skill is retired."""


class ToolboxSettings(Section):
    github_url: str = "https://api.github.com"
    """For GitHub Enterprise Server: https://HOST/api/v3."""
    token_env: str = "GITHUB_TOKEN"
    max_wait: NonNegativeFloat = 65
    """The longest rate limit to sit out, in seconds. The limit on searches lasts a minute."""
    max_repository_mb: PositiveInt = 500
    setup_steps: PositiveInt = 60
    timeout: PositiveFloat = 900
    """Seconds for a clone, a smoke test, or a command in set-up or of a stored tool that names no timeout."""

    @field_validator("github_url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        from urllib.parse import urlsplit

        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.username:
            raise ValueError("give the API's address with no password, such as https://HOST/api/v3")
        return url.rstrip("/")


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
