"""What was typed in the terminal. Each entry names its run, so that it goes when the run does."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from milepost import secrets
from milepost.config import paths
from milepost.disk import disk_errors, write_whole
from milepost.locks import file_lock

# The format of prompt_toolkit's FileHistory, with the run in the comment.
_ENTRY = re.compile(rb"^# (?:run (\S+)|.*)\n((?:\+.*\n)+)", re.MULTILINE)


def note_of(folder: Path) -> Path:
    """Its presence says that the folder is trusted. It holds what was typed there."""
    return paths.home() / "terminal" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:24]


def keep(folder: Path, run: str | None, texts: Sequence[str]) -> None:
    head = f"# run {run}\n".encode() if run else b"# no run\n"
    with _turn(), note_of(folder).open("ab") as note:
        note.writelines(b"\n" + head + _lines(text) for text in texts)


def forget(runs: Collection[str], said: Collection[str]) -> None:
    """An entry that names no run, as from an earlier release, goes if it is one that these were `said`."""
    names, texts = {run.encode() for run in runs}, {_lines(text.strip()) for text in said}

    def rest(entry: re.Match[bytes]) -> bytes:
        return b"" if (entry[1] in names if entry[1] else entry[2] in texts) else entry[0]

    with disk_errors("delete from the terminal's history"), _turn():
        for note in (paths.home() / "terminal").glob("[!.]*"):
            if (kept := _ENTRY.sub(rest, whole := note.read_bytes())) != whole:
                write_whole(note, kept, mode=0o600)


def _lines(text: str) -> bytes:
    return "".join(f"+{line}\n" for line in secrets.redact_json(text, by_shape=True).split("\n")).encode()


def _turn() -> AbstractContextManager[bool]:
    return file_lock(paths.home() / "locks" / "terminal")
