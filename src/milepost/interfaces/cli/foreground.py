"""Drives a run in the foreground, and exits with its status."""

from __future__ import annotations

import asyncio
import json
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NoReturn

import click

from milepost.config.load import overrides
from milepost.engine.run import Person
from milepost.events import Json, ToolCall
from milepost.interfaces.cli import piped
from milepost.interfaces.cli.options import open_runs
from milepost.interfaces.cli.telling import worded
from milepost.interfaces.cli.views import JsonView, PlainView, chosen_language, show
from milepost.messages import coded
from milepost.reports.lines import language_of_run, printable, report_lines
from milepost.runs.service import Runs

EXIT_CODES = {"done": 0, "failed": 1, "stuck": 1, "waiting": 3, "limit": 4, "interrupted": 130}
DISPUTED = 5


def start(goal: str, options: dict[str, Any], action: ToolCall | None = None) -> NoReturn:
    """Make a run from the values of `task_options`, and drive it."""
    runs, as_json = open_runs(options.pop("config")), options.pop("as_json")
    inputs = {name: options.pop(name) for name in ("files", "workspace", "checks")}
    run = runs.start(goal, **inputs, changes=overrides(**options), project=Path.cwd(), action=action)
    drive(runs, run, as_json=as_json)


def drive(runs: Runs, run: str, *, as_json: bool, changes: Json | None = None) -> NoReturn:
    answer_only = click.get_current_context().meta.get("answer only")
    as_json = as_json and not answer_only
    warned = _warn_of_unused_input(runs, run, changes)
    view = _view(runs, run, as_json, changes)
    person = None
    if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        from milepost.interfaces.cli.person import TerminalPerson

        person = TerminalPerson(view)
    with closing(view), suppress(asyncio.CancelledError, KeyboardInterrupt):
        asyncio.run(_attend(runs, run, view, person, changes))
    if not as_json and (state := runs.state(run)).stopped:
        here = {"workspace": str(runs.folder_of(state.started))}
        show(
            report_lines(state, state.stopped.model_copy(update=here), chosen_language()),
            err=bool(answer_only),
        )
        if answer_only and state.stopped.status == "done" and state.stopped.verdict != "disputed":
            typed = runs.settings_of(state).output_schema
            text = json.dumps(state.stopped.output, ensure_ascii=False) if typed else state.stopped.answer
            sys.stdout.write(f"{printable(text) if sys.stdout.isatty() else text}\n")
    if not warned:  # What feeds the pipe may have been slow.
        _warn_of_unused_input(runs, run, changes)
    summary = runs.summary(run)
    sys.exit(DISPUTED if summary.ending == "disputed" else EXIT_CODES.get(summary.status, 130))


def _warn_of_unused_input(runs: Runs, run: str, changes: Json | None) -> bool:
    if not piped.is_waiting() or runs.settings_of(runs.state(run), changes).model.name == "manual":
        return False
    show([(worded(coded("cli.unused_input")), "yellow")], err=True)
    return True


async def _attend(runs: Runs, run: str, view: PlainView, person: Person | None, changes: Json | None) -> None:
    task = asyncio.current_task()
    if task and sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    try:
        await runs.attend(run, view, person=person, changes=changes)
    finally:
        await runs.close()


def _view(runs: Runs, run: str, as_json: bool, changes: Json | None) -> PlainView:
    if as_json:
        return JsonView()
    if sys.stderr.isatty():
        state = runs.state(run)
        # The manual model needs the terminal for itself.
        if runs.settings_of(state, changes).model.name != "manual":
            from milepost.interfaces.cli.live import LiveView

            return LiveView(state)
    return PlainView(language_of_run(runs.state(run, upto=1)) if runs.exists(run) else "en")
