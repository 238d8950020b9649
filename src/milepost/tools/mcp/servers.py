"""Reads the usual `mcpServers` file."""

from __future__ import annotations

import json
import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from milepost import secrets
from milepost.config import keys
from milepost.config.tools import SECRET_NAME, is_url
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.tools.definitions import read_definition

_VARIABLE = re.compile(r"\$\{(?:env:)?(input:[\w.-]+|[A-Za-z_]\w*|/)(?::-([^}]*))?\}")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_PAIR = re.compile(r"([\w-]+)(?:=|: )([^&]+)")


_KINDS = {"local": "stdio", "streamablehttp": "http", "remote": None}
_SETTINGS_FOLDERS = (".vscode", ".cursor", ".gemini", ".roo", ".zed", ".windsurf")


class OAuth(BaseModel):
    model_config = ConfigDict(extra="ignore", frozen=True, defer_build=True)

    client_id: str = Field("", validation_alias="clientId")
    client_secret: str = Field("", validation_alias="clientSecret")
    scopes: Annotated[list[str], BeforeValidator(lambda v: v.split() if isinstance(v, str) else v)] = []
    redirect_uri: str = Field("", validation_alias="redirectUri")
    port: int = Field(0, validation_alias="callbackPort")


class Server(BaseModel):
    # Other programs keep keys of their own in the same file.
    model_config = ConfigDict(extra="ignore", frozen=True, defer_build=True, coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "sse"] | None = None
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    timeout: float | None = Field(None, gt=0, allow_inf_nan=False)
    include: list[str] | None = Field(None, validation_alias=AliasChoices("includeTools", "enabledTools"))
    exclude: list[str] = []
    env_file: str = Field("", validation_alias="envFile")
    oauth: OAuth | bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_any_client(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        entry = {key: value for key, value in entry.items() if value is not None}
        url = entry.get("httpUrl") or entry.get("url") or entry.get("serverUrl") or ""
        kind = entry.get("type") or entry.get("transportType") or entry.get("transport")
        if isinstance(kind, str):
            kind = _KINDS.get(re.sub(r"[-_]", "", kind.lower()), kind.lower())
        if not kind and "httpUrl" not in entry and re.search(r"/sse/?(\?|$)", str(url)):
            kind = "sse"
        if isinstance(command := entry.get("command"), list) and command:
            entry |= {"command": command[0], "args": command[1:]}
        excluded = [entry[key] for key in ("excludeTools", "disabledTools") if key in entry]
        names = [name for each in excluded for name in (each if isinstance(each, list) else [each])]
        return {"env": entry.get("environment", {})} | entry | {"url": url, "type": kind, "exclude": names}

    @field_validator("timeout")
    @classmethod
    def _in_seconds(cls, given: float | None) -> float | None:
        """Some clients count seconds, and some milliseconds. 1800 and 3600 are the first; 1500 and 30000 the second."""
        in_milliseconds = given and (given >= 100_000 or (given >= 1000 and given % 500 == 0))
        return given / 1000 if given and in_milliseconds else given

    def allows(self, tool: str) -> bool:
        included = self.include is None or any(fnmatchcase(tool, each) for each in self.include)
        return included and not any(fnmatchcase(tool, each) for each in self.exclude)

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url"')
        return self

    def filled_in(self, name: str, file: str = "", project: str | None = None) -> Server:
        """With each `${VAR}` replaced, and its credentials masked from now on."""

        places = _places(Path(file), project)

        def fill(text: str) -> str:
            if bare := re.fullmatch(r"(Bearer )?\$([A-Z_][A-Z0-9_]*)", text):
                text = f"{bare[1] or ''}${{{bare[2]}}}" if keys.read(bare[2]) else text
            return _VARIABLE.sub(lambda found: places.get(found[1]) or _value(name, found[1], found[2]), text)

        server = self.model_copy(
            update={key: fill(getattr(self, key)) for key in ("command", "cwd", "url")}
            | {key: {k: fill(v) for k, v in getattr(self, key).items()} for key in ("env", "headers")}
            | {"args": [fill(argument) for argument in self.args]}
        )
        if self.env_file:
            path = Path(file).parent / fill(self.env_file)
            server = server.model_copy(update={"env": _env_file(path) | server.env, "env_file": str(path)})
        if isinstance(self.oauth, OAuth):
            client = {key: fill(getattr(self.oauth, key)) for key in ("client_id", "client_secret")}
            server = server.model_copy(update={"oauth": self.oauth.model_copy(update=client)})
            secrets.protect(client["client_secret"])
        for text in self.headers.values():
            for found in _VARIABLE.finditer(text):
                secrets.protect(fill(found[0]))
        server._protect()
        if server.url and not is_url(server.url):
            raise UsageError(coded("mcp.bad_address", name=repr(name)))
        for key, value in server.headers.items():
            if not (value.isascii() and value.isprintable()):
                raise UsageError(coded("mcp.bad_header", key=key, name=repr(name)))
        return server

    def _protect(self) -> None:
        texts = [self.url, *self.args, *self.env.values()]
        options = [
            pair for pair in zip(self.args, self.args[1:], strict=False) if re.fullmatch(r"-[\w-]+", pair[0])
        ]
        pairs = [*self.env.items(), *self.headers.items(), *options]
        for key, value in pairs + [pair for text in texts for pair in _PAIR.findall(text)]:
            _protect_if_secret(key, value)
        for text in texts:
            for password in _URL_PASSWORD.findall(text):
                secrets.protect(password)


def _places(file: Path, project: str | None) -> dict[str, str]:
    """The variables that editors define. A file under `.vscode` and the like belongs to the folder above."""
    above = file.absolute().parent.parent
    own = file.parent.name in _SETTINGS_FOLDERS and above != Path.home()
    folder = above if own else Path(project or Path.cwd())
    names = {
        "workspaceFolderBasename": folder.name,
        "userHome": str(Path.home()),
        "pathSeparator": "/",
        "/": "/",
    }
    return names | dict.fromkeys(("workspaceFolder", "workspaceRoot"), str(folder))


def _env_file(path: Path) -> dict[str, str]:
    lines = re.findall(
        r"(?m)^\s*(?:export\s+)?(\w+)[ \t]*=[ \t]*(.*?)\s*$", read_definition(str(path), "envFile")
    )
    unquoted = r"""^(["'])(.*)\1(?:\s+#.*)?$|\s+#.*"""
    return {name: re.sub(unquoted, lambda found: found[2] or "", value) for name, value in lines}


def _protect_if_secret(name: str, value: str) -> None:
    if SECRET_NAME.search(name) and not os.path.exists(value):  # noqa: PTH110 (Path.exists fails on long text)
        secrets.protect(value)
        secrets.protect(re.sub(r"(?i)^(bearer|basic|token) +", "", value))


def _value(server: str, variable: str, default: str | None) -> str:
    if variable.startswith("input:"):  # VS Code would ask for it.
        variable = re.sub(r"\W", "_", variable.removeprefix("input:")).upper()
    value = keys.read(variable) or os.environ.get(variable)
    if not value and default is not None:
        return default
    if value is None:
        raise UsageError(coded("mcp.no_variable", server=repr(server), variable=variable))
    _protect_if_secret(variable, value)
    return value


def read_servers(file: str) -> dict[str, Server]:
    return parse_servers(read_definition(file, "MCP file"), file)


def parse_servers(text: str, file: str) -> dict[str, Server]:
    try:
        document = _read_json(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(coded("mcp.not_json", file=file, cause=error)) from None
    document = document if isinstance(document, dict) else {}
    inner = document["mcp"] if isinstance(document.get("mcp"), dict) else {}
    places = [document.get(key) for key in ("mcpServers", "servers", "context_servers")]
    entries = next(
        (each for each in (*places, inner.get("servers"), inner or None) if each is not None), None
    )
    excluded = inner["excluded"] if isinstance(inner.get("excluded"), list) else []
    allowed = inner["allowed"] if isinstance(inner.get("allowed"), list) else None
    if not isinstance(entries, dict):
        raise UsageError(coded("mcp.no_servers", file=file))
    servers = {}
    for name, entry in entries.items():
        if not name.strip() or not name.isprintable():
            raise UsageError(coded("mcp.bad_name", file=file, name=repr(name)))
        if _is_switched_off(entry) or name in excluded or (allowed is not None and name not in allowed):
            continue
        try:
            servers[name] = Server.model_validate(entry)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, (name, *fault["loc"])))
            raise UsageError(coded("mcp.wrong_value", file=file, place=place, msg=fault["msg"])) from None
    return servers


def _is_switched_off(entry: Any) -> bool:
    words = (
        {key: str(entry.get(key)).lower() for key in ("disabled", "enabled")}
        if isinstance(entry, dict)
        else {}
    )
    return words.get("disabled") in ("true", "1", "yes") or words.get("enabled") in ("false", "0", "no")


def _read_json(text: str) -> Any:
    """Editors allow comments and trailing commas. The reader that takes those is slow."""
    try:
        return json.loads(text)
    except ValueError:
        import json5

        return json5.loads(text)
