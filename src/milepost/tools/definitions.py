"""The files that define MCP servers and HTTP APIs."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path

from milepost.errors import UsageError
from milepost.messages import coded
from milepost.tools.base import ToolContext


def read_definition(path: str, what: str) -> str:
    try:
        return decode_definition(Path(path).read_bytes(), path)
    except OSError as error:
        raise UsageError(
            coded("config.unreadable_definition", what=what, path=path, strerror=error.strerror)
        ) from None


def decode_definition(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(coded("config.definition_not_text", name=name)) from None


def in_workspace(path: Path, context: ToolContext) -> bool:
    workspace = context.workspace.resolve()
    return any(place.resolve().is_relative_to(workspace) for place in (path, *path.parents))


def refuse_if_edited(path: str, context: ToolContext) -> None:
    """A definition names commands for the host and addresses for keys, so the run must not write it."""
    file = Path(path)
    if not in_workspace(file, context):
        return
    began = datetime.fromisoformat(context.store.summary(context.started.run).started).timestamp()
    # Unlike the time of modification, the time of change cannot be set back.
    if max(file.stat().st_ctime, file.lstat().st_ctime) > began:
        raise UsageError(coded("config.definition_changed", path=path))
