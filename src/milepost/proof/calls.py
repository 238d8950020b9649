"""The run's finished calls, each with the numbers that the model typed and so cannot have got from it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Literal

from milepost.events import CheckRan, Event, Json, ProofRan, ToolFinished, ToolStarted
from milepost.proof import file_roles, literals, queries
from milepost.proof.ledger import BY_A_CHECK, EXAMINERS, Ledger
from milepost.store.base import Blobs
from milepost.store.trees import changes

Kind = Literal["code", "page", "shown", "user", "typed", "other"]
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("write_file", "edit_file", "write_report"), "typed"),
    **dict.fromkeys(("read_file", "search_files", "inspect_table"), "shown"),
    **dict.fromkeys(("submit", "plan", "revise_plan", "task", "find_tools", "remember", "recall"), "other"),
    "view_file": "other",
    "ask_human": "user",
}
REFERENCES = "references"
_LONGEST_OUTPUT = 2**20
_READS_ANY_FILE = r"\*\.\w|[\s/]\*(?:\s*$|\s*[|;)])|glob|listdir|iterdir|\bgrep -\w*r|\bmake\b|\bnpm\b"


@dataclass
class Call:
    label: str
    name: str
    kind: Kind
    text: str
    """What the model wrote: its code, or all its arguments."""
    output: str
    ok: bool = True
    sources: tuple[str, ...] = ()
    wrote: tuple[str, ...] = ()
    typed: set[float] = field(default_factory=set)
    """Typed into this call, or into a variable or file that it uses."""
    finished: ToolFinished | None = None

    @property
    def query(self) -> Json | None:
        """What it asked a source."""
        return queries.query_in(self.finished.data) if self.ok and self.finished else None

    @property
    def is_from_outside(self) -> bool:
        """A page, or the answer of a tool that an auditor does not have."""
        own = ("python", "shell", "edit_workbook", REFERENCES)
        if self.query:
            return False
        return self.ok and (
            self.kind == "page" or (self.kind == "code" and self.name not in own and not self.wrote)
        )

    @property
    def downloads(self) -> bool:
        """What it wrote came from outside as it is."""
        return self.kind == "page" or bool(re.fullmatch(r"\s*(?:curl|wget|git clone) [^|;&\n]*", self.text))


def read_calls(events: Iterable[Event], ledger: Ledger, blobs: Blobs) -> list[Call]:
    written = {step.event.seq + 1: step for step in ledger.steps if step.by}
    started: dict[str, ToolStarted] = {}
    calls: list[Call] = []
    typing = _Typing()
    for event in events:
        call, path = None, ""
        if isinstance(event, ToolStarted):
            started[event.call] = event
        elif isinstance(event, ToolFinished) and ledger.roles[event.thread or ""].role not in EXAMINERS:
            call, path = _call(started.pop(event.call), event, blobs)
        elif isinstance(event, CheckRan) and event.phase != "before":
            # What a check prints is no source: it may only repeat the file. What it writes is code's work.
            call = Call(BY_A_CHECK, "shell", "code", event.command, "")
        elif isinstance(event, ProofRan) and event.kind == REFERENCES:
            calls += _references(event)
        if call:
            if step := written.get(event.seq):
                call.wrote = step.event.changed
                if len(call.wrote) >= 100:
                    call.wrote = tuple(change.path for change in changes(blobs, step.before, step.event.tree))
            typing.follow(call, path)
            calls.append(call)
    return calls


def _call(started: ToolStarted, finished: ToolFinished, blobs: Blobs) -> tuple[Call, str]:
    name = started.name
    arguments: Any = started.arguments
    if name == "call_tool":
        name, arguments = str(arguments.get("name")), arguments.get("arguments") or {}
    kind = _KINDS.get(
        name, "page" if finished.untrusted else "shown" if finished.data.get("shows_inputs") else "code"
    )
    path = str(arguments.get("path", "")) if isinstance(arguments, dict) else ""
    if finished.outcome not in ("ok", "error") or path.startswith("result:"):
        kind = "other"
    output = finished.output
    if finished.blob and blobs.has(finished.blob):
        output = blobs.get(finished.blob)[:_LONGEST_OUTPUT].decode(errors="replace")
    if finished.data.get("numbered"):
        # A line's number is no figure of the file.
        output = "\n".join(line.partition("\t")[2] for line in output.split("\n"))
    if name in ("write_file", "edit_file") and isinstance(arguments, dict):
        arguments = arguments.get("content", arguments.get("new", ""))
    text = "\n".join(_strings(arguments))
    ok = finished.outcome == "ok"
    return Call(finished.call, name, kind, text, output, ok, finished.sources, finished=finished), path


def _references(event: ProofRan) -> Iterator[Call]:
    """Each is a piece of code whose output is the text that was filled in."""
    for number, each in enumerate(event.data["references"], 1):
        label, code, text = f"{event.key}.{number}", each["expression"], each["text"]
        data = {"record": each["record"]}
        finished = ToolFinished(call=label, name=REFERENCES, outcome="ok", output=text, data=data)
        yield Call(
            label, REFERENCES, "code", code, text, typed=literals.stated(code, ".py"), finished=finished
        )


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = [
            inner for key, inner in value.items() if key not in ("timeout", "background", "offset", "limit")
        ]
    return [text for inner in value for text in _strings(inner)] if isinstance(value, list) else [str(value)]


class _Typing:
    """Follows typed numbers through variables and files, so that reading one back does not make it output."""

    def __init__(self) -> None:
        self.variables: dict[str, set[float]] = {}
        self.files: dict[str, set[float]] = {}

    def follow(self, call: Call, path: str) -> None:
        if call.kind == "other":
            return
        language = {"python": ".py", "shell": ".sh"}.get(call.name, file_roles.suffix(path))
        own = literals.stated(call.text, language if call.kind in ("code", "typed") else "")
        call.typed = own | self._from_files(call)
        if call.name == "python":
            assigned, used = literals.variables(call.text)
            call.typed = call.typed.union(*(self.variables.get(name, ()) for name in used))
            for name, statement in assigned.items():
                inherited = [self.variables.get(word, set()) for word in re.findall(r"\w+", statement)]
                from_file = self._from_files(Call("", "", "code", statement, ""))
                self.variables[name] = literals.stated(statement, ".py").union(from_file, *inherited)
        for written in call.wrote:
            kept = self.files.get(written, set()) if call.name == "edit_file" or _appends(call) else set()
            self.files[written] = call.typed | kept
            if kept:
                call.typed = self.files[written]

    def _from_files(self, call: Call) -> set[float]:
        if call.name in ("write_file", "edit_file") and not call.wrote:
            return set()
        everything = call.kind != "typed" and re.search(_READS_ANY_FILE, call.text, re.M)
        read = [
            typed for path, typed in self.files.items() if typed and (everything or _reads(call.text, path))
        ]
        return set().union(*read)


def _appends(call: Call) -> bool:
    return bool(re.search(r">>|['\"]a['\"]|sed -i|tee -a", call.text))


def _reads(code: str, path: str) -> bool:
    if PurePosixPath(path).stem not in code:
        return False
    name = rf"[\w./]*{re.escape(file_roles.name(path))}"
    writing = (
        rf">\s*{name}|(?:to_\w+|save\w*)\(\s*['\"]{name}|{name}['\"]\s*(?:,\s*(?:mode=)?['\"]w|\)\.write_)"
    )
    return file_roles.named_in(re.sub(writing, "", code), path)
