"""Settings of the toolbox."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from milepost.config.section import Section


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
