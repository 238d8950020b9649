"""The record of a call that ran code: fetched from the sandbox, checked, and told to the model."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextlib import nullcontext

from pydantic import ValidationError

from milepost.events import Json
from milepost.record import Record, advice
from milepost.sandbox.base import GuestError, Sandbox, SandboxError
from milepost.tools.base import ToolContext

_LONGEST = 2**20
_FAILED = Record(unfollowed=("failed",))


class Scripts:
    """The Python scripts of one command. Each adds its record to a file, as `guest.record.script` says."""

    def __init__(self) -> None:
        self._path = f"/tmp/.milepost-record-{os.urandom(8).hex()}"

    def recording(self, command: str) -> str:
        # On the command's first line, so that bash's messages give the model's own line numbers.
        settings = 'MILEPOST_RECORD_IN="$PWD" MILEPOST_RECORD_OF="$BASH_EXECUTION_STRING"'
        return f"export MILEPOST_RECORD={self._path} {settings}; {command}"

    async def record(self, sandbox: Sandbox) -> Record:
        try:
            lines = await sandbox.read(self._path, size=_LONGEST)
            await sandbox.run(f"rm -f {self._path}", timeout=10)
        except (GuestError, SandboxError):
            return Record(unfollowed=("other_program",))
        try:
            return gathered(map(json.loads, lines.splitlines()))
        except ValueError:
            return _FAILED


def gathered(parts: Iterable[object]) -> Record:
    """One record, from those of programs that ran in turn."""
    whole: Json = {name: [] for name in Record.model_fields}
    for part in parts:
        try:
            record = Record.model_validate(part)
        except ValidationError:
            return _FAILED
        start = len(whole["calculations"])
        steps = [
            step.model_copy(update={"calculations": tuple(start + at for at in step.calculations)})
            for step in record.steps
        ]
        for name, items in {
            **dict(record),
            "steps": steps,
            "charts": [each for each in record.charts if each.file],
        }.items():
            whole[name] += [item for item in items if not isinstance(item, str) or item not in whole[name]]
    return Record(**whole)


def as_data(record: Record) -> Json:
    return record.model_dump(mode="json", exclude_defaults=True)


async def news(record: Record, context: ToolContext) -> list[str]:
    """Advice on the flaws that this conversation has not heard of."""
    if not record.flaws:
        return []
    told: set[str] = await context.resource(f"flaws told to {context.thread}", lambda: nullcontext(set()))
    new = [flaw for flaw in record.open_flaws if flaw.id not in told]
    told.update(flaw.id for flaw in new)
    return list(map(advice, new))
