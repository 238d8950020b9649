"""The file that a model names: finding it, telling its kind and replacing it."""

from __future__ import annotations

import difflib
import os
from pathlib import Path

from .answers import Refusal
from .listing import printable, walk
from .runtime import venv

_SIGNATURES = {
    b"%PDF-": "PDF document",
    b"PK\x03\x04": "zip container",
    b"\x1f\x8b": "gzip data",
    b"SQLite format 3\0": "SQLite database",
    b"PAR1\x15": "Parquet table",
    b"\x7fELF": "ELF program",
    b"\x89PNG": "PNG image",
    b"\xff\xd8\xff": "JPEG image",
    b"\xd0\xcf\x11\xe0": "old Office document",
}
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def locate(path: str) -> Path:
    if "\0" in path:
        raise Refusal("A path cannot hold a NUL character.")
    return Path(path).expanduser() if path == "~" or path.startswith("~/") else Path(path)


def existing(path: str) -> Path:
    """The path, or a refusal that names the nearest ones."""
    target = locate(path)
    if target.exists():
        return target
    known = [printable(found) for found in walk(Path())]
    same_name = [name for name in known if Path(name).stem.lower() == target.stem.lower()]
    near = list(dict.fromkeys(same_name[:3] + difflib.get_close_matches(str(target), known)))[:3]
    hint = f"Did you mean {' or '.join(near)}?" if near else 'Read the path "." to list the workspace.'
    raise Refusal(f"{printable(path)} does not exist. {hint}")


def signature(target: Path) -> str:
    with target.open("rb") as stream:
        head = stream.read(16)
    return next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), "")


def replace_file(target: Path, data: bytes) -> None:
    """Write all or nothing, so that a full disk leaves the old file. Keeps its mode, and links to it."""
    target = Path(os.path.realpath(target))
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise PermissionError("it is not a writable file")
    venv.replace_file(str(target), data)


def version_of(path: Path) -> tuple[int, ...]:
    """Differs once the file has been changed or replaced."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns
