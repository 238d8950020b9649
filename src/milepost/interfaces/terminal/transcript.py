"""What is finished, printed above the prompt. It stays in the terminal's own scrollback."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from milepost import events
from milepost.disk import shown
from milepost.engine.state import RunState
from milepost.interfaces.terminal.panel import fold
from milepost.messages import coded, in_terminal
from milepost.reports.lines import (
    Line,
    event_lines,
    language_of_run,
    plan_lines,
    printable,
    receipt_lines,
    status_line,
)
from milepost.reports.plain_replies import is_a_plain_reply, is_only_words
from milepost.reports.receipt_text import marked_answer
from milepost.runs.conversation import Conversation
from milepost.runs.narration import Narration
from milepost.runs.replies import proposed_edit

if TYPE_CHECKING:
    from rich.console import Console

_DIFF_COLOURS = (("+++ ", "bold"), ("--- ", "bold"), ("+", "green"), ("-", "red"), ("@@", "cyan"))
_DIFF_LINES, _DIFF_FILES, _RESULT_LINES = 24, 4, 4
_IDEOGRAPHS = re.compile("[\u3040-\u9fff]")
_FENCE = re.compile(r"(?m)^\s*(```|~~~)")


class Transcript:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation, self._runs, self._narration = conversation, conversation.runs, Narration()
        self._previewed: set[str | None] = set()
        self._show_changes = True
        self.unfinished = ""
        """The Markdown block that the model is still writing."""

    @cached_property
    def _console(self) -> Console:
        from rich.console import Console

        return Console(highlight=False, force_terminal=True)

    def lines(self, lines: Iterable[Line], *, cut: bool = False) -> None:
        from rich.padding import Padding
        from rich.text import Text

        for text, colour in lines:
            indent = len(text) - len(text.lstrip(" ")) if "\n" not in text else 0
            if not cut and _IDEOGRAPHS.search(text):
                # rich breaks lines only at spaces, which leaves Chinese ragged.
                width = max(self._console.width - indent, 4)
                text = " " * indent + "\n".join(
                    row for part in text[indent:].split("\n") for row in fold(part, width)
                )
            line = Text(printable(text[indent:]), colour, no_wrap=cut, overflow="ellipsis" if cut else "fold")
            self._console.print(Padding(line, (0, 0, 0, indent), expand=False) if indent else line)

    def tell(self, message: str, colour: str = "") -> None:
        self.lines([(in_terminal(message, self._conversation.language), colour)])

    def diff(self, text: str, most: int | None = None) -> None:
        from rich.text import Text

        lines = printable(text).splitlines()
        for line in lines[:most]:
            colour = next((colour for start, colour in _DIFF_COLOURS if line.startswith(start)), "")
            self._console.print(Text(line, colour), soft_wrap=True)
        if most and len(lines) > most:
            self.tell(coded("talk.more_lines", count=len(lines) - most), "bright_black")

    def said(self, text: str) -> None:
        self.lines([("", ""), (f"› {text}", "bold cyan")])

    def hear(self, event: events.Event | events.Delta, state: RunState) -> None:
        self.unfinished += self._narration.of(event)
        if isinstance(event, events.Delta):
            # A block is printed once it is whole, since what follows can change how it looks.
            whole, _, rest = self.unfinished.rpartition("\n\n")
            if whole and len(_FENCE.findall(whole)) % 2 == 0 and rest[:1].strip():
                self._markdown(whole)
                self.unfinished = rest
            if event.is_news:
                self.lines([(in_terminal(event.said, language_of_run(state)), "bright_black")])
            return
        if isinstance(event, events.ModelReplied | events.RunStopped):
            self._markdown(self.unfinished)
            self.unfinished = ""
        match event:
            case events.RunStarted() | events.RunResumed() | events.UserMessage() | events.ModelReplied():
                pass
            case events.MilestoneStarted() | events.MilestoneFinished():
                pass  # The plan above the prompt shows these.
            case events.ToolStarted():
                self._show_changes = event.call not in self._previewed
                self._previewed.discard(event.call)
                self.lines(event_lines(event, language_of_run(state)), cut=True)
            case events.ToolFinished(name="shell" | "python", outcome="ok" | "error"):
                self._result(event)
            case events.ToolFinished(outcome="ok"):
                self.lines(event_lines(event, language_of_run(state)), cut=True)
            case events.SnapshotTaken(outside=False, uncertain=False) if event.changed and self._show_changes:
                self._changes(event)
            case events.RunStopped():
                self._ending(event, state)
            case _:
                self.lines(event_lines(event, language_of_run(state)))

    def request(self, request: events.InputRequested, workspace: Path) -> None:
        self.lines([("", "")])
        self.tell(request.said, "bold yellow")
        if edit := proposed_edit(request, workspace):
            path, before, after = edit
            self._previewed.add(request.call)
            names = "/dev/null" if before is None else f"a/{shown(path)}", f"b/{shown(path)}"
            lines = difflib.unified_diff((before or "").splitlines(), after.splitlines(), *names, lineterm="")
            self.diff("\n".join(lines))
        elif request.kind == "approval":
            self.lines((f"  {name}: {value}", "") for name, value in request.arguments.items())

    def past(self, state: RunState) -> None:
        for number, turn in enumerate(state.turns):
            for message in state.said_in(turn):
                self.said(message)
            if turn.result:
                self._markdown(marked_answer(turn.result))
                if not (is_a_plain_reply(turn.result, state, number) or is_only_words(turn.result)):
                    self.lines(receipt_lines(state, turn.result, "/fix"))

    def _markdown(self, text: str) -> None:
        if text.strip():
            from rich.markdown import Markdown

            # A link's target stays in sight, since a model chose it.
            with self._console.capture() as drawn:
                self._console.print(Markdown(printable(text), code_theme="ansi_dark", hyperlinks=False))
            print("", drawn.get().strip("\n"), sep="\n")

    def _result(self, event: events.ToolFinished) -> None:
        lines = event.output.removesuffix("[Exit code 0.]").rstrip().splitlines()
        colour = "bright_black" if event.outcome == "ok" else "red"
        left_out = coded("talk.earlier_lines", count=len(lines) - _RESULT_LINES)
        earlier = [in_terminal(left_out, self._conversation.language)] * (len(lines) > _RESULT_LINES)
        self.lines(((f"     {line[:500]}", colour) for line in (*earlier, *lines[-_RESULT_LINES:])), cut=True)

    def _changes(self, event: events.SnapshotTaken) -> None:
        files = self._runs.files
        changed = [
            change
            for change in files.changed_by(event.run, event.seq)
            if ".git" not in change.path.split("/") and not change.path.endswith(".ipynb")
            if any(entry and entry.kind != "folder" for entry in (change.old, change.new))
        ]
        for change in changed[:_DIFF_FILES]:
            self.diff(files.diff(change), _DIFF_LINES)
        if changed[_DIFF_FILES:]:
            self.tell(coded("talk.more_files", count=len(changed) - _DIFF_FILES), "bright_black")

    def _ending(self, stop: events.RunStopped, state: RunState) -> None:
        if stop.status == "interrupted":
            return self.tell(coded("talk.stopped"), "yellow")
        if is_a_plain_reply(stop, state, len(state.turns) - 1):
            return None
        if is_only_words(stop):
            return self.tell(coded("talk.only_words"), "bright_black")
        self.lines([("", "")])
        if (
            len(planned := [step for step in state.plan if not step.follow_up]) > 1
            and not state.plan[-1].follow_up
        ):
            self.lines(
                plan_lines(
                    planned, language_of_run(state), doubted=stop.status == "done" and not stop.verified
                )
            )
        self.lines([status_line(state, stop), *receipt_lines(state, stop, "/fix")])
        if stop.status == "limit":
            self.tell(coded("talk.raise_limit"))
        if stop.files and not state.started.workspace:
            names = ", ".join(map(shown, stop.files[:10]))
            self.tell(coded("talk.files", folder=self._runs.workspace(stop.run), names=names))
