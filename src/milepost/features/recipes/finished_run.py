"""A finished run, read from its log as the material for a recipe."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from milepost.errors import UsageError
from milepost.events import CheckRan, Json, RunStarted, RunStopped, ToolStarted, UserMessage
from milepost.messages import coded
from milepost.proof import file_roles
from milepost.proof.calls import Call, read_calls
from milepost.proof.ledger import BY_A_CHECK, Ledger
from milepost.proof.scratch import write_out
from milepost.store.base import Blobs, Store, UnknownRun
from milepost.store.trees import Entry, changes, list_tree


@dataclass(eq=False)
class Step:
    call: Call
    arguments: Json

    @property
    def code(self) -> str:
        return str(self.arguments.get("code") or self.arguments.get("command") or self.call.text)


def require_finished(store: Store, run: str, owner: str | None) -> None:
    summary = store.summary(run)
    if owner not in (None, summary.owner):
        raise UnknownRun(coded("run.unknown", run=run))
    if summary.status != "done":
        raise UsageError(coded("recipe.not_done", run=run, status=summary.status))
    if summary.verdict == "disputed":
        raise UsageError(coded("recipe.disputed", run=run))
    first = next(store.events(run, upto=1))
    if isinstance(first, RunStarted) and first.action:
        raise UsageError(coded("recipe.not_done.fixed_step", run=run))


class FinishedRun:
    def __init__(self, store: Store, blobs: Blobs, run: str) -> None:
        self.run, self.blobs, self.ledger = run, blobs, Ledger()
        self.events = list(store.events(run))
        for event in self.events:
            self.ledger.apply(event)
        self.started: RunStarted = self._all(RunStarted)[0]
        self.stopped: RunStopped = self._all(RunStopped)[-1]
        self.goal = "\n\n".join([self.started.goal, *(m.text for m in self._all(UserMessage) if m.text)])

    @cached_property
    def steps(self) -> list[Step]:
        """The actors' calls, and the checks that wrote a file."""
        own = {
            e.call: e for e in self._all(ToolStarted) if self.ledger.roles[e.thread or ""].role != "planner"
        }
        steps = []
        for call in read_calls(self.events, self.ledger, self.blobs):
            call.wrote = tuple(path for path in call.wrote if not path.startswith("notebook"))
            if call.label == BY_A_CHECK and call.wrote:
                steps.append(Step(call, {"command": call.text}))
            elif call.label in own and call.kind != "other":
                arguments: Any = own[call.label].arguments
                if own[call.label].name == "call_tool":
                    arguments = _as_object(arguments.get("arguments"))
                steps.append(Step(call, arguments))
        return steps

    @cached_property
    def files(self) -> dict[str, Entry]:
        return _files(list_tree(self.blobs, self.ledger.tree))

    @cached_property
    def handed_in(self) -> dict[str, Entry]:
        steps = self.ledger.steps
        found = _files(list_tree(self.blobs, steps[0].before if steps else self.ledger.tree))
        for step in (step for step in steps if step.event.outside):
            found |= _files(
                {c.path: c.new for c in changes(self.blobs, step.before, step.event.tree) if c.new}
            )
        return found

    @cached_property
    def named(self) -> list[str]:
        """The files and folders that were handed in one by one."""
        return [*self.started.files, *(path for message in self._all(UserMessage) for path in message.files)]

    @cached_property
    def made(self) -> list[str]:
        new = (path for path, entry in self.files.items() if self.handed_in.get(path) != entry)
        return [path for path in new if not file_roles.is_by_product(path) and "/." not in f"/{path}"]

    @cached_property
    def deliverables(self) -> list[str]:
        """What the request, an answer or a check names; or else all that is not a program."""
        said = "\n".join([self.goal, *(stop.answer for stop in self.ledger.answers), *self.checks])
        results = [path for path in self.made if not file_roles.is_source(path)]
        # The kernel keeps a copy of each plot that is shown.
        results = [p for p in results if not re.fullmatch(r"figures/figure-\d+\.png", p) or p in said]
        named = [path for path in results if file_roles.named_in(said, path)]
        # Pictures are seldom named one by one.
        pictures = [p for p in results if file_roles.suffix(p) in (".png", ".jpg", ".svg") and p not in named]
        last = {path: step for step in self.steps for path in step.call.wrote}
        used = "\n".join([*(last[path].code for path in named if path in last), *map(self.text_of, named)])
        beside = {id(last.get(path)) for path in named}
        along = [p for p in pictures if file_roles.name(p) in used or id(last.get(p)) in beside]
        folders = [p for p in results if "/" in p and f"{p.rpartition('/')[0]}/" in said]
        return list(dict.fromkeys([*named, *along, *folders])) or results

    @cached_property
    def checks(self) -> list[str]:
        """Those that passed on the final files."""
        ran = dict.fromkeys(check.command for check in self._all(CheckRan) if check.phase != "before")
        return [command for command in ran if (result := self.ledger.result_of(command)) and result.passed]

    def text_of(self, path: str) -> str:
        """Empty unless the file is short, and is UTF-8."""
        entry = self.files.get(path)
        try:
            return (
                self.blobs.get(entry.digest).decode() if entry and entry.digest and entry.size < 2**20 else ""
            )
        except UnicodeDecodeError:
            return ""

    def write(self, path: str, files: dict[str, Entry], folder: Path) -> None:
        """Put a file, or all that is under a folder, at the same path in `folder`."""
        for name, entry in files.items():
            if name == path or name.startswith(f"{path}/"):
                if not entry.digest:
                    raise UsageError(coded("recipe.input_not_kept", name=name))
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                write_out(self.blobs, entry, folder / name)

    def _all(self, kind: type) -> list[Any]:
        return [event for event in self.events if isinstance(event, kind)]


def _files(entries: dict[str, Entry]) -> dict[str, Entry]:
    return {path: entry for path, entry in entries.items() if entry.kind == "file"}


def _as_object(arguments: Any) -> Json:
    try:
        return dict(json.loads(arguments) if isinstance(arguments, str) else arguments or {})
    except (ValueError, TypeError):
        return {}
