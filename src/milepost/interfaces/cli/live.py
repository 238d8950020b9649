"""The live panel under a run's progress: the plan, the current step and the spend."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.rule import Rule
from rich.spinner import Spinner
from rich.text import Text

from milepost.engine.state import RunState
from milepost.events import Delta, Event, ToolStarted
from milepost.interfaces.cli.views import PlainView
from milepost.messages import in_terminal
from milepost.reports.lines import bill, event_lines, language_of_run, plan_lines, printable
from milepost.text import brief


class LiveView(PlainView):
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._step, self._streamed, self._since = "Starting", "", time.monotonic()
        self._spinner = Spinner("dots")
        self._console = Console(stderr=True, highlight=False)
        self._live = self._begin()

    def __call__(self, event: Event | Delta) -> None:
        if isinstance(event, Delta):
            self._streamed = "" if event.kind == "status" else (self._streamed + event.text)[-400:]
            self._step = event.text if event.kind == "status" else self._step
            if event.is_news:
                self._console.print(
                    Text(printable(in_terminal(event.said, language_of_run(self._state))), "bright_black")
                )
            return
        if event.seq > self._state.seq:
            self._state.apply(event)
        self._step = f"Running {event.name}" if isinstance(event, ToolStarted) else "Thinking"
        self._streamed, self._since = "", time.monotonic()
        for text, colour in event_lines(event, language_of_run(self._state)):
            self._console.print(Text(printable(text), colour))

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._live.stop()
        try:
            yield
        finally:
            # The old one remembers its height, and would erase that many lines of the prompt.
            self._live = self._begin()

    def _begin(self) -> Live:
        live = Live(console=self._console, get_renderable=self._panel, transient=True, refresh_per_second=8)
        live.start()
        return live

    def close(self) -> None:
        self._live.stop()

    def _panel(self) -> Group:
        state = self._state
        plan = () if state.planned_by == "engine" else plan_lines(state.plan, language_of_run(state))
        doing = " ".join(self._streamed.split())[-(self._console.width - 20) :] or brief(self._step)
        self._spinner.update(text=Text(printable(f"{doing} ({time.monotonic() - self._since:.0f} s)")))
        lines = [Text(printable(text), colour, no_wrap=True, overflow="ellipsis") for text, colour in plan]
        return Group(
            Rule(style="bright_black"),
            *lines,
            self._spinner,
            Text(bill(state.usage, language_of_run(state)), "bright_black"),
        )
