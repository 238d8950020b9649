"""What an undo did and left, for a person."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from milepost.disk import shown
from milepost.reports.lines import Line
from milepost.store.reverting import UndoReport

_MOST_NAMED = 5


def undo_lines(report: UndoReport, doubtful: Sequence[str], run: str, *, redone: bool = False) -> list[Line]:
    restored = _named(report.restored)
    removed, lines = _named(report.removed), list[Line]()
    if report.heads:
        files = sorted({path for path in (*restored, *removed) if ".git" not in path.split("/")})
        lines.append((f"{'restored':<9} {_heads(report)}, with the index{_files(files)}", ""))
    groups = [
        ("restored", () if report.heads else restored, ""),
        ("removed", () if report.heads else removed, ""),
        ("kept", report.kept, f" (changed since the {'undo' if redone else 'run'})"),
        ("kept", report.unstored, " (no copy was stored)"),
        ("kept", report.lost, " (its stored copy is missing or damaged)"),
        ("kept", report.last_copies, " (it may be all that is left of what could not be put back)"),
        (
            "kept",
            report.built_on,
            " and the files that the run committed (git has moved on since; use git revert)",
        ),
        ("kept", doubtful, " (the change may be yours; --force undoes it)"),
    ]
    lines += [(f"{verb:<9} {shown(p)}{why}", why and "yellow") for verb, paths, why in groups for p in paths]
    lines += [(f"{'moved':<9} {shown(path)} to {shown(to)}", "") for path, to in report.aside.items()]
    if (restored or removed) and not redone:
        lines.append((f"To have it all back: milepost undo {run} --redo", ""))
    return lines or [("Nothing to bring back." if redone else "Nothing to undo.", "")]


def _named(paths: Iterable[str]) -> list[str]:
    """A repository's hundreds of objects are named as one."""
    return list(dict.fromkeys("".join(f"/{path}/".partition("/.git/")[:2]).strip("/") for path in paths))


def _heads(report: UndoReport) -> str:
    return ", ".join(
        shown(head if git == ".git" else f"{head} in {git.removesuffix('/.git')}")
        for git, head in report.heads.items()
    )


def _files(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
    return f" and {', '.join(map(shown, paths[:_MOST_NAMED]))}{more}" if paths else ""
