"""Notes what happens under the statement that is running, and gives it all as a record."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from collections.abc import Iterable
from itertools import islice
from types import CodeType, FrameType, ModuleType
from typing import Any

from ..text.numbers import numbers_in
from .statements import Program, Statement

_MOST_CALCULATIONS, _MOST_FILES, _MOST_WRITES = 60, 200, 1000
_PRINTED_BY_STEP, _PRINTED_IN_ALL = 60, 300
_LISTS = ("uses", "sets", "changes", "columns", "read", "wrote", "unfollowed")


class Step:
    """What one statement did."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self.read: set[str] = set()
        self.loaded: set[str] = set()
        """Those of `read` whose rows are followed."""
        self.wrote: set[str] = set()
        self.unfollowed: set[str] = set()
        self.calculations: list[dict[str, Any]] = []
        self.charts: list[dict[str, Any]] = []
        self.printed = ""


class Recorder:
    def __init__(self) -> None:
        self.idle = True
        """No program is running, or the record is doing its own work."""
        self.workspace, self.thread = "", 0
        self.variables: dict[str, Any] = {}
        self.columns: set[str] = set()
        self.own_columns: set[str] = set()
        """Of those, the ones that files have."""
        self.visits: dict[tuple[object, int, int], int] = {}
        self.kept: dict[Any, Any] = {}
        """Let go when the program ends."""
        self._made_from: dict[str, set[str]] = {}
        self._made_here: dict[str, set[str]] = {}
        """The same, by this program alone."""
        self._later: dict[str, set[str]] = {}
        self._parts: dict[str, set[str]] = {}
        self._handles: dict[str, set[str]] = {}
        self._known: set[str] = set()
        self._steps: list[Step] = []
        self._inlined: set[str] = set()
        self._conditions: dict[tuple[int | None, ...], str] = {}
        self._writes = 0

    def install(self, variables: dict[str, Any], workspace: str) -> None:
        self.variables, self.workspace = variables, os.path.realpath(workspace)
        sys.addaudithook(_audit)

    def begin(self, source: str) -> None:
        self._made_here, self._conditions = {}, {}
        try:
            program = Program(source)
            self._conditions = program.conditions()
            for name, words in program.derivations():
                for made in (self._made_from, self._made_here):
                    made[name] = words | made.get(name, set()) if name in words else words
        except (SyntaxError, ValueError, RecursionError):
            program = Program("")
        self._steps = [Step(each) for each in program.statements or [Statement((0, 0))]]
        self._inlined, self._writes, self.visits = program.inlined, 0, {}
        self.thread, self.idle = get_ident(), False

    def step(self) -> Step:
        """The statement that is running; the last, for what happens after it."""
        frames: list[FrameType] = []
        frame: FrameType | None = sys._getframe(1)
        while frame:
            if frame.f_globals is self.variables:
                frames.append(frame)
            frame = frame.f_back
        found = self._steps[-1]
        for depth, frame in enumerate(reversed(frames)):
            if depth and frame.f_code.co_name not in self._inlined:
                break
            found = self._at(frame.f_code, frame.f_lasti)
        return found

    def _at(self, code: CodeType, offset: int) -> Step:
        if (key := (id(code), offset)) not in self.kept:
            line, _, column, _ = next(islice(code.co_positions(), offset // 2, None))
            before = [step for step in self._steps if step.statement.start <= (line or 0, column or 0)]
            self.kept[key] = code, max(before, key=lambda step: step.statement.start, default=self._steps[0])
        found: Step = self.kept[key][1]
        return found

    def condition(self, frame: FrameType) -> str:
        """The one that the program is applying, if it is written out there. A function may be another program's."""
        code = frame.f_code
        if not self._conditions or code.co_name not in ("<module>", *self._inlined):
            return ""
        if (key := ("condition", id(code), frame.f_lasti)) not in self.kept:
            place = next(islice(code.co_positions(), frame.f_lasti // 2, None))
            self.kept[key] = code, self._conditions.get(place, "")
        return str(self.kept[key][1])

    def inputs(self, name: object) -> set[str]:
        """The names that a column was made from, with its own. With no name, those of the statement."""
        found: set[str] = set()
        waiting = list(self.step().statement.words) if name is None else [str(name)]
        while waiting:
            if (word := waiting.pop()) not in found:
                found.add(word)
                # A whole table is made from everything.
                if getattr(type(self.variables.get(word)), "_typ", "") != "dataframe":
                    waiting += self._made_from.get(word, ())
        return found

    def derive(self, name: str, words: set[str]) -> None:
        self._made_from[name] = words

    def load(self, columns: list[str]) -> None:
        """A column that has just been loaded owes nothing to what earlier programs did under its name."""
        self.columns.update(columns)
        for name in (self._made_from.keys() & columns) - self.variables.keys():
            self._made_from[name] = self._made_here.get(name, set())

    def relative(self, path: object) -> str:
        """Empty for what is not a path in the workspace."""
        if not isinstance(path, str | os.PathLike) or "://" in (text := str(os.fspath(path))):
            return ""
        whole = os.path.abspath(text)  # noqa: PTH100
        inside = whole.startswith(self.workspace + os.sep) and not whole.startswith(
            (sys.prefix, sys.base_prefix)
        )
        return whole[len(self.workspace) + 1 :] if inside else ""

    def opened(self, path: object, writing: bool) -> None:
        name = self.relative(path)
        if name and (writing or not name.endswith((".py", ".pyc"))):
            step = self.step()
            if len(files := step.wrote if writing else step.read) < _MOST_FILES:
                files.add(name)

    def renamed(self, old: object, new: object) -> None:
        """A draft that the same statement wrote is no source of the file that it becomes."""
        step, name = self.step(), self.relative(old)
        if name in step.wrote:
            step.wrote.discard(name)
        else:
            self.opened(old, False)
            step.loaded.add(name)
        self.opened(new, True)

    def printed(self, text: str) -> None:
        if not self.idle and self._writes < _MOST_WRITES:
            self._writes += 1
            if len((step := self.step()).printed) < 4000:
                step.printed += text[:4000]

    def finish(self, error: BaseException | None = None, scope: str = "") -> dict[str, Any]:
        """`scope` sets a script's variables apart from the kernel's."""
        self.idle = True
        steps = self._steps
        trace = error and error.__traceback__
        while trace and trace.tb_frame.f_globals is not self.variables:
            trace = trace.tb_next
        if trace:
            steps = steps[: steps.index(self._at(trace.tb_frame.f_code, trace.tb_lasti)) + 1]
            steps[-1].statement.changes |= steps[-1].statement.sets
            steps[-1].statement.sets = set()
        elif error:
            steps = []
        self.kept, self._steps = {}, [Step(Statement((0, 0)))]
        calculations: list[dict[str, Any]] = []
        charts: list[dict[str, Any]] = []
        entries: list[dict[str, Any]] = []
        room = _PRINTED_IN_ALL
        for step in steps:
            entry = self._entry(step, scope)
            entry["calculations"] = _add(calculations, step)
            entry["unfollowed"] = sorted(step.unfollowed)
            entry["printed"] = list(dict.fromkeys(numbers_in(step.printed)))[: min(room, _PRINTED_BY_STEP)]
            room -= len(entry["printed"])
            charts += [chart | {"step": len(entries)} for chart in step.charts]
            if step.charts or any(entry.values()):
                entries.append({name: value for name, value in entry.items() if value})
        every = {name: sorted({each for entry in entries for each in entry.get(name, ())}) for name in _LISTS}
        return {
            **{name: every[name] for name in ("read", "wrote", "columns", "unfollowed")},
            "variables_read": [name for name in every["uses"] if name.isidentifier()],
            "variables_written": sorted(filter(str.isidentifier, {*every["sets"], *every["changes"]})),
            "steps": entries,
            "calculations": calculations,
            "charts": charts,
        }

    def _entry(self, step: Step, scope: str) -> dict[str, Any]:
        statement = step.statement
        uses = _reach(statement.uses, self._later)
        touched = {name for name in statement.touches if _can_change(self.variables.get(name, []))}
        # A sheet is part of its workbook, and what is written to a handle goes to its file.
        changes = _reach(statement.changes | touched, self._parts)
        step.wrote.update(*(self._handles.get(name, ()) for name in changes - statement.sets))
        for name in statement.sets:
            holder = _can_change(self.variables.get(name, []))
            self._later[name] = statement.later
            self._handles[name] = step.wrote if holder else set()
            self._parts[name] = {each for each in uses if holder and _is_object(self.variables.get(each))}
        self._known |= statement.sets | statement.changes
        if step.read - step.loaded:
            step.unfollowed.add("plain_read")
        if statement.other_library:
            step.unfollowed.add("other_library")
        is_table = any(getattr(type(self.variables.get(name)), "_typ", "") == "dataframe" for name in changes)
        if only_column := statement.only_column if is_table else "":
            self.columns.add(only_column)
        words = statement.words.union(
            *(self._made_from.get(name, ()) for name in uses if self._later.get(name))
        )

        def listed(names: Iterable[str]) -> list[str]:
            return sorted(scope + name for name in names if name in self._known)

        return {
            "uses": listed(uses),
            "sets": listed(statement.sets),
            "changes": listed(changes),
            "only_column": only_column,
            "columns": sorted(words & self.columns)[:100],
            "read": sorted(step.read),
            "wrote": sorted(step.wrote),
        }


def _add(calculations: list[dict[str, Any]], step: Step) -> list[int]:
    """Past the limit, only a calculation that shows a flaw for the first time in its statement is kept."""
    start, seen = len(calculations), set[str]()
    for calculation in step.calculations:
        flaws = {flaw["id"] for flaw in calculation.get("flaws", ())}
        if calculation in calculations[start:]:
            continue
        if len(calculations) < _MOST_CALCULATIONS or flaws - seen or len(calculations) == start:
            calculations.append(calculation)
        seen |= flaws
    return list(range(start, len(calculations)))


def _reach(names: set[str], links: dict[str, set[str]]) -> set[str]:
    found = set(names)
    while more := set().union(*(links.get(name, ()) for name in found)) - found:
        found |= more
    return found


def _can_change(value: object) -> bool:
    kind = type(value)
    if issubclass(kind, str | int | float | tuple | ModuleType | os.PathLike) or callable(value):
        return False
    return kind.__name__.endswith("Writer") or not kind.__module__.startswith(("pandas", "numpy", "_duckdb"))


def _is_object(value: object) -> bool:
    return value is not None and _can_change(value) and not isinstance(value, list | dict | set)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and not recorder.idle:
        try:
            if event == "open":
                recorder.opened(arguments[0], bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
            elif event == "os.rename":
                recorder.renamed(*arguments[:2])
            elif not _is_importing():
                recorder.step().unfollowed.add("other_program")
        except Exception:
            pass  # An audit hook that raises would stop the program's own call.


def _is_importing() -> bool:
    """Libraries start programs to look at the machine."""
    frame: FrameType | None = sys._getframe()
    while frame and "importlib" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None


_EVENTS = frozenset({"open", "os.rename", "os.system", "subprocess.Popen", "os.forkpty"})
recorder = Recorder()
