"""Reads an OpenAPI 3 document into operations."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any
from urllib.parse import urljoin

from milepost.config.tools import is_url
from milepost.errors import UsageError
from milepost.events import Json
from milepost.messages import coded
from milepost.tools.openapi.schemas import Inliner, follow

PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
FILE_NOTE = "The path of a file in the workspace."
_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
_STYLES = {"path": "simple", "query": "form", "header": "simple", "cookie": "form"}
_OWN_HEADERS = ("accept", "content-type", "authorization", "host", "content-length", "transfer-encoding")


@dataclass(frozen=True)
class Parameter:
    argument: str
    """What the model calls it: the name, unless that is taken."""
    name: str
    place: str
    required: bool
    style: str
    """An OpenAPI style, or `json` for a value sent as JSON text."""
    explode: bool
    schema: Any = None
    description: str = ""


@dataclass(frozen=True)
class Body:
    media_type: str
    required: bool
    schema: Any
    is_file: bool
    file_fields: tuple[str, ...]


@dataclass(frozen=True)
class Operation:
    name: str
    method: str
    path: str
    server: str
    description: str
    parameters: tuple[Parameter, ...]
    body: Body | None
    document: Json = field(repr=False)

    def without(self, supplied: Callable[[str, str], bool]) -> Operation:
        return replace(self, parameters=tuple(p for p in self.parameters if not supplied(p.place, p.name)))

    def required(self) -> list[str]:
        names = [each.argument for each in self.parameters if each.required]
        return [*names, "body"] if self.body and self.body.required else names

    def schema(self) -> Json:
        inliner = Inliner(self.document)
        fields = {
            each.argument: inliner.schema(each.schema)
            | ({"description": each.description} if each.description else {})
            for each in self.parameters
        }
        if body := self.body:
            fields["body"] = (
                {"type": "string", "description": FILE_NOTE} if body.is_file else inliner.schema(body.schema)
            )
            if body.file_fields:
                fields["body"]["description"] = (
                    f"For {', '.join(body.file_fields)}, give paths in the workspace."
                )
        return {"type": "object", "properties": fields, "required": self.required()}


@lru_cache(maxsize=4)
def operations(text: str, source: str) -> tuple[Operation, ...]:
    document = _parse(text, source)
    found: dict[str, Operation] = {}
    for path, item in follow(document.get("paths"), document).items():
        item = follow(item, document)
        for method in _METHODS if str(path).startswith("/") else ():
            if isinstance(item.get(method), dict):
                operation = _operation(method, path, item, document, source)
                name = _free(operation.name, found)
                found[name] = replace(operation, name=name)
    if not found:
        raise UsageError(coded("openapi.no_operations", source=source))
    return tuple(found.values())


def _parse(text: str, source: str) -> Json:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = _parse_yaml(text, source)
    if isinstance(document, dict) and "swagger" in document:
        raise UsageError(coded("openapi.swagger", source=source))
    if not isinstance(document, dict) or not _text(document.get("openapi")).startswith("3"):
        raise UsageError(coded("openapi.other_document", source=source))
    return document


def _parse_yaml(text: str, source: str) -> Any:
    import yaml

    # OpenAPI wants YAML 1.2, where NO, on, 12:30 and 2024-01-31 are all text.
    loader: Any = type(
        "Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {"yaml_implicit_resolvers": {}}
    )
    for tag, pattern in {
        "null": r"~|null|Null|NULL|",
        "bool": r"true|True|TRUE|false|False|FALSE",
        "int": r"-?(?:0|[1-9][0-9]*)",
        "float": r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?",
        "merge": r"<<",
    }.items():
        loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{pattern})\Z"), None)
    try:
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(
            coded("openapi.unreadable", source=source, cause=" ".join(str(error).split())[:200])
        ) from None


def _operation(method: str, path: str, item: Json, document: Json, source: str) -> Operation:
    entry = item[method]
    name = re.sub(r"[^\w-]+", "_", _text(entry.get("operationId"))).strip("_")
    words = [_text(entry.get("summary")), f"({method.upper()} {path})", _text(entry.get("description"))]
    words += ["Deprecated."] if entry.get("deprecated") else []
    body = _body(follow(entry.get("requestBody"), document), document)
    listed = [
        follow(each, document) for each in _list(item.get("parameters")) + _list(entry.get("parameters"))
    ]
    return Operation(
        name=name or re.sub(r"\W+", "_", method + path).strip("_"),
        method=method.upper(),
        path=path,
        server=_server(entry.get("servers") or item.get("servers") or document.get("servers"), source),
        description=" ".join(" ".join(words).split()),
        parameters=_parameters(listed, path, ["body"] if body else []),
        body=body,
        document=document,
    )


def _parameters(listed: list[Json], path: str, taken: list[str]) -> tuple[Parameter, ...]:
    # The path decides which path parameters there are, since documents often forget to declare them.
    entries: dict[tuple[str, str], Json] = {("path", name): {} for name in PLACEHOLDER.findall(path)}
    for entry in listed:
        key = _text(entry.get("in")), _text(entry.get("name"))
        if key[0] in _STYLES and key[1] and (key[0] != "path" or key in entries):
            entries[key] = entry
    parameters = []
    for (place, name), entry in entries.items():
        if place == "header" and name.lower() in _OWN_HEADERS:
            continue
        style, schema = _text(entry.get("style")) or _STYLES[place], entry.get("schema")
        for media_type, media in _dict(entry.get("content")).items():
            style, schema = "json" if "json" in str(media_type) else style, _dict(media).get("schema")
        taken.append(_free(f"{place}_{name}" if name in taken else name, taken))
        required, explode = (
            place == "path" or entry.get("required") is True,
            entry.get("explode", style == "form"),
        )
        description = " ".join(_text(entry.get("description")).split())[:300]
        parameters.append(
            Parameter(taken[-1], name, place, required, style, bool(explode), schema, description)
        )
    return tuple(parameters)


def _body(entry: Json, document: Json) -> Body | None:
    content = {str(kind): media for kind, media in _dict(entry.get("content")).items()}
    if not content:
        return None
    kind = min(
        content, key=lambda kind: ("json" not in kind, not kind.startswith(FORM), MULTIPART not in kind)
    )
    schema = _dict(content[kind]).get("schema")
    whole = follow(schema, document)
    if "*" in kind:
        kind = (
            "application/json"
            if "json" in kind or whole.get("type") == "object"
            else "application/octet-stream"
        )
    is_file = not re.search(r"json|xml$|yaml|form|^text/", kind.partition(";")[0].replace("formats", ""))
    fields = _dict(whole.get("properties")) if kind.startswith(MULTIPART) else {}
    files = tuple(
        str(name) for name, inner in fields.items() if _holds_files(follow(inner, document), document)
    )
    return Body(kind, entry.get("required") is True, schema, is_file, files)


def _holds_files(schema: Json, document: Json) -> bool:
    choices = [schema, *(follow(choice, document) for choice in _list(schema.get("anyOf")))]
    choices += [follow(choice.get("items"), document) for choice in choices]
    return any(choice.get("format") == "binary" or "contentMediaType" in choice for choice in choices)


def _server(servers: Any, source: str) -> str:
    server = _dict(next(iter(_list(servers)), None))
    variables = _dict(server.get("variables"))
    url = PLACEHOLDER.sub(
        lambda found: _text(_dict(variables.get(found[1])).get("default", found[0])), _text(server.get("url"))
    )
    try:
        return urljoin(source, url or "/") if is_url(source) else url
    except ValueError:
        return ""


def _free(name: str, taken: dict[str, Operation] | list[str]) -> str:
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    return free


def _text(value: Any) -> str:
    return str(value) if isinstance(value, str | int | float) else ""


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
