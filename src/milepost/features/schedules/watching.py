"""The files of a watched folder that a recipe's schedule has not run on yet."""

from __future__ import annotations

import hashlib
import re
import stat
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from milepost.errors import UsageError
from milepost.features.recipes.format import Manifest, Recipe
from milepost.messages import coded

SETTLE_SECONDS = 15
"""A file that changed more recently may still be being written, by a copy that has stalled on another machine."""
_MOST_REMEMBERED = 500
_TABLES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"}


@dataclass(frozen=True)
class Arrival:
    modified: int
    path: Path
    stamp: str
    """Changes with its name, size or time."""
    settled: bool

    @property
    def content(self) -> str:
        return _digest(self.path, self.stamp)

    def is_in(self, seen: Collection[str]) -> bool:
        """The same bytes under another name or time are no new file."""
        return self.stamp in seen or self.content in seen


@lru_cache(1024)
def _digest(path: Path, _stamp: str) -> str:
    with path.open("rb") as file:
        return f"={hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


def _being_written() -> set[str]:
    """The files that a process has open to write, as far as this machine shows them."""
    found = set()
    for link in Path("/proc").glob("[0-9]*/fd/*"):
        with suppress(OSError):
            if link.lstat().st_mode & stat.S_IWUSR:
                found.add(str(link.readlink()))
    return found


def place_of(watch: str) -> tuple[Path, str]:
    """The folder, and the pattern if the path ends in one."""
    path = Path(watch)
    is_pattern = not path.is_dir() and re.search(r"[*?\[]", path.name)
    folder, pattern = (path.parent, path.name) if is_pattern else (path, "")
    if not folder.is_dir():
        raise UsageError(coded("schedule.watched_gone", folder=folder))
    return folder, pattern


def files_in(watch: str, recipe: Recipe) -> list[Arrival]:
    """Those that the recipe may take, oldest first. Without a pattern, that goes by their suffixes."""
    folder, pattern = place_of(watch)
    suffixes = {
        Path(each.name).suffix.lower() for each in recipe.manifest.inputs.values() if each.is_handed_in
    }
    suffixes |= _TABLES if suffixes & _TABLES else {".zip"} if "" in suffixes else set()
    found, outputs = [], _outputs(recipe)
    for path in folder.glob(pattern or "*"):
        if path.name[0] not in ".~" and (pattern or path.suffix.lower() in suffixes):
            with suppress(FileNotFoundError):
                status = path.stat()
                key = f"{path.name} {status.st_size} {status.st_mtime_ns}".encode(errors="replace")
                settled = time.time() - status.st_ctime >= SETTLE_SECONDS
                is_an_output = any(each.fullmatch(path.name) for each in outputs)
                if stat.S_ISREG(status.st_mode) and status.st_size and not is_an_output:
                    found.append(
                        Arrival(status.st_mtime_ns, path, hashlib.sha256(key).hexdigest()[:16], settled)
                    )
    return sorted(found, key=lambda file: (file.modified, file.path.name))


def how_many(manifest: Manifest, others: int) -> int:
    """The number of watched files in a run, beside `others` that are handed in or fetched."""
    return max(1, sum(each.is_handed_in for each in manifest.inputs.values()) - others)


def chosen(files: list[Arrival], seen: Collection[str], count: int, *, each: bool) -> list[Arrival]:
    """With `each`, the oldest that are new. Otherwise the newest, unless a run has had them already."""
    seen = set(seen)
    if all(file.stamp in seen for file in files):
        return []
    writing = _being_written()
    ready = [file for file in files if file.settled and str(file.path.resolve()) not in writing]
    picked = (
        list({f.content: f for f in ready if not f.is_in(seen)}.values())[:count] if each else ready[-count:]
    )
    return picked if len(picked) == count and not all(file.is_in(seen) for file in picked) else []


def remembered(files: list[Arrival], picked: list[Arrival], seen: Collection[str]) -> list[str]:
    """The stamps of the files that are still there, and the contents of those that have had a run."""
    contents = dict.fromkeys(
        [
            *(each for each in seen if each.startswith("=")),
            *(file.content for file in picked[-_MOST_REMEMBERED:]),
        ]
    )
    known = {*seen, *(file.stamp for file in picked)}
    stamps = [file.stamp for file in files if file.stamp in known]
    return [*stamps, *list(contents)[-_MOST_REMEMBERED:]]


def _outputs(recipe: Recipe) -> list[re.Pattern[str]]:
    """A run may write into the folder that is watched."""
    patterns = (re.sub(r"\\\{\\\{.*?\\\}\\\}", ".+", re.escape(output)) for output in recipe.manifest.outputs)
    return [re.compile(pattern) for pattern in patterns if pattern != ".+"]
