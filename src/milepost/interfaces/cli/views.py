"""Ways to watch a run: JSON lines, plain lines, or a live panel."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from milepost.events import Delta, Event, RunStarted
from milepost.messages import in_terminal
from milepost.reports.lines import Line, event_lines, language_of_goal, printable


def show(lines: Iterable[Line], *, err: bool = False) -> None:
    for text, colour in lines:
        click.secho(printable(text), fg=colour or None, err=err)


class PlainView:
    """Progress goes to standard error, so that standard output holds only the result."""

    def __init__(self, language: str = "en") -> None:
        self._language = language

    def __call__(self, event: Event | Delta) -> None:
        if isinstance(event, RunStarted):
            self._language = language_of_goal(event.goal)
        if not isinstance(event, Delta):
            show(event_lines(event, self._language), err=True)
        elif event.kind == "status" and not event.progress:
            show([(in_terminal(event.said, self._language), "bright_black")], err=True)

    @contextmanager
    def paused(self) -> Iterator[None]:
        yield

    def close(self) -> None:
        pass


class JsonView(PlainView):
    def __call__(self, event: Event | Delta) -> None:
        if isinstance(event, Delta):
            super().__call__(event)
        else:
            sys.stdout.write(f"{event.model_dump_json()}\n")
            sys.stdout.flush()
