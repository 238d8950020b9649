"""Reads the config file, and lays over it the short options that every way in offers."""

import difflib
import json
import os
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from milepost.config import Settings, paths
from milepost.config.tools import anchor_paths
from milepost.disk import with_home
from milepost.errors import UsageError
from milepost.events import Json
from milepost.messages import coded

SETTINGS = {
    "model": "model.name",
    "base_url": "model.base_url",
    "api_key_env": "model.api_key_env",
    "tool_mode": "model.tool_mode",
    "context_window": "model.context_window",
    "price": "model.price",
    "max_cost": "limits.max_cost",
    "max_tokens": "limits.max_tokens",
    "max_steps": "limits.max_steps",
    "max_time": "limits.max_time",
    "approve": "approve",
    "questions": "questions",
    "instructions": "instructions",
    "output_schema": "output_schema",
    "timezone": "timezone",
    "plan": "plan.enabled",
    "review_plan": "plan.review",
    "audit": "proof.audit",
    "check": "proof.checks",
    "may_change": "proof.may_change",
    "sandbox": "sandbox.backend",
    "network": "sandbox.network",
    "allow_hosts": "sandbox.allow_hosts",
    "mcp_config": "tools.mcp_config",
    "sources": "sources",
    "learn": "memory.learn",
}


def config_file(chosen: str | Path | None = None) -> Path:
    return with_home(chosen or os.environ.get("MILEPOST_CONFIG") or paths.home() / "config.toml")


def load_settings(file: str | Path | None = None, overrides: Json | None = None) -> Settings:
    path = config_file(file)
    expected = file or os.environ.get("MILEPOST_CONFIG") or path.exists()
    values = parse(read_text(path), path) if expected else {}
    if isinstance(values.get("prompts"), str):
        values["prompts"] = str((path.parent / with_home(values["prompts"])).resolve())
    anchor_paths(values.get("tools"), path.parent)
    settings = validate(values, str(path))
    return overlay(settings, overrides) if overrides else settings


def overlay(settings: Settings, changes: Json) -> Settings:
    return validate(merge(settings.model_dump(mode="json", exclude_unset=True), changes), "Options")


def merge(base: Json, changes: Json) -> Json:
    """Lay changes over settings. Naming another provider drops the old model's address, key and price."""
    base, changes = _spelt_out(base), _spelt_out(changes)
    old, new = base.get("model", {}).get("name"), changes.get("model", {}).get("name")
    if old and new and old != new:
        base = {**base, "model": inherited(base["model"], new)}
    if "model" in base and "model" in changes:
        base = {**base, "model": for_address(base["model"], changes["model"])}
    return _merge_tables(base, changes)


def for_address(model: Json, changes: Json) -> Json:
    """A model's settings without its key and headers, if the changes send it to another server."""
    if "base_url" not in changes or _server(changes["base_url"]) == _server(model.get("base_url")):
        return model
    return {key: value for key, value in model.items() if key not in ("api_key_env", "headers")}


def _server(url: object) -> list[str]:
    return str(url).lower().split("/")[:3]


def inherited(model: Json, name: str) -> Json:
    """What another model takes over from this one's settings: the way to the same provider, and no more."""
    kept = {"timeout", "retries"}
    if model.get("name", "").partition("/")[0] == name.partition("/")[0]:
        kept |= {"base_url", "api_key_env", "wire_format", "anthropic_version", "headers"}
    return {key: value for key, value in model.items() if key in kept} | {"name": name}


def validate(values: Json, source: str) -> Settings:
    try:
        return Settings.model_validate(_spelt_out(values))
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            raise UsageError(
                coded("config.unknown_setting", source=source, key=key, loc=_suggest(fault["loc"]))
            ) from None
        raise UsageError(coded("config.wrong_value", source=source, key=key, msg=fault["msg"])) from None


class LiveSettings:
    """Settings for a long-lived process: read again when the file changes, keeping the last good ones."""

    def __init__(self, file: str | Path | None = None, overrides: Json | None = None) -> None:
        self.file, self._overrides = file, overrides
        self._stamp = self._read_stamp()
        self._settings = load_settings(file, overrides)
        self.problem = ""

    def __call__(self) -> Settings:
        if (stamp := self._read_stamp()) != self._stamp:
            self._stamp = stamp
            try:
                self._settings, self.problem = load_settings(self.file, self._overrides), ""
            except UsageError as error:
                import logging

                self.problem = coded("config.broken", detail=error)
                logging.getLogger("milepost").warning(self.problem)
        return self._settings

    def _read_stamp(self) -> bytes | None:
        try:
            return config_file(self.file).read_bytes()
        except OSError:
            return None


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise UsageError(coded("config.unreadable", path=path, strerror=error.strerror)) from None
    except UnicodeDecodeError:
        raise UsageError(coded("config.not_text", path=path)) from None


def parse(text: str, path: Path) -> Json:
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(coded("config.not_toml", path=path, cause=error)) from None


def _spelt_out(values: Json) -> Json:
    """`model = "x"` is short for a `[model]` table with a name."""
    return {**values, "model": {"name": values["model"]}} if isinstance(values.get("model"), str) else values


def _merge_tables(base: Json, changes: Json) -> Json:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge_tables(base[key], value) if both_tables else value
    return merged


def _suggest(location: tuple[int | str, ...]) -> str:
    word = str(location[-1]).replace("-", "_")
    if word in ("api_key", "key", "token"):
        return "Keep keys out of this file: put the key in a variable, and name that in a setting ending in _env."
    section: type[BaseModel] = Settings
    for part in location[:-1]:
        if part in section.model_fields:
            section = _section_in(section.model_fields[str(part)].annotation) or section
    if near := difflib.get_close_matches(word, section.model_fields, n=1):
        return f"Did you mean '{near[0]}'?"
    elsewhere = {
        key: f"{name}.{key}"
        for name, field in Settings.model_fields.items()
        if isinstance(inner := field.annotation, type) and issubclass(inner, BaseModel)
        for key in inner.model_fields
    }
    if near := difflib.get_close_matches(word, elsewhere, n=1):
        return f"Did you mean '{elsewhere[near[0]]}'?"
    return f"The settings here are: {', '.join(section.model_fields)}."


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def overrides(**options: Any) -> Json:
    """Options as nested settings. None and empty lists mean "not given"."""
    values: Json = {}
    for name, value in options.items():
        if name not in SETTINGS:
            near = difflib.get_close_matches(name, SETTINGS, n=1) or SETTINGS
            raise UsageError(coded("config.unknown_option", name=repr(name), near=", ".join(near)))
        if value is None or value in ((), []):
            continue
        if name == "output_schema" and isinstance(value, dict):
            value = json.dumps(value, ensure_ascii=False)
        *sections, key = SETTINGS[name].split(".")
        table = values.setdefault(sections[0], {}) if sections else values
        table[key] = list(value) if isinstance(value, tuple) else value
    return values
