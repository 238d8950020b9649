"""What every top-level conversation is told, and how one is opened."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from milepost.disk import shown
from milepost.engine import dispatch
from milepost.engine.run import Run
from milepost.engine.state import spoken
from milepost.engine.thread import Thread
from milepost.events import Json, MessageAdded, ThreadStarted, UserMessage
from milepost.prompts.restart_notes import KEPT, MOVED, RESTARTED
from milepost.proof.file_roles import is_by_product
from milepost.sandbox.base import GuestError
from milepost.text import brief, mentions
from milepost.tools.base import Tool
from milepost.tools.files import Overview, workspace_overview

_MOST_MENTIONS, _MENTION_ROOM = 5, 8000
_MOST_TOLD = 1000


def restart_note(run: Run) -> str:
    if run.warm:
        return KEPT
    return RESTARTED if run.state.started.workspace or not run.settings.fleet.temporal else MOVED


def today(run: Run) -> str:
    if run.settings.timezone is None:
        return datetime.now().date().isoformat()
    from zoneinfo import ZoneInfo

    return datetime.now(ZoneInfo(run.settings.timezone)).date().isoformat()


def tell_date(run: Run, thread: Thread) -> None:
    """A conversation may go on days after it began."""
    date = today(run)
    known = any(
        message.text == f"Today is {date}." or (message is thread.pinned[0] and date in message.text[:200])
        for message in thread.messages
    )
    if not known and run.strategy(thread.model).is_told_the_date:
        run.emit(MessageAdded(thread=thread.id, text=f"Today is {date}."))


def tell_edits(run: Run, thread: Thread, earlier: Thread) -> None:
    """What the model remembers of these files is out of date."""
    state = run.state
    steps = (
        step for step in state.ledger.steps if step.is_by_others and step.event.seq > earlier.started.seq
    )
    told = {path for message in state.unheard for path in message.files}
    edited = {path for step in steps for path in step.event.changed if not is_by_product(path)} - told
    if edited and state.started.workspace:
        names = brief(", ".join(map(shown, sorted(edited))), _MOST_TOLD)
        run.emit(MessageAdded(thread=thread.id, text=f"The user has changed these files meanwhile: {names}"))


async def message_text(run: Run, thread: Thread, message: UserMessage) -> str:
    """What a person said, with a look at the workspace if files came with it."""
    if not message.files or (not thread.started.copy_of and thread.started.seq > message.seq):
        return spoken(message) + await _mentioned(run, message.text)
    overview = run.strategy(thread.model).overview(await workspace_overview(run.sandbox))
    return f"{spoken(message)}\n\n# Workspace\n{overview}{await _mentioned(run, message.text)}"


async def _mentioned(run: Run, text: str) -> str:
    """The start of each file of the user's folder that the text points to with @, which spares a call."""
    shown = ""
    for path in mentions(text)[:_MOST_MENTIONS] if run.state.started.workspace else ():
        arguments = {"path": path, "offset": 1, "limit": None, "budget": _MENTION_ROOM, "in_a_project": True}
        with suppress(GuestError):
            if path and not path.startswith(("/", "~", "..")):
                read = await run.sandbox.call("files.contents", "read", arguments, timeout=30)
                shown += f"\n\n# {path}\n{read['text']}" if read.get("ok", True) else ""
    return shown


async def facts(run: Run) -> Json:
    """The values that prompt templates share."""
    state, overview = run.state, ""
    if any(run.workspace.iterdir()):
        found = await workspace_overview(run.sandbox)
        overview = Overview(found + await _mentioned(run, state.started.goal), found.plain)
    return {
        "goal": state.started.goal,
        "guidance": state.guidance,
        "output_schema": run.settings.output_schema,
        "gates": state.started.checks,
        "plan": state.plan,
        "plan_reason": state.plan_reason,
        "today": today(run),
        "overview": overview,
    }


def planner_system(run: Run) -> str:
    return run.prompt("planner", limits=run.settings.plan, profiles=dispatch.profiles(run.settings))


def open_thread(run: Run, tools: Sequence[Tool], name: str = "", **fields: Any) -> Thread:
    name = name or f"t{sum(thread.started.parent is None for thread in run.state.threads.values()) + 1}"
    run.emit(ThreadStarted(thread=name, tools=tuple(tool.spec for tool in tools), **fields))
    return run.state.threads[name]
