"""Taking one change out of a text file while keeping the edits that were made to its other lines since."""

from __future__ import annotations

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from milepost.errors import MilepostError
from milepost.store.base import Blobs
from milepost.store.reverting import REPOSITORIES, Merges
from milepost.store.trees import Change, Entry, changes
from milepost.store.workspace import open_inside

_LARGEST, _PATIENCE = 8 << 20, 20


class _Version(NamedTuple):
    data: bytes
    mode: int

    @property
    def entry(self) -> Entry:
        return Entry("file", hashlib.sha256(self.data).hexdigest(), len(self.data), self.mode)


_Step = tuple[_Version, _Version]
"""A change, from one version to another."""


def plan_merges(blobs: Blobs, folder: Path, spans: Sequence[tuple[str, str]]) -> list[Merges]:
    """For each span, what its undo does to the files that someone else has edited too.

    It is all worked out first, so that a file is merged whole or not at all, and never twice by a killed undo.
    """
    merges: list[Merges] = [{} for _ in spans]
    by_path: dict[str, dict[int, Change]] = {}
    for at in reversed(range(len(spans))):
        for change in changes(blobs, *spans[at]):
            by_path.setdefault(change.path, {})[at] = change
    for path, made in by_path.items():
        if set(REPOSITORIES).isdisjoint(path.split("/")):
            with suppress(MilepostError, OSError):  # The undo itself reports such a file.
                entries = _way_back(blobs, folder, path, [*made.values()])
                for at, was, became in zip(made, entries[1:], entries, strict=False):
                    merges[at][path] = was, became
    return merges


def without(blobs: Blobs, change: Change, later: Entry | None) -> Entry | None:
    """A later version of the file, with the change taken out. None if it cannot be."""
    with suppress(MilepostError, OSError):
        if len(files := _mergeable([later, change.new, change.old])) == 3:
            merged = _merged(*(_read(blobs, entry) for entry in files))
            return merged and _stored(blobs, merged)
    return None


def _way_back(blobs: Blobs, folder: Path, path: str, made: Sequence[Change]) -> list[Entry]:
    """The file as it is, and after each of the changes is taken out. Empty if that needs no merge, or has none."""
    olds, news = _mergeable(each.old for each in made), _mergeable(each.new for each in made)
    if not len(olds) == len(news) == len(made):
        return []
    with open_inside(folder, path) as file:
        now = _Version(file.read(_LARGEST + 1), os.fstat(file.fileno()).st_mode & 0o777)
    if len(now.data) > _LARGEST or [now.entry, *olds[:-1]] == news or now.entry == olds[-1]:
        return []
    back = [(_read(blobs, new), _read(blobs, old)) for new, old in zip(news, olds, strict=True)]
    forth = [(old, new) for new, old in reversed(back)]
    if way := _through(now, back):
        # Among repeated lines a merge may have no way back, and a redo would then not return the file.
        is_safe = way[-1] == now or now in _through(way[-1], forth)
        return [_stored(blobs, version) for version in way] if is_safe else []
    # If each change can be made anew, an earlier undo has taken them all out.
    return [now.entry] * (len(made) + 1) if len(set(_through(now, forth))) > len(made) else []


def _through(start: _Version, steps: Iterable[_Step]) -> list[_Version]:
    """Every version on the way, or none if a step fails."""
    way = [start]
    for step in steps:
        if (merged := _merged(way[-1], *step)) is None:
            return []
        way.append(merged)
    return way


def _merged(now: _Version, base: _Version, other: _Version) -> _Version | None:
    mode = other.mode if now.mode == base.mode else now.mode
    if base.data in (now.data, other.data):
        return _Version(other.data if base.data == now.data else now.data, mode)
    texts = now.data, base.data, other.data
    # Lines of two encodings must not end up in one file.
    if len(set(map(_is_utf8, texts))) > 1 or (data := _merge_file(texts)) is None:
        return None
    return _Version(data, mode)


def _merge_file(texts: Sequence[bytes]) -> bytes | None:
    """None for an overlap or a binary file. Git works on copies, where no repository or settings reach it."""
    with suppress(OSError, subprocess.SubprocessError), tempfile.TemporaryDirectory() as scratch:
        names = "now", "base", "other"
        for name, text in zip(names, texts, strict=True):
            Path(scratch, name).write_bytes(text)
        variables = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        argv = ["git", "merge-file", "--stdout", *names]
        return subprocess.run(
            argv, cwd=scratch, env=variables, capture_output=True, timeout=_PATIENCE, check=True
        ).stdout
    return None


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _mergeable(entries: Iterable[Entry | None]) -> list[Entry]:
    return [
        each for each in entries if each and each.kind == "file" and each.stored and each.size <= _LARGEST
    ]


def _read(blobs: Blobs, entry: Entry) -> _Version:
    return _Version(blobs.get(entry.digest), entry.mode)


def _stored(blobs: Blobs, version: _Version) -> Entry:
    blobs.put(version.data)
    return version.entry
