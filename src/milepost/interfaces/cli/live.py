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
from milepost.interfaces.cli.views import PlainView, run_lines
from milepost.messages import coded, in_terminal
from milepost.reports.lines import bill, language_of_run, plan_lines, printable
from milepost.text import brief


class LiveView(PlainView):
    def __init__(self, state: RunState) -> None:
        super().__init__(language_of_run(state))
        self._state = state
        self._step: str = coded("talk.starting")
        self._streamed, self._since = "", time.monotonic()
        self._spinner = Spinner("dots")
        self._console = Console(stderr=True, highlight=False)
        self._live = self._begin()

    def __call__(self, event: Event | Delta) -> None:
        if isinstance(event, Delta):
            self._streamed = "" if event.kind == "status" else (self._streamed + event.text)[-400:]
            self._step = event.said if event.kind == "status" else self._step
            if event.is_news:
                self._console.print(Text(printable(in_terminal(event.said, self._language)), "bright_black"))
            return
        if event.seq > self._state.seq:
            self._state.apply(event)
        self._step = (
            coded("talk.running", tool=event.name)
            if isinstance(event, ToolStarted)
            else coded("cli.thinking")
        )
        self._streamed, self._since = "", time.monotonic()
        for text, colour in run_lines(event, self._language):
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
        plan = () if state.planned_by == "engine" else plan_lines(state.plan, self._language)
        step = brief(in_terminal(self._step, self._language))
        doing = " ".join(self._streamed.split())[-(self._console.width - 20) :] or step
        self._spinner.update(text=Text(printable(f"{doing} ({time.monotonic() - self._since:.0f} s)")))
        lines = [Text(printable(text), colour, no_wrap=True, overflow="ellipsis") for text, colour in plan]
        return Group(
            Rule(style="bright_black"),
            *lines,
            self._spinner,
            Text(bill(state.usage, self._language), "bright_black"),
        )
