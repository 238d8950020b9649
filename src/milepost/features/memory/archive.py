"""What a stopped run leaves in memory: an archive entry for each turn, and the outcome of each skill it used."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from milepost.config import Settings, paths
from milepost.errors import MilepostError
from milepost.events import (
    MilestoneFinished,
    RunStarted,
    RunStopped,
    SnapshotTaken,
    ToolFinished,
    UserMessage,
)
from milepost.features.memory import entries, files, forgetting, past_runs
from milepost.features.memory.notes import Memory
from milepost.features.memory.skills import Skills
from milepost.store.base import Blobs, Store
from milepost.store.trees import read_listing
from milepost.text import brief

Part = tuple[str, str]
_ENDINGS = {
    "verified": "past.verified",
    "unchecked": "past.unchecked",
    "disputed": "past.disputed",
    "failed": "past.failed",
    "stuck": "past.stuck",
    "waiting": "past.waiting",
    "limit": "past.limit",
    "interrupted": "past.interrupted",
}


def holds_files(store: Store, blobs: Blobs, started: RunStarted) -> bool:
    """Files that it did not make. A look at them is in its first prompt, so it need not have opened any."""
    for event in store.events(started.run):
        if isinstance(event, RunStarted | UserMessage) and event.files:
            return True
        if isinstance(event, SnapshotTaken) and (
            event.outside or event.uncertain or (event.seq == 2 and read_listing(blobs, event.tree))
        ):
            return True
    return False


def archive_run(
    settings: Settings, store: Store, blobs: Blobs, started: RunStarted, stopped: RunStopped
) -> None:
    """Call after each stop. The run's result stands even if memory cannot be written, so that never raises."""
    if not settings.memory.learn or started.action:
        return
    untrusted, notes, used = False, list[Part](), {}
    turn, answered, asked = 1, False, ""
    for event in store.events(started.run):
        if isinstance(event, RunStopped):
            answered |= event.status == "done"
        elif isinstance(event, UserMessage) and answered:
            turn, answered, asked, notes = turn + 1, False, event.text or ", ".join(event.files), []
        elif isinstance(event, ToolFinished):
            untrusted |= event.untrusted
            if isinstance(skill := event.data.get("loaded_skill"), dict):
                used[skill["name"]] = skill["version"]
        elif isinstance(event, UserMessage):
            notes.append(("past.message", event.text))
        elif isinstance(event, MilestoneFinished) and event.lessons and stopped.verdict != "disputed":
            notes.append(("past.lesson", event.lessons))
    with suppress(MilepostError):
        _archive(started, stopped, turn, asked, notes, untrusted or holds_files(store, blobs, started))
    if stopped.verdict == "disputed":
        with suppress(MilepostError):
            _hold_notes(settings, started)
    # Unchecked work, a limit, a question or Ctrl-C says nothing about a skill.
    if stopped.verdict != "unchecked" or stopped.status in ("failed", "stuck"):
        for name, version in used.items():
            with suppress(MilepostError):
                Skills(started.owner, started.project, settings).record_use(
                    name, version, run=started.run, succeeded=stopped.verified
                )


def _hold_notes(settings: Settings, started: RunStarted) -> None:
    """What a disputed run remembered may be its mistake, so it waits for a person's approval."""
    for entry in Memory(started.owner, started.project, settings).list(everywhere=True):
        if entry.run == started.run and not entry.untrusted:
            entries.save(replace(entry, untrusted=True))


def _outcome(stopped: RunStopped) -> Part:
    if stopped.status != "done":
        return _ENDINGS[stopped.status], stopped.answer or stopped.said
    return _ENDINGS[stopped.verdict], "" if stopped.verdict == "disputed" else stopped.answer


def _cut(text: str, length: int) -> str:
    """Masked first, since half a key is no longer recognised."""
    return brief(files.without_secrets(text[:4000]), length)


def _archive(
    started: RunStarted, stopped: RunStopped, turn: int, asked: str, notes: list[Part], untrusted: bool
) -> None:
    parts = [
        *(
            [("past.goal", _cut(started.goal, 200)), ("past.follow_up", _cut(asked, 500))]
            if asked
            else [("past.goal", started.goal)]
        ),
        _outcome(stopped),
        *([("past.files", ", ".join(stopped.files[:20]))] if stopped.files else []),
        *notes[-8:],
    ]
    text, layout = past_runs.written(parts)
    date = started.time or files.now()
    name = f"{started.run}{entries.TURN}{turn}" if turn > 1 else started.run
    root = paths.owner_home(started.owner) / "memory"
    if any(forgetting.is_barred(root, each) for each in (name, started.run, started.forked_from) if each):
        forgetting.bar(root, name)  # For the sake of its own forks.
        return
    path = root / entries.ARCHIVE / date[:7] / f"{name}.md"
    entries.save(
        entries.Entry(
            name,
            text,
            "archive",
            "user",
            stopped.time if turn > 1 else date,
            str(path),
            started.project or "",
            started.run,
            "",
            untrusted,
            layout,
        )
    )
