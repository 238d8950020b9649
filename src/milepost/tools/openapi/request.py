"""Builds an HTTP request from an operation and a model's arguments."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

from milepost.events import Json
from milepost.media_types import type_of
from milepost.tools.base import ToolContext, ToolError, WrongArguments
from milepost.tools.openapi.document import FORM, MULTIPART, PLACEHOLDER, Body, Operation, Parameter

_LARGEST_UPLOAD = 15 * 2**20
_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C"}


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    content: bytes | None = None
    parts: list[tuple[str, Any]] | None = None
    """A multipart body."""


async def build(operation: Operation, base: str, arguments: Json, context: ToolContext) -> Request:
    given = {name: value for name, value in arguments.items() if value is not None}
    known = [each.argument for each in operation.parameters] + (["body"] if operation.body else [])
    if unknown := [name for name in given if name not in known]:
        raise WrongArguments(f"Wrong arguments (unknown: {', '.join(unknown)}).")
    if missing := [name for name in operation.required() if name not in given]:
        raise WrongArguments(f"Wrong arguments (missing: {', '.join(missing)}).")
    sent = [(each, given[each.argument]) for each in operation.parameters if each.argument in given]
    base, _, fixed = base.partition("?")
    query = [pair for each, value in sent if each.place == "query" for pair in query_pairs(each, value)]
    url = base.rstrip("/") + fill_path(operation.path, [pair for pair in sent if pair[0].place == "path"])
    if query := list(filter(None, [fixed, *query])):
        url += ("&" if "?" in url else "?") + "&".join(query)
    headers = {each.name: _header(each, value) for each, value in sent if each.place == "header"}
    if cookies := [
        pair for each, value in sent if each.place == "cookie" for pair in query_pairs(each, value)
    ]:
        headers["Cookie"] = "; ".join(cookies)
    if operation.body is None or "body" not in given:
        return Request(operation.method, url, headers)
    if operation.body.media_type.startswith(MULTIPART):
        return Request(
            operation.method, url, headers, parts=await _parts(operation.body, given["body"], context)
        )
    headers["Content-Type"] = operation.body.media_type
    return Request(operation.method, url, headers, await _content(operation.body, given["body"], context))


def fill_path(template: str, values: list[tuple[Parameter, Any]]) -> str:
    texts = {each.name: _path_value(each, value) for each, value in values}
    segments = []
    for segment in template.partition("#")[0].split("/"):
        filled = PLACEHOLDER.sub(lambda found: texts[found[1]], segment)
        # Some servers decode %2F, or drop what follows a semicolon, before they resolve dots.
        steps = {step.partition(";")[0] for step in re.split(r"[/\\]", unquote(filled))}
        if filled != segment and (not filled or steps & {".", ".."}):
            raise WrongArguments(
                f"Wrong arguments ({segment} cannot be empty, nor hold a step like . or ..)."
            )
        segments.append(filled)
    return "/".join(segments)


def query_pairs(parameter: Parameter, value: Any) -> list[str]:
    name = _escaped(parameter.name)
    if parameter.style == "json":
        return [f"{name}={_escaped(_json(value))}"]
    if parameter.style == "deepObject":
        return _deep_pairs(name, value)
    if parameter.explode and isinstance(value, dict):
        return _items(value, explode=True)
    items = _items(value, explode=False)
    if parameter.explode or not items:
        return [f"{name}={item}" for item in items]
    return [f"{name}={_DELIMITERS.get(parameter.style, ',').join(items)}"]


def _deep_pairs(name: str, value: Any) -> list[str]:
    if not isinstance(value, dict | list):
        return [f"{name}={_escaped(value)}"]
    inner = value.items() if isinstance(value, dict) else enumerate(value)
    return [pair for key, item in inner for pair in _deep_pairs(f"{name}%5B{_escaped(key)}%5D", item)]


def _path_value(parameter: Parameter, value: Any) -> str:
    if parameter.style == "matrix":
        return "".join(f";{pair}" for pair in query_pairs(parameter, value))
    items = _items(_json(value) if parameter.style == "json" else value, explode=parameter.explode)
    if parameter.style == "label":
        return "." + ("." if parameter.explode else ",").join(items)
    return ",".join(items)


def _header(parameter: Parameter, value: Any) -> str:
    text = json.dumps(value) if parameter.style == "json" else unquote(_path_value(parameter, value)).strip()
    if not (text.isascii() and text.isprintable()):
        raise WrongArguments(
            f"Wrong arguments ({parameter.argument} is a header, so it must be one line of ASCII)."
        )
    return text


def _items(value: Any, *, explode: bool) -> list[str]:
    if isinstance(value, dict):
        return [f"{_escaped(key)}{'=' if explode else ','}{_escaped(item)}" for key, item in value.items()]
    return [_escaped(item) for item in (value if isinstance(value, list) else [value])]


def _escaped(value: Any) -> str:
    return quote(_plain(value), safe="", errors="replace")


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


async def _content(body: Body, value: Any, context: ToolContext) -> bytes:
    if body.is_file:
        return await _file(value, context)
    if body.media_type.startswith(FORM):
        pairs = []
        for name, item in _object(value).items():
            style = "deepObject" if isinstance(item, dict) else "form"
            pairs += query_pairs(Parameter(name, name, "query", False, style, explode=True), item)
        return "&".join(pairs).encode()
    # Models often send an object as JSON text.
    ready = isinstance(value, str) and ("json" not in body.media_type or value.lstrip()[:1] in ("{", "["))
    return (value if ready else _json(value)).encode(errors="replace")


async def _parts(body: Body, value: Any, context: ToolContext) -> list[tuple[str, Any]]:
    parts: list[tuple[str, Any]] = []
    for name, items in _object(value).items():
        for item in items if isinstance(items, list) else [items]:
            if name in body.file_fields:
                parts.append((name, (PurePosixPath(item).name, await _file(item, context), type_of(item))))
            else:
                parts.append((name, (None, _plain(item).encode(errors="replace"))))
    return parts


def _object(value: Any) -> Json:
    if not isinstance(value, dict):
        raise WrongArguments("Wrong arguments (body must be an object).")
    return {name: item for name, item in value.items() if item is not None}


async def _file(path: Any, context: ToolContext) -> bytes:
    if not isinstance(path, str):
        raise WrongArguments("Wrong arguments (a file is given by its path in the workspace).")
    data = await context.sandbox.read(path, size=_LARGEST_UPLOAD + 1)
    if len(data) > _LARGEST_UPLOAD:
        raise ToolError(f"{path} is over {_LARGEST_UPLOAD // 2**20} MB, the most that can be sent. Split it.")
    return data
