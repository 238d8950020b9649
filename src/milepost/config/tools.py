"""Settings of outside tools: MCP servers and HTTP APIs."""

import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator

from milepost.config.section import Section
from milepost.disk import with_home

SECRET_NAME = re.compile(r"key|token|secret|passw|auth|credential|cookie|(?:^|_)(?:pat|pwd|dsn)$", re.I)


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def _absolute(text: str) -> str:
    """A run may be resumed from another folder."""
    return str(with_home(text).absolute())


def _address(text: str) -> str:
    parts = urlsplit(text)
    if not is_url(text) or not parts.hostname or parts.port == 0:
        raise ValueError("give an address that starts with http:// or https://")
    if parts.username or parts.password:
        raise ValueError("keep the password out of the address, and name its variable in headers_env")
    return text


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("give the name of an environment variable, not its value")
    return name


Variable = Annotated[str, AfterValidator(_variable)]


class ApiSettings(Section):
    spec: Annotated[str, AfterValidator(lambda text: _address(text) if is_url(text) else _absolute(text))]
    """An OpenAPI 3 document: a file or an address."""
    base_url: Annotated[str, AfterValidator(_address)] | None = None
    """Default: the document's first server."""
    headers: dict[str, str] = {}
    headers_env: dict[str, Variable] = {}
    """From a header's name to the variable that holds its value."""
    query_env: dict[str, Variable] = {}
    bearer_env: Variable | None = None

    @field_validator("headers")
    @classmethod
    def _no_credentials(cls, headers: dict[str, str]) -> dict[str, str]:
        if secret := next(filter(SECRET_NAME.search, headers), None):
            raise ValueError(
                f"settings are logged, so put {secret} in a variable and name that in headers_env"
            )
        return headers


class ToolSettings(Section):
    mcp_config: Annotated[str, AfterValidator(_absolute)] | None = None
    apis: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], ApiSettings] = {}
    timeout: float = Field(120, gt=0)
    """Seconds for one call."""
    connect_timeout: float = Field(60, gt=0)
    """Seconds for a server to start and list its tools."""


def anchor_paths(table: Any, folder: Path) -> None:
    """Make the paths of a `[tools]` table, as read from a file in `folder`, relative to that folder."""
    if not isinstance(table, dict):
        return
    apis = table["apis"].values() if isinstance(table.get("apis"), dict) else ()
    for holder, key in [(table, "mcp_config"), *((api, "spec") for api in apis)]:
        if isinstance(holder, dict) and isinstance(holder.get(key), str) and not is_url(holder[key]):
            holder[key] = str((folder / with_home(holder[key])).absolute())
