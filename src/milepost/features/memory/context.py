"""The standing context: what a run is told of memory when it starts. It is bounded and writes nothing."""

from __future__ import annotations

import heapq
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from milepost.config import Settings, paths
from milepost.events import RunStarted
from milepost.features.memory import entries, files
from milepost.features.memory.entries import Entry
from milepost.features.memory.notes import Memory
from milepost.features.memory.skills import Skills
from milepost.guest.listing import INSTRUCTIONS
from milepost.prompts import render
from milepost.text import brief

INDEX_LINES = 30
_LINE = 160
_MOST_READ = 200
_SKILLS_ROOM = 4000
OWN_FILES, OWN_ROOM = ("persona", "preferences"), 3000
INSTRUCTIONS_ROOM = 8000


def standing_context(settings: Settings, started: RunStarted) -> str:
    """The project's instructions are no memory, so they are given whatever `memory.use` says."""
    skills = Skills(started.owner, started.project, settings)
    agents = "\n\n".join(dict.fromkeys(instructions_in(skills.project).values()))
    parts: dict[str, object] = dict.fromkeys((*OWN_FILES, "index", "skills"), "")
    parts["agents"] = _bounded(agents, INSTRUCTIONS_ROOM)
    if settings.memory.use:
        home, memory = paths.owner_home(started.owner), Memory(started.owner, started.project, settings)
        parts |= {name: _bounded(files.read_text(home / f"{name}.md"), OWN_ROOM) for name in OWN_FILES}
        parts["index"] = [f"{entry.layer}: {as_listed(entry.text)}" for entry in listed(memory)]
        parts["skills"] = _skill_lines(skills)
    if not any(parts.values()):
        return ""
    return files.without_secrets(render("memory_context", folder=settings.prompts, **parts))


def instructions_in(project: Path | None) -> dict[str, str]:
    """By the name of each file that has any."""
    found = {name: files.read_inside(project, name) for name in INSTRUCTIONS if project}
    return {name: files.decode(data) for name, data in found.items() if data}


def _bounded(text: str, room: int) -> str:
    text = text.strip()
    return text if len(text) <= room else f"{text[:room]}\n[Cut here: the file is longer.]"


def listed(memory: Memory) -> list[Entry]:
    """The latest trusted entries. The project's come first, but leave a third of the lines to the user's."""
    own, *others = (_latest(memory, scope) for scope in memory.scopes)
    project = others[0][: INDEX_LINES - min(len(own), INDEX_LINES // 3)] if others else []
    return (project + own)[:INDEX_LINES]


def as_listed(text: str) -> str:
    return brief(text, _LINE)


def _latest(memory: Memory, scope: str) -> list[Entry]:
    top = memory.root / scope
    loose, layers = entries.listing(top)
    items = loose + [
        item for layer in layers for item in islice(_recent_files(Path(layer.path)), 10 * _MOST_READ)
    ]
    found = (
        entries.read(memory.root, Path(item.path)) for item in heapq.nlargest(_MOST_READ, items, _changed)
    )
    trusted = [entry for entry in found if entry and not entry.untrusted]
    return heapq.nlargest(INDEX_LINES, trusted, lambda entry: (entry.date, entry.id))


def _recent_files(layer: Path) -> Iterator[os.DirEntry[str]]:
    for folder in entries.folders_under(layer):
        yield from entries.listing(folder)[0]


def _changed(item: os.DirEntry[str]) -> int:
    with suppress(OSError):
        return item.stat().st_mtime_ns
    return 0


def _skill_lines(skills: Skills) -> list[str]:
    active = [skill for skill in skills.list() if skill.status == "active"]
    lines: list[str] = []
    room = _SKILLS_ROOM
    for skill in sorted(active, key=lambda skill: skill.source != "project"):
        line = f"{skill.name}: {brief(skill.description, 250)}"
        if (room := room - len(line)) < 0:
            return [*lines, f"({len(active) - len(lines)} more: search them with the tool find_skills)"]
        lines.append(line)
    return lines
