"""Ways to watch a run: JSON lines, plain lines, or a live panel."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from milepost.events import Delta, Event, RunStarted
from milepost.messages import in_terminal, language_of_locale
from milepost.reports.lines import Line, event_lines, language_of_goal, printable


def show(lines: Iterable[Line], *, err: bool = False) -> None:
    for text, colour in lines:
        click.secho(printable(text), fg=colour or None, err=err)


def chosen_language() -> str:
    """A Chinese locale is a choice. Any other leaves a run's lines in the language of its goal."""
    return "zh" if language_of_locale() == "zh" else ""


def run_lines(event: Event, language: str) -> Iterator[Line]:
    """With the run's title in place of its goal."""
    if isinstance(event, RunStarted) and event.action and language != "en":
        from milepost.runs.titles import title_of

        event = event.model_copy(update={"goal": in_terminal(title_of(event, event.goal), language)})
    return event_lines(event, language)


class PlainView:
    """Progress goes to standard error, so that standard output holds only the result."""

    def __init__(self, language: str = "en") -> None:
        self._language = chosen_language() or language

    def __call__(self, event: Event | Delta) -> None:
        if isinstance(event, RunStarted):
            self._language = chosen_language() or language_of_goal(event.goal)
        if not isinstance(event, Delta):
            show(run_lines(event, self._language), err=True)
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
