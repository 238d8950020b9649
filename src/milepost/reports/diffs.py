"""Changes to files as unified diffs."""

import difflib
import os

from milepost.disk import shown
from milepost.guest.documents import inventory
from milepost.guest.text.encoding import detect
from milepost.store.base import Blobs, Damaged
from milepost.store.trees import Change, Entry

LOST = ", but its stored copy is missing or damaged\n"
_LARGEST, _LARGEST_DOCUMENT = 1_000_000, 20_000_000
_MOST_LINES = 1000
_ESCAPES = {"\n": r"\n", "\t": r"\t", '"': r"\"", "\\": r"\\"}


def file_diff(blobs: Blobs, change: Change) -> str:
    name = _quoted(change.path)
    try:
        old, new = _lines(blobs, change.old), _lines(blobs, change.new)
    except Damaged:
        return f"File {name} {change.kind}{LOST}"
    if change.lost:
        return f"Folder {name} changed{LOST}"
    if old is None or new is None:
        if described := _document_diff(blobs, change, name):
            return described
        size = f" ({change.new.size:,} bytes)" if change.new else ""
        return f"Binary or large file {name} {change.kind}{size}\n"
    names = (
        _quoted(f"a/{change.path}") if change.old else "/dev/null",
        _quoted(f"b/{change.path}") if change.new else "/dev/null",
    )
    lines = difflib.unified_diff(old, new, *names)
    text = "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
    return text or f"File {name} {change.kind}, with no change of text\n"


def _document_diff(blobs: Blobs, change: Change, name: str) -> str:
    """The cells or paragraphs that changed, and the parts that came or went. Indented, as it is no patch."""
    versions = [
        e
        for e in (change.old, change.new)
        if e and e.kind == "file" and e.stored and e.size <= _LARGEST_DOCUMENT
    ]
    if len(versions) < 2 or not change.path.lower().endswith(inventory.SUFFIXES):
        return ""
    try:
        old, new = (blobs.get(entry.digest) for entry in versions)
        parts = [f"lost {kind}: {count}" for kind, count in inventory.lost(old, new).items()]
        gained = inventory.counts(new) - inventory.counts(old)
        parts += [f"added {kind}: {count}" for kind, count in gained.items() if kind != inventory.VALUES]
        before, after = inventory.cells(old), inventory.cells(new)
        if before is None or after is None:
            compared = difflib.unified_diff(inventory.paragraphs(old), inventory.paragraphs(new), n=0)
            lines = [f"{line[0]} {line[1:]}" for line in list(compared)[2:] if not line.startswith("@@")]
        else:
            changed = [cell for cell in before | after if before.get(cell) != after.get(cell)]
            lines = [
                f"{cell}: {before.get(cell, '(empty)')} ⇒ {after.get(cell, '(empty)')}" for cell in changed
            ]
    except (Damaged, *inventory.UNREADABLE):
        return ""
    more = [f"and {len(lines) - _MOST_LINES:,} more"] * (len(lines) > _MOST_LINES)
    shown_lines = [*parts, *lines[:_MOST_LINES], *more] or ["no change of cells, text or parts"]
    return f"Document {name} changed\n" + "".join(f"  {line[:500]}\n" for line in shown_lines)


def _quoted(path: str) -> str:
    """As git quotes a name, so that the patch still applies."""
    escaped = "".join(
        _ESCAPES.get(char)
        or (char if char.isprintable() else "".join(f"\\{b:03o}" for b in os.fsencode(char)))
        for char in path
    )
    return path if escaped == path else f'"{escaped}"'


def _lines(blobs: Blobs, entry: Entry | None) -> list[str] | None:
    if entry is None or entry.kind == "folder":
        return []
    if entry.kind == "link":
        return [f"link to {shown(entry.target)}\n"]
    if not entry.stored or entry.size > _LARGEST or not (encoding := detect(data := blobs.get(entry.digest))):
        return None
    # A byte order mark stays, or the diff would not apply.
    *whole, last = data.decode(encoding.name, "replace").split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])
