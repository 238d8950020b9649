"""Finding files by name and by what they say, in any encoding and inside documents."""

from __future__ import annotations

import io
import os
import re
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TextIO

from ..answers import Answer, Refusal, answering
from ..listing import BULKY, entry_line, printable
from ..paths import existing
from ..text.encoding import detect_file
from .readers import document_text

_PER_FILE = 10
_PIECE = 2**20
_OVERLAP = 1000
_LARGEST_DOCUMENT = 50 * 2**20


@answering
def search(path: str, name: str, text: str, regex: bool, budget: int, seconds: float) -> Answer:
    if not (name or text):
        raise Refusal("Give `name`, `text` or both.")
    try:
        pattern = re.compile(text if regex else re.escape(text), re.IGNORECASE)
    except re.error as error:
        raise Refusal(
            f"`text` is not a valid regular expression ({error}). Fix it or drop `regex`."
        ) from None
    deadline = time.monotonic() + seconds
    lines: list[str] = []
    unread: list[str] = []
    ending, room = "", budget - 400
    for file in _files(existing(path)):
        if _named(file, name):
            try:
                found = (
                    _matches(file, pattern, deadline, is_literal=not regex) if text else [entry_line(file)]
                )
            except (OSError, Refusal):
                unread.append(printable(file)[-60:])
                continue
            lines += [line for line in found if (room := room - len(line) - 1) > 0]
        if room <= 0 or time.monotonic() > deadline:
            cause = "There are more matches" if room <= 0 else f"Stopped after {seconds:.0f} s"
            ending = f"[{cause}. Narrow the search with `path` or `name`.]"
            break
    skipped = f"[Could not read {len(unread)}, such as {', '.join(unread[:3])}.]" if unread else ""
    return {"text": "\n".join(filter(None, [*(lines or ["No matches."]), ending, skipped]))}


def _files(root: Path) -> Iterator[Path]:
    if not root.is_dir():
        yield root
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(set(folders) - BULKY)
        yield from (Path(folder, name) for name in sorted(names))


def _named(file: Path, name: str) -> bool:
    path, name = file.as_posix().casefold(), name.casefold().removeprefix("./")
    if name in path:
        return True
    return any(fnmatchcase(f"/{path}", f"*/{each}") for each in (name, name.replace("**/", "")))


def _open(file: Path) -> TextIO | None:
    if not file.is_file():
        return None
    if file.stat().st_size <= _LARGEST_DOCUMENT and (document := document_text(file)) is not None:
        return io.StringIO(document)
    encoding = detect_file(file)
    if encoding is None and file.stat().st_size > _LARGEST_DOCUMENT:
        raise Refusal("too large")
    return encoding.open(file) if encoding else None


def _matches(file: Path, pattern: re.Pattern[str], deadline: float, *, is_literal: bool) -> list[str]:
    """Line numbers are those of read_file, so they serve as its offset."""
    found: list[str] = []
    number, carried, reported = 1, "", 0
    with _open(file) or io.StringIO() as stream:
        top = stream.tell()
        if is_literal and len(start := stream.read(_PIECE)) < _PIECE and not pattern.search(start):
            return []
        stream.seek(top)
        while (piece := stream.readline(_PIECE)) and time.monotonic() < deadline:
            line = carried + piece
            if number != reported and (match := pattern.search(line)):
                if len(found) == _PER_FILE:
                    return [*found, f"{printable(file)}: more matches from line {number}"]
                excerpt = line[max(match.start() - 80, 0) : match.start() + 160].strip()
                found.append(f"{printable(file)}:{number}: {printable(excerpt.expandtabs(1))}")
                reported = number
            ended = piece.endswith("\n")
            number, carried = number + ended, "" if ended else line[-_OVERLAP:]
    return found
