"""What has happened to one skill: an append-only list of changes and uses, a JSON object a line."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Literal

from milepost.disk import disk_errors, private_folder
from milepost.features.memory import files

Status = Literal["active", "unreviewed", "retired", "absent"]


@dataclass(frozen=True)
class Record:
    action: Literal["found", "distilled", "approved", "retired", "rolled_back", "rejected", "used"]
    version: str = ""
    status: Status | None = None
    """The skill's status after a change. None on a use or a rejected draft, which change nothing."""
    run: str = ""
    detail: str = ""
    """Of a use, `succeeded` or `failed`; otherwise the reason."""
    time: str = field(default_factory=files.now)
    v: int = 1


def read(path: Path) -> list[Record]:
    known = {item.name for item in fields(Record)}
    records = []
    with suppress(OSError):
        for line in path.read_bytes().splitlines():
            # A crash can leave half a line.
            with suppress(ValueError, TypeError, AttributeError):
                records.append(Record(**{k: v for k, v in json.loads(line).items() if k in known}))
    return records


def append(path: Path, record: Record) -> None:
    with disk_errors(f"write {path}"):
        private_folder(path.parent)
        torn = path.exists() and path.read_bytes()[-1:] not in (b"\n", b"")
        with path.open("a", encoding="ascii") as file:
            file.write("\n" * torn + json.dumps(asdict(record)) + "\n")


def last_change(records: list[Record]) -> Record | None:
    return next((record for record in reversed(records) if record.status), None)


def outcomes(records: list[Record], version: str) -> list[bool]:
    """Whether each run that used this version since the last change succeeded. A run counts once."""
    runs: dict[str, bool] = {}
    for record in records:
        if record.status:
            runs.clear()
        elif record.action == "used" and record.version == version:
            runs.pop(record.run, None)
            runs[record.run] = record.detail == "succeeded"
    return list(runs.values())
