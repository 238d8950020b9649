"""The files that a glob names, their text, and a table's rows. Each answer is a slice that fits one message."""

from __future__ import annotations

import glob
import hashlib
import json
import os
import time
import warnings
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..answers import Answer, Refusal, answering
from ..paths import WORKBOOKS, replace_file, version_of

_TABLES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", *WORKBOOKS)
_SLICE_CHARACTERS = 1_000_000
_SLICE_SECONDS = 2
_SLICE_ROWS = 20_000
_listed: list[str] = []


@answering
def find(pattern: str, most: int, leave_out: str = "") -> Answer:
    """`count` files, which `digests` then gives, or else that it `is_table`."""
    named = Path(pattern)
    if named.is_file() and named.suffix.lower() in _TABLES and leave_out:
        if os.path.realpath(leave_out) == os.path.realpath(pattern):
            raise Refusal("save_as would overwrite the items. Give another path.")
        return {"is_table": True}
    # A name such as "bills [2026]" is itself before it is a pattern.
    wanted = f"{glob.escape(pattern)}{'/**/*' * named.is_dir()}" if named.exists() else pattern
    ours = (os.path.normpath(leave_out), "notebook.ipynb")
    matches = glob.iglob(wanted, recursive=True)  # noqa: PTH207 Path.glob takes hidden files, and no full path.
    found = (os.path.relpath(path) for path in matches if Path(path).is_file())
    _listed.clear()
    for path in found:
        if path not in ours and len(_listed) <= most:
            _listed.append(path)
    _listed.sort()
    if not _listed:
        raise Refusal(f"No file matches {pattern!r}. Give a glob such as invoices/*.pdf, or a table's path.")
    return {"count": len(_listed)}


def digests(start: int, end: int) -> Answer:
    """A file is hashed again only when it has changed."""
    memo, known = Path.home() / ".cache/milepost-digests.json", {}
    with suppress(OSError, ValueError):
        known = json.loads(memo.read_bytes())
    found, size = [], len(known)
    for path in _listed[start:end]:
        stamp = "-".join(map(str, version_of(Path(path))))
        if stamp not in known:
            known[stamp] = ""
            with suppress(PermissionError), Path(path).open("rb") as stream:
                known[stamp] = hashlib.file_digest(stream, "sha256").hexdigest()
        found.append((path, known[stamp] + Path(path).suffix.lower()))
    if len(known) > size:
        memo.parent.mkdir(parents=True, exist_ok=True)
        replace_file(memo, json.dumps(known).encode())
    return {"files": found}


@answering
def texts(paths: list[str]) -> Answer:
    """Of the first few."""
    from ..files import pages

    found, size, deadline = [], 0, time.monotonic() + _SLICE_SECONDS
    for path in paths:
        found.append(pages.read(Path(path)))
        size += sum(map(len, found[-1]["pages"]))
        if size > _SLICE_CHARACTERS or time.monotonic() > deadline:
            break
    return {"text": "", "documents": found}


@answering
def rows(path: str, columns: list[str] | None, key: str | None, start: int) -> Answer:
    """Each as its key, its text, and its cells in the `carried` columns."""
    frame = _table(path, version_of(Path(path)))
    names = [str(name) for name in frame.columns]
    if unknown := [name for name in (*(columns or ()), key) if name and name not in names]:
        raise Refusal(f"{path} has no column {unknown[0]!r}. Its columns are: {', '.join(names)}.")
    shown = columns or [name for name in names if name != key] or names
    piece = frame.iloc[start : start + _SLICE_ROWS].set_axis(names, axis=1).astype(object)
    kinds = {name: _kind(frame.iloc[:, names.index(name)]) for name in shown if name != key}
    found, size = [], 0
    for row in piece.where(piece.notna(), "").to_dict("records"):
        cells = {name: text for name in shown if (text := _written(row[name]))}
        text = "\n".join(cell if len(shown) == 1 else f"{name}: {cell}" for name, cell in cells.items())
        own = [_plain(row[name], kind) if name in cells else None for name, kind in kinds.items()]
        found.append((_written(row[key]) if key else "", text, own))
        if (size := size + len(text)) > _SLICE_CHARACTERS:
            break
    remarks = [*frame.attrs.get("notes", ()), *frame.attrs.get("warnings", ())]
    carried = [{"name": name, "type": kind} for name, kind in kinds.items()]
    return {"rows": found, "count": len(frame), "remarks": remarks, "carried": carried}


def _kind(column: Any) -> str:
    values = column.dropna()
    if column.dtype.kind == "M":
        return "date" if (values == values.dt.normalize()).all() else "string"
    if column.dtype.kind in "iuf" and (values.abs() < 2**53).all():
        return "number" if (values % 1).any() else "integer"
    return "boolean" if column.dtype.kind == "b" else "string"


def _plain(value: Any, kind: str) -> Any:
    if kind == "date":
        return value.date().isoformat()
    return int(value) if kind == "integer" else _written(value) if kind == "string" else value


def _written(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip().encode(errors="replace").decode()


@lru_cache(maxsize=1)
def _table(path: str, version: object) -> Any:
    from ..tables import read_table

    try:
        with warnings.catch_warnings(action="ignore"):
            return read_table(path)
    except ValueError as error:
        raise Refusal(str(error)) from None
