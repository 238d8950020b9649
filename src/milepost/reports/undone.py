"""What an undo did and left, for a person."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from milepost.disk import shown
from milepost.messages import coded
from milepost.reports.lines import Line
from milepost.store.reverting import UndoReport

_MOST_NAMED = 5


def undo_lines(report: UndoReport, doubtful: Sequence[str], redo: str, *, redone: bool = False) -> list[Line]:
    """Each text is coded. `redo` is the command that brings it all back."""
    restored, lines = _named(report.restored), list[Line]()
    removed = _apart(_named(report.removed), restored)
    kept = _apart(report.kept, report.restored)
    partly = _apart(report.kept, kept)
    whole = _apart(restored, [*report.merged, *partly])
    if report.heads:
        files = sorted({path for path in (*whole, *removed) if ".git" not in path.split("/")})
        lines.append((coded("undo.heads", heads=_heads(report), files=_files(files)), ""))
    groups = [
        ("undo.restored", () if report.heads else whole, ""),
        ("undo.merged", report.merged, ""),
        ("undo.removed", () if report.heads else removed, ""),
        ("undo.partly", partly, "yellow"),
        ("undo.changed_since_undo" if redone else "undo.changed_since_run", kept, "yellow"),
        ("undo.unstored", report.unstored, "yellow"),
        ("undo.lost", report.lost, "yellow"),
        ("undo.last_copy", report.last_copies, "yellow"),
        ("undo.built_on", report.built_on, "yellow"),
        ("undo.doubtful", doubtful, "yellow"),
    ]
    lines += [(coded(code, path=shown(path)), colour) for code, paths, colour in groups for path in paths]
    lines += [(coded("undo.moved", path=shown(path), to=shown(to)), "") for path, to in report.aside.items()]
    left = report.kept or report.unstored or report.lost or report.last_copies or report.built_on
    if (restored or removed) and left:
        lines.append((coded("undo.partial_redo" if redone else "undo.partial"), "yellow"))
    if (restored or removed) and not redone:
        lines.append((coded("undo.to_redo", command=redo), ""))
    return lines or [(coded("undo.nothing_back") if redone else coded("undo.nothing"), "")]


def _apart(paths: Iterable[str], others: Iterable[str]) -> list[str]:
    excluded = set(others)
    return [path for path in paths if path not in excluded]


def _named(paths: Iterable[str]) -> list[str]:
    """A repository's hundreds of objects are named as one."""
    return list(dict.fromkeys("".join(f"/{path}/".partition("/.git/")[:2]).strip("/") for path in paths))


def _heads(report: UndoReport) -> str:
    return ", ".join(
        shown(head if git == ".git" else f"{head} in {git.removesuffix('/.git')}")
        for git, head in report.heads.items()
    )


def _files(paths: Sequence[str]) -> str:
    names = ", ".join(map(shown, paths[:_MOST_NAMED]))
    if len(paths) > _MOST_NAMED:
        return coded("undo.and_more", names=names, count=f"{len(paths) - _MOST_NAMED:,}")
    return coded("undo.and", names=names) if paths else ""
