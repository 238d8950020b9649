"""A finished run, read from its log as the material for a recipe."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from milepost import record
from milepost.errors import UsageError
from milepost.events import (
    CheckRan,
    Json,
    ModelReplied,
    ProofRan,
    RunStarted,
    RunStopped,
    ToolFinished,
    ToolStarted,
    UserMessage,
)
from milepost.features.recipes import key_figures
from milepost.messages import coded
from milepost.proof import file_roles, queries, turns
from milepost.proof.calls import REFERENCES, Call, read_calls
from milepost.proof.ledger import BY_A_CHECK, Ledger
from milepost.proof.references import references_in
from milepost.proof.scratch import write_out
from milepost.store.base import Blobs, Store, UnknownRun
from milepost.store.trees import Entry, changes, list_tree

_MOST_AUDITS = 4


@dataclass(eq=False)
class Step:
    call: Call
    arguments: Json
    """As the model wrote them, with their references."""
    referred: tuple[record.Step, ...] = ()
    """What those references used."""

    @property
    def code(self) -> str:
        return str(self.arguments.get("code") or self.arguments.get("command") or self.call.text)

    @property
    def data(self) -> Json:
        return self.call.finished.data if self.call.finished else {}

    @cached_property
    def record(self) -> record.Record:
        return record.Record.model_validate(self.data.get("record", {}))


@dataclass(frozen=True)
class Audit:
    steps: list[Step]
    variable: str
    """The dict that it handed in, if it did not retype its values."""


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
        self.asked = "\n\n".join([self.started.goal, *(m.text for m in self._all(UserMessage) if m.text)])
        self._begun: dict[str, ToolStarted] = {each.call: each for each in self._all(ToolStarted)}
        self._written = {c.label: c.arguments for e in self._all(ModelReplied) for c in e.message.calls}

    @cached_property
    def steps(self) -> list[Step]:
        """The actors' calls that can be made again, and the checks that wrote a file."""
        steps = []
        for call in read_calls(self.events, self.ledger, self.blobs):
            call.wrote = tuple(path for path in call.wrote if not path.startswith("notebook"))
            begun = self._begun.get(call.label)
            if call.label == BY_A_CHECK and call.wrote:
                steps.append(Step(call, {"command": call.text}))
            elif begun and self._role(begun) != "planner" and call.kind in ("code", "page", "typed"):
                referred = self._referred(call.label)
                arguments = _inner(begun.name, self._written[call.label] if referred else begun.arguments)
                if (call.ok or call.name == "python") and not arguments.get("background"):
                    steps.append(Step(call, arguments, referred))
        return steps

    @cached_property
    def goal(self) -> str:
        """What was asked in the first turn, and in the later ones that are part of the job."""
        ends = [0, *(stop.seq for stop in self.ledger.answers)]
        asides = [
            span for span in pairwise(ends) if span[0] and not self._is_of_the_job(self._between(*span))
        ]
        later = (m.text for m in self._all(UserMessage) if not any(a < m.seq < b for a, b in asides))
        return "\n\n".join([self.started.goal, *filter(None, later)])

    @cached_property
    def told(self) -> list[RunStopped]:
        """The answers of the whole job: the goal's, then those of later turns that made something.

        A question is no part of it, unless the job has no files. A correction takes the place of what it corrects.
        """
        first, *later = [stop for stop in self.ledger.answers if stop.proof.figures] or [self.stopped]
        told, begun = [first], first.seq
        for stop in later:
            turn, begun = self._between(begun, stop.seq), stop.seq
            if self._is_of_the_job(turn):
                told = [each for each in told if not self._is_outdated(each, stop, turn)]
                told += [stop] if not told or _stated(stop, "") or self._by_reference(stop) else []
        return told

    @cached_property
    def said(self) -> str:
        return "\n\n".join(stop.answer for stop in self.told)

    @cached_property
    def answers(self) -> dict[Step, int]:
        """Those of `told` that were written with references, each with the place of its event."""
        return {step: stop.seq for stop in self.told if (step := self._by_reference(stop))}

    @property
    def is_typed(self) -> bool:
        """One of its answers has no references, so the script must print the figures."""
        return len(self.answers) < len(self.told)

    def with_answers(self, steps: Sequence[Step]) -> list[Step]:
        """Each comes at the end of its turn, since the next may give its variables other values."""
        merged = list(steps)
        for answer, seq in self.answers.items():
            later = (n for n, s in enumerate(merged) if s.call.finished and s.call.finished.seq > seq)
            merged.insert(next(later, len(merged)), answer)
        return merged

    def _is_of_the_job(self, turn: Sequence[Step]) -> bool:
        return not self.deliverables or any({*step.call.wrote} & {*self.deliverables} for step in turn)

    def _between(self, start: int, end: int) -> list[Step]:
        return [s for s in self.steps if s.call.finished and start < s.call.finished.seq < end]

    def _is_outdated(self, old: RunStopped, new: RunStopped, turn: Sequence[Step]) -> bool:
        """Its figures were said again, or have left a file that had them or, if none had, were worked out anew."""
        if not (figures := _stated(old, "")):
            return False
        if old.verdict == "disputed" or not _absent(figures, new, ""):
            return True
        files = {figure.file for figure in old.proof.figures} - {""}
        held = {file: figures - _absent(figures, old, file) for file in files}
        if any(held.values()):
            return any(_absent(held.get(file, set()), new, file) for s in turn for file in s.call.wrote)
        answer = self._by_reference(old)
        used = (
            {name for each in answer.referred for name in each.uses}
            if answer
            else _set(self._between(0, old.seq))
        )
        return bool(used & _set(turn))

    def _by_reference(self, last: RunStopped) -> Step | None:
        filled = [e for e in self._all(ProofRan) if e.kind == REFERENCES and e.seq < last.seq]
        for event in reversed(filled):
            replies = [e for e in self._all(ModelReplied) if e.seq < event.seq and e.purpose == "step"]
            texts = {each["expression"]: each["text"] for each in event.data["references"]}
            written = str(self._written.get(event.key, {}).get("summary") or replies[-1].message.text)
            text = written
            for match in reversed(references_in(written)):
                text = (
                    text[: match.start()] + texts.get(match["expression"].strip(), "") + text[match.end() :]
                )
            if text != written and text.strip() == last.answer.strip():
                return Step(Call("", "submit", "typed", written, ""), {}, self._referred(event.key))
        return None

    @cached_property
    def audits(self) -> list[Audit]:
        """The latest comes first."""
        threads: dict[str, list[Step]] = {}
        variables: dict[str, str] = {}
        for end in self._all(ToolFinished):
            if self._role(begun := self._begun[end.call]) == "auditor":
                arguments, ok = _inner(begun.name, begun.arguments), end.outcome == "ok"
                name = str(begun.arguments.get("name")) if begun.name == "call_tool" else begun.name
                if name == "python" or (
                    ok and (name in ("shell", "write_file") or queries.query_in(end.data))
                ):
                    call = Call(end.call, name, "code", "", end.output, ok, finished=end)
                    threads.setdefault(end.thread, []).append(Step(call, arguments))
                elif name == "submit":
                    variables[end.thread] = str(arguments.get("variable") or "")
        return [Audit(steps, variables.get(name, "")) for name, steps in reversed(threads.items())][
            :_MOST_AUDITS
        ]

    @cached_property
    def results(self) -> set[str]:
        """The figures that its receipts took for results, as they are written."""
        figures = (figure for stop in self.ledger.answers for figure in stop.proof.figures)
        return {figure.text for figure in figures if figure.origin != "goal"}

    @cached_property
    def assumptions(self) -> list[str]:
        """Not those of a question, nor those that a later turn has replaced."""
        if self.deliverables:
            return turns.assumptions_behind(self.deliverables, self.ledger, self.blobs)
        spans = pairwise([0, *(stop.seq for stop in self.ledger.answers)])
        ends = {stop.seq for stop in self.told}
        return [text for span in spans if span[1] in ends for text in self.ledger.declared(*span) or ()]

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
    def snapshots(self) -> dict[str, Step]:
        """The files that a tool on the host made from a source, each with its last call."""
        return {s.data["snapshot"]["path"]: s for s in self.steps if s.data.get("snapshot", {}).get("path")}

    @cached_property
    def named(self) -> list[str]:
        """The files and folders that were handed in one by one."""
        return [*self.started.files, *(path for message in self._all(UserMessage) for path in message.files)]

    @cached_property
    def made(self) -> list[str]:
        new = (
            p for p, entry in self.files.items() if self.handed_in.get(p) != entry and p not in self.snapshots
        )
        return [path for path in new if not file_roles.is_by_product(path) and "/." not in f"/{path}"]

    @cached_property
    def deliverables(self) -> list[str]:
        """What a receipt read, or the request, an answer or a check names; or else all that is not a program."""
        said = "\n".join([self.asked, *(stop.answer for stop in self.ledger.answers), *self.checks])
        read = {figure.file for stop in self.ledger.answers for figure in stop.proof.figures}
        results = [
            p for p in self.made if not file_roles.is_source(p) and (not file_roles.is_glance(p) or p in said)
        ]
        named = [
            path
            for path in results
            if path in read
            or file_roles.named_in(said, path)
            or file_roles.suffix(path) in file_roles.PICTURES
            or ("/" in path and f"{path.rpartition('/')[0]}/" in said)
        ]
        # A query may do the whole job, and then its rows are the result.
        asked_for = [path for path in self.snapshots if file_roles.named_in(self.asked, path) or path in read]
        return [*(named or results), *asked_for]

    @cached_property
    def checks(self) -> list[str]:
        """Those that passed on the final files."""
        ran = dict.fromkeys(check.command for check in self._all(CheckRan) if check.phase != "before")
        return [command for command in ran if (result := self.ledger.result_of(command)) and result.passed]

    def text_of(self, path: str) -> str:
        """Empty unless the file is short, and is UTF-8."""
        with suppress(UnicodeDecodeError):
            if (entry := self.files.get(path)) and entry.digest and entry.size < 2**20:
                return self.blobs.get(entry.digest).decode()
        return ""

    def write(self, path: str, files: dict[str, Entry], folder: Path) -> None:
        """Put a file, or all that is under a folder, at the same path in `folder`."""
        for name, entry in files.items():
            if name == path or name.startswith(f"{path}/"):
                if not entry.digest:
                    raise UsageError(coded("recipe.input_not_kept", name=name))
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                write_out(self.blobs, entry, folder / name)

    def _referred(self, key: str) -> tuple[record.Step, ...]:
        event = self.ledger.results.get((REFERENCES, key))
        return tuple(_steps_of(event.data["references"])) if event else ()

    def _role(self, call: ToolStarted) -> str:
        return self.ledger.roles[call.thread or ""].role

    def _all(self, kind: type) -> list[Any]:
        return [event for event in self.events if isinstance(event, kind)]


def _stated(stop: RunStopped, file: str) -> set[str]:
    return {figure.text for figure in stop.proof.figures if figure.file == file and figure.origin != "goal"}


def _absent(figures: set[str], stop: RunStopped, file: str) -> set[str]:
    return set(key_figures.missing(figures, "\n".join(_stated(stop, file))))


def _set(steps: Sequence[Step]) -> set[str]:
    return {name for step in steps for name in step.record.variables_written}


def _steps_of(references: list[Json]) -> Iterator[record.Step]:
    for each in references:
        yield from record.Record.model_validate(each["record"]).steps or [record.Step()]


def _files(entries: dict[str, Entry]) -> dict[str, Entry]:
    return {path: entry for path, entry in entries.items() if entry.kind == "file"}


def _inner(name: str, arguments: Any) -> Json:
    arguments = arguments.get("arguments") if name == "call_tool" else arguments
    try:
        return dict(json.loads(arguments) if isinstance(arguments, str) else arguments or {})
    except (ValueError, TypeError):
        return {}
