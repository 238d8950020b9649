"""What is still happening, drawn just above the input: text, output, the plan and the bill."""

from __future__ import annotations

import time
from collections import deque

from prompt_toolkit.application import get_app
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.utils import get_cwidth

from milepost import events
from milepost.engine.state import RunState
from milepost.interfaces.terminal.approvals import Approvals
from milepost.messages import coded, in_terminal
from milepost.reports.lines import INTERNAL_TOOLS, plan_lines, printable
from milepost.runs.conversation import Conversation
from milepost.text import brief

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_GREY = "ansibrightblack"
_TAIL = 6


class Panel:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.state: RunState | None = None
        self.model, self.hint = "", ""
        self.approvals = Approvals(conversation)
        self._step, self._since = "", 0.0
        self._output: deque[str] = deque(maxlen=_TAIL)

    def doing(self, step: str) -> None:
        self._step, self._since = step, time.monotonic()
        self._output.clear()

    def hear(self, event: events.Event | events.Delta) -> None:
        if not isinstance(event, events.Delta):
            if self.state and event.seq > self.state.seq:
                self.state.apply(event)
            running = isinstance(event, events.ToolStarted) and event.name
            if running and running not in INTERNAL_TOOLS:
                self.doing(coded("talk.running", tool=running))
            else:
                self.doing(coded("talk.checking") if running else coded("talk.working"))
        elif event.kind == "output":
            self._output.extend(line.rstrip("\r").rpartition("\r")[2] for line in event.text.split("\n")[:-1])
        elif event.kind == "status":
            self._step = brief(self._in_words(event.said))

    def draw(
        self, unfinished: str, *, busy: bool, asking: events.InputRequested | None
    ) -> StyleAndTextTuples:
        size = get_app().output.get_size()
        width, tail = size.columns - 1, max(1, min(_TAIL, (size.rows - 8) // 3))
        rows: list[tuple[str, str]] = [("", "")]
        if busy and not asking:
            written = [row for line in unfinished.strip()[-2000:].splitlines() for row in fold(line, width)]
            rows += [("", row) for row in written[-tail:]]
            rows += [(_GREY, f"     {line[:500]}") for line in list(self._output)[-tail:]]
            rows += self._plan(tail)
            seconds = time.monotonic() - self._since
            mark = _SPINNER[int(seconds * 8) % len(_SPINNER)]
            step = coded("talk.step", step=self._step, seconds=f"{seconds:.0f}")
            rows.append(("ansicyan", f"{mark} {self._in_words(step)}"))
        if asking and asking.kind != "question":
            choices = coded("talk.host_choices") if asking.is_about_host else coded("talk.choices")
            rows += [("ansiyellow", row) for row in fold(self._in_words(choices), width)]
        for mode, said in self.approvals.lines():
            style = "bold ansired" if mode == "never" else _GREY
            rows += [(style, row) for row in fold(self._in_words(said), width)]
        standing = " · ".join([*self._bill(), self.model, *["/help"] * (not busy)])
        rows.append((_GREY, self._in_words(self.hint) or standing))
        drawn: StyleAndTextTuples = [(style, f"{_cut(text, width)}\n") for style, text in rows]
        return [*drawn, ("bold ansiyellow", "? ") if asking else ("bold ansicyan", "› ")]

    def _plan(self, most: int) -> list[tuple[str, str]]:
        plan = [step for step in self.state.plan if not step.follow_up] if self.state else []
        active = next((at for at, step in enumerate(plan) if step.status in ("active", "pending")), None)
        if active is None or (self.state and self.state.planned_by == "engine"):
            return []
        lines = list(
            plan_lines(plan[max(0, min(active - 1, len(plan) - most)) :], self._conversation.language)
        )[:most]
        return [(colour and f"ansi{colour.replace('_', '')}", text) for text, colour in lines]

    def _bill(self) -> list[str]:
        if not self.state:
            return []
        usage = self.state.usage
        cost = coded("line.cost_unknown") if usage.cost is None else f"${usage.cost:.4f}"
        return [self._in_words(cost), self._in_words(coded("talk.tokens", count=f"{usage.tokens:,}"))]

    def _in_words(self, message: str) -> str:
        return in_terminal(message, self._conversation.language)


def fold(text: str, width: int) -> list[str]:
    """By cells, of which a Chinese character takes two."""
    rows, used = [""], 0
    for character in printable(text).expandtabs(4):
        if (used := used + get_cwidth(character)) > width:
            rows.append("")
            used = get_cwidth(character)
        rows[-1] += character
    return rows


def _cut(text: str, width: int) -> str:
    rows = fold(text, width)
    return rows[0] if len(rows) == 1 else f"{fold(text, width - 1)[0]}…"
