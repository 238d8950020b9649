"""Asks the person at the terminal."""

from __future__ import annotations

import asyncio
import json
import sys
import threading
from concurrent.futures import Future

import click

from milepost.events import InputAnswered, InputRequested, Json
from milepost.interfaces.cli.views import PlainView, show
from milepost.messages import coded, in_terminal, language_of_locale
from milepost.runs.replies import read_reply


class TerminalPerson:
    def __init__(self, view: PlainView) -> None:
        self._view = view
        self._reading: Future[str] | None = None

    async def __call__(self, request: InputRequested) -> InputAnswered | None:
        with self._view.paused():
            language = language_of_locale()
            show([(in_terminal(request.said, language), "yellow")], err=True)
            if request.kind == "approval":
                show([(f"  {name}: {value}", "") for name, value in request.arguments.items()], err=True)
            choices = coded("talk.host_choices") if request.is_about_host else coded("talk.choices.with_edit")
            while True:
                click.echo(
                    "> " if request.kind == "question" else f"{in_terminal(choices, language)}\n> ",
                    nl=False,
                    err=True,
                )
                line = await self._read_line()
                if not line:
                    return None
                if line.strip() and (answer := _interpret(request, line.strip())):
                    return answer

    async def _read_line(self) -> str:
        """Reads in a daemon thread, so that Ctrl-C and answers from elsewhere are not held up."""
        if self._reading is None or self._reading.done():
            reading = self._reading = Future[str]()
            reading.set_running_or_notify_cancel()
            threading.Thread(target=lambda: reading.set_result(_raw_line()), daemon=True).start()
        return await asyncio.wrap_future(self._reading)


def _raw_line() -> str:
    # Unbuffered: a daemon thread that holds the buffer's lock would abort the interpreter's exit.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as raw:
        return raw.readline().decode(sys.stdin.encoding, "replace")


def _interpret(request: InputRequested, line: str) -> InputAnswered | None:
    if request.kind != "question" and not request.is_about_host and line.lower() in ("e", "edit"):
        arguments = _edit(request.arguments)
        return None if arguments is None else InputAnswered(request=request.request, arguments=arguments)
    return read_reply(request, line)


def _edit(arguments: Json) -> Json | None:
    try:
        text = click.edit(
            json.dumps(arguments, ensure_ascii=False, indent=2), extension=".json", require_save=False
        )
        edited = json.loads(text or "")
    except (ValueError, click.ClickException) as error:
        show([(in_terminal(coded("cli.edit_refused", cause=error), language_of_locale()), "red")], err=True)
        return None
    return edited if isinstance(edited, dict) else None
