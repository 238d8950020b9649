"""What was asked for in this turn: as the planner declared it, or else as far as the names of files tell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Protocol

from milepost.events import Brief, RunStarted
from milepost.proof import file_roles
from milepost.proof.file_names import names_in
from milepost.store.trees import Change, Entry


class Case(Protocol):
    """What the brief is read from."""

    started: RunStarted
    said: Sequence[str]
    said_in_turn: Sequence[str]
    briefs: Sequence[Brief]

    @property
    def files(self) -> dict[str, Entry]: ...
    @property
    def handed_in(self) -> dict[str, Entry]: ...
    @property
    def changes(self) -> dict[str, Change]: ...
    @property
    def turn_changes(self) -> dict[str, Change]: ...


@dataclass(frozen=True)
class Asked:
    requests: tuple[str, ...]
    """Empty if none were declared."""
    outputs: tuple[str, ...]
    declared: bool
    """The outputs are the planner's word, and not only names in the goal."""
    named: frozenset[str]
    changeable: tuple[str, ...]

    def may_change(self, path: str) -> bool:
        return path in self.outputs or any(path == glob or matches(path, glob) for glob in self.changeable)


def read_brief(case: Case) -> Asked:
    known = {*case.files, *case.handed_in, *case.changes}
    named = frozenset(names_in("\n".join(case.said), known))
    declared = case.briefs[-1]
    outputs = case.started.results if len(case.briefs) == 1 and case.started.results else declared.outputs
    wanted = _not_there(case, known, named) if outputs is None else tuple(map(_relative, outputs))
    changeable = [
        glob for brief in case.briefs for glob in (*(brief.may_change or ()), *(brief.outputs or ()))
    ]
    if declared.may_change is None:
        changeable += _own_data(case, named, wanted)
    return Asked(declared.requests or (), wanted, outputs is not None, named, tuple(changeable))


def _not_there(case: Case, known: set[str], named: frozenset[str]) -> tuple[str, ...]:
    def was_there(path: str) -> bool:
        change = case.turn_changes.get(path)
        return bool(change.old) if change else path in case.files

    # A user may know a file by another name than the one that it came with.
    reworked = {
        file_roles.suffix(path) for path in case.turn_changes if path in case.handed_in.keys() - named
    }
    return tuple(
        path
        for path in names_in("\n".join(case.said_in_turn), known)
        if not was_there(path) and (path in case.files or file_roles.suffix(path) not in reworked)
    )


def _own_data(case: Case, named: frozenset[str], wanted: tuple[str, ...]) -> list[str]:
    """The data that the user names, or all of it where there is neither a program nor another result."""
    data = [path for path in case.handed_in if file_roles.is_data(path)]
    only_data = not wanted and not any(map(file_roles.is_source, case.handed_in))
    return [path for path in data if (only_data or path in named) and not file_roles.is_expectation(path)]


def matches(path: str, glob: str) -> bool:
    glob = _relative(glob).rstrip("/")
    forms = {glob, glob.replace("**/", ""), f"{glob}/*"}
    return any(fnmatch(path, form) for form in forms) or fnmatch(file_roles.name(path), glob)


def _relative(path: str) -> str:
    return path.strip().removeprefix("/workspace/").removeprefix("./")
