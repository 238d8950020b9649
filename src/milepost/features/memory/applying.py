"""Tells a person which instructions and notes a conversation in their folder is given."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from milepost.config import Settings, paths
from milepost.disk import shown
from milepost.events import RunStarted
from milepost.features.memory import context, files
from milepost.features.memory.notes import Memory
from milepost.features.memory.skills import Skills
from milepost.guest.listing import INSTRUCTIONS, walk
from milepost.messages import coded, in_terminal
from milepost.runs.conversation import Conversation

_SUBFOLDERS_NAMED = 20


def what_applies(conversation: Conversation) -> str:
    settings, run = conversation.settings(), conversation.run
    fresh = RunStarted(goal="", project=str(conversation.folder))
    started = conversation.runs.state(run, upto=1).started if run else fresh
    skills = Skills(started.owner, started.project, settings)
    lines = [
        coded("memory.here.instructions"),
        *(list(_instructions(skills.project)) or [coded("memory.here.none")]),
    ]
    lines += _remembered(settings, started, skills) if settings.memory.use else [coded("memory.here.off")]
    if run and context.standing_context(settings, started) not in started.context:
        lines.append(coded("memory.here.changed"))
    return "\n".join(in_terminal(line, conversation.language) for line in lines)


def _instructions(project: Path | None) -> Iterator[str]:
    room, seen = context.INSTRUCTIONS_ROOM, set()
    for name, text in context.instructions_in(project).items():
        room -= len(text.strip()) * (text not in seen)
        seen.add(text)
        yield _file(name, room < 0, context.INSTRUCTIONS_ROOM)
    if project:
        nested = [path for path in walk(project) if path.name in INSTRUCTIONS and path.parent != project]
        for path in nested[:_SUBFOLDERS_NAMED]:
            yield coded("memory.here.nested", path=shown(path.relative_to(project)))
        if nested[_SUBFOLDERS_NAMED:]:
            yield coded("memory.here.more", count=len(nested) - _SUBFOLDERS_NAMED)


def _remembered(settings: Settings, started: RunStarted, skills: Skills) -> Iterator[str]:
    own = (paths.owner_home(started.owner) / f"{name}.md" for name in context.OWN_FILES)
    if sizes := {path: len(text) for path in own if (text := files.read_text(path).strip())}:
        yield coded("memory.here.own")
        yield from (_file(path, size > context.OWN_ROOM, context.OWN_ROOM) for path, size in sizes.items())
    notes = context.listed(Memory(started.owner, started.project, settings))
    yield coded("memory.here.notes") if notes else coded("memory.here.no_notes")
    for note in notes:
        scope = coded("memory.here.project") if note.scope == "project" else coded("memory.here.user")
        yield coded("memory.here.note", id=shown(note.id), scope=scope, text=context.as_listed(note.text))
    if names := [skill.name for skill in skills.list() if skill.status == "active"]:
        yield coded("memory.here.skills", names=", ".join(names))


def _file(path: str | Path, is_cut: bool, room: int) -> str:
    return coded("memory.here.cut", path=shown(path), most=f"{room:,}") if is_cut else f"  {shown(path)}"
