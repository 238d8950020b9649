"""A conversation on one folder, as a terminal or an editor holds it: messages, and commands that start with /.

Like the service's verbs, these block. When one sets `due`, the caller should `attend`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from milepost.config import Settings
from milepost.config.load import merge, overlay, overrides
from milepost.disk import shown
from milepost.engine.roster import Roster
from milepost.engine.run import Listener, Person
from milepost.errors import UsageError
from milepost.events import Json
from milepost.messages import coded
from milepost.reports.lines import bill
from milepost.reports.undone import undo_lines
from milepost.runs import slash
from milepost.runs.service import Runs, RunSummary
from milepost.text import brief

_WHILE_GOING = ("diff", "context", "status", "attach", "more", "stop", "help")
_SEARCHED, _LISTED, _RECALLED = 200, 10, 10


@dataclass
class Said:
    text: str = ""
    diff: bool = False
    opened: bool = False
    """Another run has become this conversation's, and its past is worth showing."""


@dataclass
class Conversation:
    runs: Runs
    folder: Path
    changes: Json = field(default_factory=dict)
    """Over the config, for each new run."""
    checks: Sequence[str] = ()
    attached: list[str | Path] = field(default_factory=list)
    run: str | None = None
    next_id: str | None = None
    due: bool = False
    going: bool = False
    errand: str | None = None
    """A recipe's run, which is attended in place of the conversation's own."""
    _unsent: Json = field(default_factory=dict)
    _undone: set[int] = field(default_factory=set)
    _news: str = ""
    where: ClassVar[slash.Where] = "local"
    owner: ClassVar[str] = ""
    language: ClassVar[str] = "en"
    is_public: ClassVar[bool] = False

    def settings(self) -> Settings:
        if self.run:
            return self.runs.settings_of(self.runs.state(self.run), self._unsent)
        return overlay(self.runs.settings(), self.runs.settings_for(self.changes))

    def say(self, text: str) -> None:
        """A goal, guidance, an answer or a follow-up, as the run stands."""
        files, message = self.attached, f"{self._news}{text}" if text.strip() else ""
        if self.errand and not self.going and not self.runs.status(self.errand).pending:
            self.errand = None
        if (run := self.errand or self.run) is None:
            inputs: Json = {"files": files, "workspace": self.folder, "checks": self.checks}
            self.run = self.runs.start(text, **inputs, changes=self.changes, run=self.next_id)
            self.next_id, self._unsent = None, {}
        elif self.going:
            self.runs.send(run, message, files)
        elif not self.runs.resume(run, self._unsent, message=message, files=files):
            self.attached, self._news = [], ""
            raise UsageError(coded("run.elsewhere.will_read", run=run))
        self.attached, self._news, self.due = [], "", not self.going

    async def attend(self, listener: Listener, person: Person | None) -> None:
        """Until the run stops with nothing left unread. Cancelling this stops it."""
        run = self.errand or self.run
        assert run
        self.due, self.going = False, True
        try:
            changes, self._unsent = ({}, self._unsent) if self.errand else (self._unsent, {})
            await self.runs.attend(run, listener, person=person, changes=changes)
            while self.runs.has_news(run):
                await self.runs.attend(run, listener, person=person)
        finally:
            self.going = False

    def is_command(self, text: str) -> bool:
        """A message may start with a path, such as /tmp/a.csv."""
        return bool(slash.parse(text, self.where)) and not Path(text.split()[0]).exists()

    def command(self, text: str) -> Said:
        typed = slash.parse(text, self.where)
        assert typed
        name, rest, command = typed
        if command is None:
            names = ", ".join(f"/{each}" for each in slash.offered(self.where))
            raise UsageError(coded("slash.unknown", name=name, names=names))
        if self.going and name not in _WHILE_GOING:
            raise UsageError(coded("slash.must_wait", name=name))
        if command.obey:
            return Said(command.obey(self, rest))
        handler: Callable[[str], Said] = getattr(self, f"_{name}")
        return handler(rest)

    def begin(self, start: Callable[[slash.Job], str], paths: Sequence[str] = ()) -> str:
        self.errand = start(slash.Job(self.changes, None, [*self.attached, *map(self._path, paths)]))
        self.attached, self.due = [], True
        return ""

    def begin_from_run(self, start: Callable[[str, slash.Job], str]) -> str:
        self.errand, self.due = start(self._current(), slash.Job(self.changes, None)), True
        return ""

    def earlier(self) -> list[RunSummary]:
        """The runs on this folder, newest first."""
        rows = self.runs.list(owner="", limit=_SEARCHED)
        starts = {row.id: self.runs.state(row.id, upto=1).started for row in rows}
        return [
            row for row in rows if starts[row.id].workspace == str(self.folder) and not starts[row.id].action
        ]

    def open(self, run: str | None) -> None:
        self.run, self.errand, self._undone, self._unsent, self._news = run, None, set(), {}, ""
        if run and self.runs.summary(run).status == "done":
            self._recall_undo(run)

    def _recall_undo(self, run: str) -> None:
        """The model has not heard of an undo that came after its last turn."""
        for turn in reversed(self._turns()[-_RECALLED:]):
            changes = self.runs.files.changed_in(run, [turn])
            if self.runs.upkeep.is_undone(run, turn):
                self._undone.add(turn[0])
                self._tell_undone([change.path for change in changes])
            elif changes:
                break

    def _tell_undone(self, paths: Sequence[str]) -> None:
        if paths:
            self._news += f"(I have undone your changes to {brief(', '.join(map(shown, paths)), 300)}.) "

    def change(self, **options: object) -> None:
        changes = overrides(**options)
        Roster(overlay(self.runs.settings(), merge(self.changes, changes))).check()
        self.changes, self._unsent = merge(self.changes, changes), merge(self._unsent, changes)

    def _current(self) -> str:
        if self.run is None:
            raise UsageError(coded("slash.no_run"))
        return self.run

    def _turns(self) -> list[tuple[int, int | None]]:
        """The first and last event of each turn that has not been undone."""
        begins = [turn.begins for turn in self.runs.state(self._current()).turns]
        return [turn for turn in zip(begins, [*begins[1:], None], strict=True) if turn[0] not in self._undone]

    def _fix(self, rest: str) -> Said:
        number = slash.doubt_number(rest)
        if message := self.runs.remedy(run := self._current(), number):
            self.errand = None
            self.say(message)
        elif self.runs.resume(run, self._unsent):
            self.errand, self.due = None, True
        else:
            raise UsageError(coded("run.elsewhere", run=run))
        return Said()

    def _diff(self, _: str) -> Said:
        files = self.runs.files
        changed = files.changed_in(self._current(), self._turns())
        text = "".join(files.diff(change) for change in changed if ".git" not in change.path.split("/"))
        return Said(text, diff=True) if text else Said("No file has been changed.")

    def _undo(self, _: str) -> Said:
        run = self._current()
        for turn in reversed(self._turns()):
            if self.runs.files.changed_in(run, [turn]):
                report, doubtful = self.runs.upkeep.undo(run, turn=turn)
                if turn[1] or self.runs.summary(run).status == "done":
                    self._undone.add(turn[0])
                paths = [*report.restored, *report.removed, *report.aside]
                if report == type(report)() and not doubtful:
                    continue
                self._tell_undone(paths)
                return Said("\n".join(text for text, _ in undo_lines(report, doubtful, run)))
        return Said("Nothing to undo.")

    def _context(self, _: str) -> Said:
        used, window = self.runs.conversation_size(self._current())
        return Said(
            coded("slash.context.used", used=f"{used:,}", window=f"{window:,}", share=f"{used / window:.0%}")
        )

    def _compact(self, _: str) -> Said:
        self.runs.compact(self._current())
        return self._context("")

    def _model(self, name: str) -> Said:
        if name:
            self.change(model=name)
            return Said(f"Using {name}.")
        others = "".join(f"\n  {other}" for other in self.runs.settings().models)
        return Said(f"Using {self.settings().model.name}. To change it: /model PROVIDER/NAME{others}")

    def _set(self, rest: str) -> Said:
        name, value = slash.setting(rest, self.where)
        if not value:
            raise UsageError(coded("slash.bad_setting", names=", ".join(slash.SETTABLE[self.where])))
        self.change(**{name: value.split() if name == "may_change" else value})
        return Said(f"{name} is now {value}.")

    def _resume(self, which: str) -> Said:
        if which:
            listed = self.earlier()[:_LISTED]
            by_number = which.isdigit() and len(which) < 3 and 0 < int(which) <= len(listed)
            self.open(listed[int(which) - 1].id if by_number else self.runs.resolve(which))
            return Said(f"{self._status('').text}\nSend a message, or /resume, to go on.", opened=True)
        run = next((r for r in (self.errand, self.run) if r and self.runs.summary(r).status != "done"), None)
        if run:
            self.errand = self.errand if run == self.errand else None
            if not self.runs.resume(run, self._unsent):
                raise UsageError(coded("run.elsewhere", run=run))
            self.due = True
            return Said()
        rows = enumerate(self.earlier()[:_LISTED], 1)
        lines = [
            f"{number:>2}. {row.started[:10]} {row.ending:<11} {brief(row.goal, 50)}" for number, row in rows
        ]
        return Said(
            "\n".join([*lines, "Open one with /resume NUMBER."]) if lines else "No run has worked here yet."
        )

    def _more(self, message: str) -> Said:
        self._current()
        self.say(message)
        return Said()

    def _stop(self, _: str) -> Said:
        run = self.errand or self._current()
        return Said(f"Stopping run {run}." if self.runs.stop(run) else f"Run {run} is not running.")

    def _help(self, _: str) -> Said:
        offered = slash.offered(self.where).items()
        return Said("\n".join(f"/{name} {takes}\n    {purpose}" for name, (takes, purpose) in offered))

    def _attach(self, rest: str) -> Said:
        whole = rest and len(rest) < 255 and self._path(rest).exists()
        paths = [self._path(word) for word in ([rest] if whole else slash.words(rest))]
        if missing := [path for path in paths if not path.exists()]:
            raise UsageError(coded("slash.no_file", path=shown(missing[0])))
        self.attached += paths
        names = ", ".join(shown(Path(path).name) for path in self.attached)
        return Said(f"With the next message: {names}" if names else "Write /attach PATH.")

    def _fork(self, rest: str) -> Said:
        (at, message), unsent = slash.fork_point(rest), self._unsent
        if not message:
            raise UsageError(coded("slash.bad_fork"))
        self.open(self.runs.fork(self._current(), at, unsent, message=message, files=self.attached))
        self.attached, self._unsent, self.due = [], unsent, True
        return Said(f"Forked as run {self.run}, which works on a copy.")

    def _status(self, _: str) -> Said:
        summary = self.runs.status(run := self._current()).summary
        folder = self.runs.folder_of(self.runs.state(run, upto=1).started)
        verdict = f" ({summary.verdict})" if summary.status == "done" else ""
        return Said(f"Run {run}: {summary.status}{verdict}, in {shown(folder)}\n{bill(summary.usage)}")

    def _new(self, task: str) -> Said:
        self.open(None)
        if task:
            self.say(task)
        return Said("A fresh conversation. The files stay as they are.")

    def _path(self, word: str) -> Path:
        return self.folder / Path(word.removeprefix("@")).expanduser()
