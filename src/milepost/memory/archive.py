"""What a stopped run leaves in memory: an entry in the archive, and the outcome of each skill it used."""

from __future__ import annotations

from contextlib import suppress

from milepost.config import Settings, paths
from milepost.errors import MilepostError
from milepost.events import MilestoneFinished, RunStarted, RunStopped, ToolFinished, UserMessage
from milepost.memory import entries, files
from milepost.memory.skills import Skills
from milepost.store.base import Store


def after_run(settings: Settings, store: Store, started: RunStarted, stopped: RunStopped) -> None:
    """Call after each stop. The run's result stands even if memory cannot be written, so that never raises."""
    if not settings.memory.learn or started.action:
        return
    untrusted, notes, used = False, [], {}
    for event in store.events(started.run):
        if isinstance(event, ToolFinished):
            untrusted |= event.untrusted
            if isinstance(skill := event.data.get("loaded_skill"), dict):
                used[skill["name"]] = skill["version"]
        elif isinstance(event, UserMessage):
            notes.append(f"Message: {event.text}")
        elif isinstance(event, MilestoneFinished) and event.lessons:
            notes.append(f"Lesson: {event.lessons}")
    with suppress(MilepostError):
        _archive(started, stopped, notes, untrusted)
    # A limit, a question or Ctrl-C says nothing about a skill.
    if stopped.status in ("done", "failed", "stuck"):
        for name, version in used.items():
            with suppress(MilepostError):
                Skills(started.owner, started.project, settings).record_use(
                    name, version, run=started.run, succeeded=stopped.status == "done"
                )


def _archive(started: RunStarted, stopped: RunStopped, notes: list[str], untrusted: bool) -> None:
    status = f"{stopped.status}, {'verified' if stopped.verified else 'not verified'}"
    lines = [
        f"Goal: {started.goal}",
        f"Outcome ({status}): {stopped.answer or stopped.reason}",
        *([f"Files: {', '.join(stopped.files[:20])}"] if stopped.files else []),
        *notes[-8:],
    ]
    text = "\n".join(files.without_secrets(line[:4000])[:2000] for line in lines)
    date = started.time or files.now()
    path = paths.owner_home(started.owner) / "memory" / entries.ARCHIVE / date[:7] / f"{started.run}.md"
    entries.save(
        entries.Entry(
            started.run,
            text,
            "archive",
            "user",
            date,
            str(path),
            started.project or "",
            started.run,
            "",
            untrusted,
        )
    )
