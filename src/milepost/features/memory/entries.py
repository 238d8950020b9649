"""An entry of memory and its file. One file an entry lets runs and editors work at once without a lock.

memory/user/{facts,procedures}/MONTH/ID.md
memory/projects/NAME-HASH/{facts,procedures}/MONTH/ID.md
memory/archive/MONTH/RUN.md, and RUN.turn2.md and so on for its follow-ups
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from milepost.events import Json
from milepost.features.memory import files

Layer = Literal["fact", "procedure", "archive"]
ARCHIVE = "archive"
TURN = ".turn"
USER = "user"


@dataclass(frozen=True)
class Entry:
    id: str
    text: str
    layer: Layer
    scope: Literal["user", "project"]
    date: str
    path: str
    project: str = ""
    run: str = ""
    call: str = ""
    """With `run`, the evidence: the label of a successful call. Empty when a person wrote the entry."""
    untrusted: bool = False
    """Learned after files or outside text were read, and not yet approved by a person."""
    layout: list[Json] = field(default_factory=list, compare=False)
    """Of a past run: see past_runs.py."""

    def as_json(self) -> Json:
        return {name: value for name, value in vars(self).items() if name != "layout"}


def project_scope(project: Path) -> str:
    name = re.sub(r"[^\w-]", "_", project.name)[:40]
    return f"projects/{name}-{files.digest(str(project))}"


def origin(project: str) -> str:
    """The scope of a project's past runs, and of what they drew from files that awaits approval."""
    return f"from {files.digest(str(Path(project).resolve())) if project else 'nowhere'}"


def listing(folder: str | Path) -> tuple[list[os.DirEntry[str]], list[os.DirEntry[str]]]:
    """A folder's entry files and its subfolders. Editors' hidden and backup files are neither."""
    try:
        with os.scandir(folder) as found:
            items = [item for item in found if item.name[0] != "." and item.name.isprintable()]
    except OSError:
        return [], []
    return (
        [item for item in items if item.name.endswith(".md") and not item.is_dir()],
        [item for item in items if item.is_dir(follow_symlinks=False)],
    )


def folders_under(folder: Path) -> Iterator[Path]:
    """The folder, then all below it, the latest month first."""
    yield folder
    for child in sorted((item.name for item in listing(folder)[1]), reverse=True):
        yield from folders_under(folder / child)


def read(root: Path, path: Path) -> Entry | None:
    """None for a file that is gone or empty. The place of a file gives its layer and scope."""
    whole = files.read_text(path)
    front_matter, text = files.split(whole)
    if not text:
        return None
    fields, parts = files.flat_fields(front_matter), path.parts[len(root.parts) :]
    try:
        date = str(fields.get("date") or datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat())
    except OSError:
        return None
    damaged = "\nuntrusted: true" in whole and "untrusted" not in fields
    return Entry(
        id=path.stem,
        text=text,
        layer="archive" if parts[0] == ARCHIVE else "procedure" if "procedures" in parts else "fact",
        scope="project" if parts[0] == "projects" else "user",
        date=date,
        path=str(path),
        project=str(fields.get("project", "")),
        run=str(fields.get("run", "")),
        call=str(fields.get("call", "")),
        untrusted=damaged or fields.get("untrusted", False) is not False,
        layout=fields.get("layout", []),
    )


def save(entry: Entry) -> None:
    links = {"project": entry.project, "run": entry.run, "call": entry.call, "layout": entry.layout}
    fields = {"v": 1, "date": entry.date, **{key: value for key, value in links.items() if value}}
    files.write(Path(entry.path), files.join(fields | {"untrusted": entry.untrusted}, entry.text))
