"""Where runs keep their files on this machine, and how a person's files get there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from milepost.disk import remove_tree, with_home
from milepost.errors import UsageError
from milepost.events import RunStarted
from milepost.messages import coded

_OWN_FOLDERS = (
    "runs",
    "blobs",
    "locks",
    "undoing",
    "memory",
    "skills",
    "toolbox",
    "recipes",
    "batch",
    "sources",
    "oauth",
    "users",
    "prompts",
    "workers",
    "chat",
    "keys",
    "proxy",
    "first-prompts",
)


class Folders:
    def __init__(self, home: Path) -> None:
        self._home, self.root = home, home / "runs"

    def of(self, run: str) -> Path:
        return self.root / run

    def workspace(self, started: RunStarted) -> Path:
        return Path(started.workspace) if started.workspace else self.of(started.run) / "workspace"

    @contextmanager
    def new(self, run: str, in_place: Path | None) -> Iterator[Path]:
        """Make a run's folder and give its workspace. If the run cannot be made, nothing is left."""
        if not re.fullmatch(r"\w[\w.-]*", run):
            raise UsageError(coded("run.bad_id", run=repr(run)))
        remove_tree(self.of(run))
        # Made even for work in place: `gc` takes a folder with no log for a run that is just starting.
        self.of(run).mkdir(parents=True, mode=0o700)
        try:
            workspace = in_place or self.of(run) / "workspace"
            workspace.mkdir(exist_ok=True)
            yield workspace
        except BaseException:
            remove_tree(self.of(run))
            raise

    def claim(self, chosen: str | Path) -> Path:
        """A user's folder to work on in place. It must not expose Milepost's own store to the model."""
        folder = with_home(chosen).resolve()
        if not str(chosen).strip():
            raise UsageError(coded("workspace.unnamed"))
        if any(folder.is_relative_to(self._home / name) for name in _OWN_FOLDERS):
            raise UsageError(coded("workspace.ours", folder=folder))
        if self._home.is_relative_to(folder):
            raise UsageError(coded("workspace.holds_home", folder=folder, home=self._home))
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(coded("workspace.unusable", folder=folder, strerror=error.strerror)) from None
        return folder


def add_files(workspace: Path, files: Sequence[str | Path]) -> tuple[str, ...]:
    if not files:
        return ()
    from milepost.store.workspace import add_inputs

    return tuple(add_inputs(workspace, [with_home(file) for file in files]))


def add_results(workspace: Path, arriving: Path, results: Sequence[str | Path]) -> tuple[str, ...]:
    """They join the workspace as an actor's work would. One with an input's name is that input, changed."""
    arriving.mkdir()
    add_files(arriving, results)
    names = sorted(str(path.relative_to(arriving)) for path in arriving.rglob("*") if path.is_file())
    for name in names:
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (arriving / name).replace(workspace / name)
    remove_tree(arriving)
    return tuple(names)
