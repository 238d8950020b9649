"""What a person types in reply to a request, and what an approval would change."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from milepost.errors import UsageError
from milepost.events import InputAnswered, InputRequested
from milepost.guest.text.encoding import detect
from milepost.store.workspace import open_inside

_LARGEST = 1_000_000


def read_reply(request: InputRequested, line: str) -> InputAnswered:
    """Anything but a yes or a no refuses a call, and goes to the model as guidance."""
    name = request.request
    if request.kind == "question":
        return InputAnswered(request=name, text=line)
    if request.kind == "approval" and line.lower() in ("a", "always", "总是"):
        return InputAnswered(request=name, keep=True)
    if yes := re.fullmatch(r"(?:y|yes|是|好)\s*-?(\d{1,6})?", line, re.IGNORECASE):
        return InputAnswered(request=name, next_calls=int(yes[1] or 0))
    return InputAnswered(
        request=name, approved=False, text="" if line.lower() in ("n", "no", "否", "不") else line
    )


def proposed_edit(request: InputRequested, workspace: Path) -> tuple[str, str | None, str] | None:
    """For a call that writes a file: its path, its text now if it has one, and its text afterwards."""
    given = request.arguments
    if request.name not in ("write_file", "edit_file") or not isinstance(path := given.get("path"), str):
        return None
    path, before = path.removeprefix(f"{workspace}/").removeprefix("/workspace/"), None
    with suppress(UsageError), open_inside(workspace, path) as file:
        data = file.read(_LARGEST + 1)
        if len(data) > _LARGEST or not (encoding := detect(data)):
            return None
        before = encoding.decode(data)
    if request.name == "write_file":
        return path, before, str(given.get("content", ""))
    old, new = str(given.get("old", "")), str(given.get("new", ""))
    return (
        (path, before, before.replace(old, new, -1 if given.get("every") else 1))
        if before and old and old in before
        else (path, old, new)
    )
