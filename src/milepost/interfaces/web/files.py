"""A run's files, read from its snapshots. No path from a request ever reaches the file system."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from fastapi import HTTPException

from milepost.messages import coded
from milepost.runs.files import Contents, Entry, Files

_CHUNK = 1 << 18


def listing(stored: Files, run: str, at: int | None) -> dict[str, Entry]:
    return _listing(stored, stored.tree(run, at))


@lru_cache(maxsize=4)
def _listing(stored: Files, tree: str | None) -> dict[str, Entry]:
    return {shown_path(path): entry for path, entry in stored.in_tree(tree).items()}


def shown_path(path: str) -> str:
    """Bytes that are not UTF-8 become escapes, so that such a file can still be named and fetched."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def is_stored(entry: Entry) -> bool:
    return entry.kind == "file" and bool(entry.digest)


def stored_file(entries: dict[str, Entry], path: str) -> Entry:
    entry = entries.get(path)
    if entry is None or entry.kind != "file":
        raise HTTPException(404, coded("file.unknown"))
    if not entry.digest:
        raise HTTPException(404, coded("file.too_large.for_snapshot"))
    return entry


def chunks(stored: Contents, digest: str) -> Iterator[bytes]:
    with stored.open(digest) as source:
        while chunk := source.read(_CHUNK):
            yield chunk


def head(stored: Contents, digest: str, size: int) -> bytes:
    with stored.open(digest) as source:
        return source.read(size)


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


def zipped(stored: Contents, entries: dict[str, Entry], dates: dict[str, datetime]) -> Iterator[bytes]:
    """A zip, made as it is sent. Links are left out, since one could lead anywhere once unpacked."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for path, entry in entries.items():
            if is_stored(entry):
                # On Windows a backslash would separate folders, and could climb out of the target.
                date = dates.get(path) or datetime.now()
                info = zipfile.ZipInfo(path.replace("\\", "_"), date.timetuple()[:6])
                info.compress_type, info.external_attr = zipfile.ZIP_DEFLATED, (0o100000 | entry.mode) << 16
                with archive.open(info, "w") as target:
                    for chunk in chunks(stored, entry.digest):
                        target.write(chunk)
                        yield pipe.drain()
        if missing := [
            path for path, entry in entries.items() if entry.kind != "folder" and not is_stored(entry)
        ]:
            archive.writestr(
                "LEFT-OUT.txt", "Links, and files too large for a snapshot:\n" + "\n".join(missing)
            )
    yield pipe.drain()


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(self._parts[-1])

    def drain(self) -> bytes:
        data, self._parts = b"".join(self._parts), []
        return data
