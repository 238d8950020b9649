"""Finds a suite, in either format, and picks tasks from it."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from milepost.disk import with_home
from milepost.errors import UsageError
from milepost.evals import dabench, spreadsheetbench
from milepost.evals.reading import parsed, read_text
from milepost.evals.tasks import Suite, Task

_OWN = Path(__file__).with_name("suite")


def load_suite(path: str | Path | None = None, only: Sequence[str] = (), level: str | None = None) -> Suite:
    """A TOML file, a folder of them, DABench or SpreadsheetBench. With no path, Milepost's own."""
    suite = _read(with_home(path)) if path else Suite("milepost", _read(_OWN).tasks)
    everything = suite.tasks + suite.left_out
    counts = Counter(task.id for task in everything)
    if twice := [name for name, count in counts.items() if count > 1]:
        raise UsageError(f"The suite has more than one task {twice[0]!r}. Give each its own id.")
    if unknown := [name for name in only if name not in counts]:
        raise UsageError(f"The suite has no task {unknown[0]!r}. See the ids with `milepost eval list`.")
    levels = sorted({task.level for task in everything} - {""})
    if level is not None and level not in levels:
        raise UsageError(
            f"No task has the level {level!r}. The suite's levels: {', '.join(levels) or 'none'}."
        )

    def chosen(tasks: tuple[Task, ...]) -> tuple[Task, ...]:
        return tuple(task for task in tasks if (not only or task.id in only) and level in (None, task.level))

    suite = Suite(suite.name, chosen(suite.tasks), chosen(suite.left_out))
    if not suite.tasks:
        fix = f"Add the table {suite.left_out[0].files[0]}" if suite.left_out else "Choose more widely"
        raise UsageError(f"There is no task to run. {fix}.")
    return suite


def _read(path: Path) -> Suite:
    if dabench.find(path):
        return dabench.load(path)
    if folder := spreadsheetbench.find(path):
        return spreadsheetbench.load(folder)
    files = sorted(path.glob("*.toml")) if path.is_dir() else [path]
    if not files:
        raise UsageError(f"{path} has no .toml file and no {dabench.QUESTIONS}. Name a suite's folder.")
    return Suite(path.resolve().stem, tuple(task for file in files for task in _tasks_in(file)))


def _tasks_in(file: Path) -> list[Task]:
    try:
        values = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}.") from None
    if set(values) != {"tasks"} or not isinstance(values["tasks"], list):
        raise UsageError(
            f"{file} must hold [[tasks]] tables and nothing else. See docs/eval.md for the format."
        )
    tasks = []
    for number, fields in enumerate(values["tasks"], 1):
        task = parsed(Task, fields, f"{file}, task {number}")
        inputs = tuple((file.parent / name).absolute() for name in task.files)
        for path in inputs:
            if not path.exists():
                raise UsageError(
                    f"{file}: task {task.id} needs {path}, which does not exist. Check the path."
                )
            if file.resolve().is_relative_to(path.resolve()):
                raise UsageError(
                    f"{file}: task {task.id} would show the agent its checks. Hand in a subfolder."
                )
        checks = tuple(check.beside(file.parent) for check in task.checks)
        tasks.append(task.model_copy(update={"files": inputs, "checks": checks}))
    return tasks
