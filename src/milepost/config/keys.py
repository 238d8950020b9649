"""Saved secrets, each under the name of its variable. A variable that is set wins over what is saved."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from milepost import secrets
from milepost.config import paths
from milepost.disk import disk_errors, write_whole
from milepost.errors import UsageError
from milepost.messages import coded

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")
_LONGEST = 8192
_lent: ContextVar[dict[str, str]] = ContextVar("lent")


def read(variable: str) -> str:
    """The variable's value, else what is saved under its name, else nothing."""
    return _lent.get({}).get(variable) or os.environ.get(variable, "").strip() or saved(variable)


def is_lent(variable: str) -> bool:
    return variable in _lent.get({})


@contextmanager
def lending(values: dict[str, str]) -> Iterator[None]:
    """A program's own keys come first, here and in the tasks that are made here. They are never stored."""
    token = _lent.set(values)
    try:
        yield
    finally:
        _lent.reset(token)


def saved(variable: str) -> str:
    if not _NAME.fullmatch(variable):
        return ""
    with disk_errors(f"read the saved key {variable}"):
        try:
            value = (_folder() / variable).read_text("utf-8", "replace").strip()
        except FileNotFoundError:
            return ""
    secrets.protect(value)
    return value


def save(variable: str, value: str) -> None:
    file, value = _file(variable), value.strip()
    if not (value.isprintable() and 0 < len(value) <= _LONGEST):
        raise UsageError(coded("model.bad_key"))
    secrets.protect(value)
    with disk_errors(f"save the key {variable}"):
        write_whole(file, value.encode(), mode=0o600)


def forget(variable: str) -> None:
    with disk_errors(f"remove the key {variable}"):
        _file(variable).unlink(missing_ok=True)


def protect_all() -> None:
    """Mask every credential that this process could read, used yet or not."""
    secrets.protect_environment()
    for file in _folder().glob("*"):
        saved(file.name)


def _folder() -> Path:
    return paths.home() / "keys"


def _file(variable: str) -> Path:
    if not _NAME.fullmatch(variable):
        raise UsageError(coded("config.key_name"))
    return _folder() / variable
