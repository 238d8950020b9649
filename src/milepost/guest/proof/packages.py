"""What a run installed: whether it is still as its makers shipped it, and lending it to another sandbox."""

from __future__ import annotations

import base64
import csv
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

_OWN_HOME = frozenset({".cache", ".milepost-office", ".config", ".ipython", ".jupyter", ".npm"})


def any_altered(layer: str) -> bool:
    return not all(_is_intact(record, listed) for record, listed in _installed(layer))


def borrow(layer: str, only_intact: bool) -> None:
    """What no package owns, such as a planted module, stays behind."""
    own = Path.home().parent
    for record, listed in _installed(layer):
        if only_intact and not _is_intact(record, listed):
            continue
        names = {name if name.startswith("../../../bin/") else name.partition("/")[0] for name in listed}
        for name in names - {"..", "__pycache__", ""}:
            source = Path(os.path.normpath(record.parent.parent / name))
            if source.is_relative_to(layer) and not os.path.lexists(
                target := own / source.relative_to(layer)
            ):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.symlink_to(source)
    for folder in Path(layer, "home").glob("*/"):
        if folder.name not in _OWN_HOME and not os.path.lexists(target := Path.home() / folder.name):
            target.symlink_to(folder)


def _installed(layer: str) -> Iterator[tuple[Path, dict[str, str]]]:
    """Each package's RECORD, with the digest that it gives for each file."""
    for record in filter(Path.is_file, Path(layer).glob("venv/lib/python*/site-packages/*.dist-info/RECORD")):
        with record.open(encoding="utf-8", errors="replace", newline="") as stream:
            yield record, {row[0]: row[1] for row in csv.reader(stream) if len(row) > 1}


def _is_intact(record: Path, listed: dict[str, str]) -> bool:
    """An installer writes the record last, so only files that changed after it need to be read."""
    installed_at = record.stat().st_ctime_ns
    for name, recorded in listed.items():
        path = record.parent.parent / name
        if recorded.startswith("sha256=") and not (path.is_file() and path.stat().st_ctime_ns < installed_at):
            digest = hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b""
            if base64.urlsafe_b64encode(digest).decode().rstrip("=") != recorded.removeprefix("sha256="):
                return False
    return True
