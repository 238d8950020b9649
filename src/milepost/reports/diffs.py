"""Changes to files as unified diffs."""

import difflib
import os
from collections.abc import Iterable
from itertools import islice

from milepost.disk import shown
from milepost.guest.documents import inventory
from milepost.guest.text.encoding import detect
from milepost.messages import say, templates
from milepost.reports import long_diffs
from milepost.store.base import Blobs, Damaged
from milepost.store.trees import Change, Entry

_LARGEST, _LARGEST_DOCUMENT = 1_000_000, 20_000_000
_MOST_LINES, _LONGEST_LINE = 1000, 500
_MOST_BYTES_READ, _MOST_LINES_READ = 32 << 20, 1_000_000
_ESCAPES = {"\n": r"\n", "\t": r"\t", '"': r"\"", "\\": r"\\"}


def file_diff(blobs: Blobs, change: Change, language: str = "en") -> str:
    name = _quoted(change.path)
    facts = {"name": name, "kind": say(f"label.{change.kind}", language)}
    try:
        (old, old_ends), (new, new_ends) = _lines(blobs, change.old), _lines(blobs, change.new)
    except Damaged:
        return say("diff.lost_file", language, facts) + "\n"
    if change.lost:
        return say("diff.lost_folder", language, facts) + "\n"
    if old is None or new is None:
        if described := _document_diff(blobs, change, name, language):
            return described
        size = say("diff.size", language, {"bytes": f"{change.new.size:,}"}) if change.new else ""
        return f"{say('diff.binary', language, facts)}{size}\n"
    names = (
        _quoted(f"a/{change.path}") if change.old else "/dev/null",
        _quoted(f"b/{change.path}") if change.new else "/dev/null",
    )
    lines: Iterable[str] = difflib.unified_diff(old, new, *names)
    if any(entry and entry.size > _LARGEST for entry in (change.old, change.new)):
        lines = list(islice(long_diffs.hunks(old, new, (old_ends, new_ends), _MOST_LINES), _MOST_LINES + 1))
        read = min((len(side) for side, ends in ((old, old_ends), (new, new_ends)) if not ends), default=None)
        if cuts := _cuts(lines, read, language):
            return _no_patch(say("diff.long", language, facts), [*cuts, *lines[:_MOST_LINES]])
        lines = lines and [f"--- {names[0]}\n", f"+++ {names[1]}\n", *lines]
    text = "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
    return text or say("diff.same_text", language, facts) + "\n"


def _cuts(lines: list[str], read: int | None, language: str) -> list[str]:
    """What a long file's diff leaves out."""
    cuts = {
        "diff.start_compared": read is not None,
        "diff.start_shown": len(lines) > _MOST_LINES,
        "diff.lines_cut": any(len(line.rstrip("\n")) > _LONGEST_LINE for line in lines),
    }
    values = {"read": f"{read or 0:,}", "shown": f"{_MOST_LINES:,}", "longest": _LONGEST_LINE}
    return [say(code, language, values) for code, applies in cuts.items() if applies]


def _no_patch(heading: str, lines: list[str]) -> str:
    """Indented, so that nothing applies it."""
    return "\n  ".join([heading, *(line[:_LONGEST_LINE].removesuffix("\n") for line in lines)]) + "\n"


def _document_diff(blobs: Blobs, change: Change, name: str, language: str) -> str:
    """The cells or paragraphs that changed, and the parts that came or went."""
    versions = [
        e
        for e in (change.old, change.new)
        if e and e.kind == "file" and e.stored and e.size <= _LARGEST_DOCUMENT
    ]
    if len(versions) < 2 or not change.path.lower().endswith(inventory.SUFFIXES):
        return ""
    terms, empty = templates("term", language), say("diff.empty", language)
    try:
        old, new = (blobs.get(entry.digest) for entry in versions)
        gained = inventory.counts(new) - inventory.counts(old)
        del gained[inventory.VALUES]
        parts = [
            say(code, language, {"kind": terms.get(kind, kind), "count": count})
            for code, counts in (("diff.part_lost", inventory.lost(old, new)), ("diff.part_added", gained))
            for kind, count in counts.items()
        ]
        before, after = inventory.cells(old), inventory.cells(new)
        if before is None or after is None:
            compared = difflib.unified_diff(inventory.paragraphs(old), inventory.paragraphs(new), n=0)
            lines = [f"{line[0]} {line[1:]}" for line in list(compared)[2:] if not line.startswith("@@")]
        else:
            changed = [cell for cell in before | after if before.get(cell) != after.get(cell)]
            lines = [f"{cell}: {before.get(cell, empty)} ⇒ {after.get(cell, empty)}" for cell in changed]
    except (Damaged, *inventory.UNREADABLE):
        return ""
    more = [say("diff.more", language, {"count": f"{len(lines) - _MOST_LINES:,}"})] * (
        len(lines) > _MOST_LINES
    )
    shown_lines = [*parts, *lines[:_MOST_LINES], *more] or [say("diff.same_document", language)]
    return _no_patch(say("diff.document", language, {"name": name}), shown_lines)


def _quoted(path: str) -> str:
    """As git quotes a name, so that the patch still applies."""
    escaped = "".join(
        _ESCAPES.get(char)
        or (char if char.isprintable() else "".join(f"\\{b:03o}" for b in os.fsencode(char)))
        for char in path
    )
    return path if escaped == path else f'"{escaped}"'


def _lines(blobs: Blobs, entry: Entry | None) -> tuple[list[str] | None, bool]:
    """None for what is not text, and whether the file ends there."""
    if entry is None or entry.kind == "folder":
        return [], True
    if entry.kind == "link":
        return [f"link to {shown(entry.target)}\n"], True
    if not entry.stored or not (encoding := detect(data := _start(blobs, entry))):
        return None, True
    # A byte order mark stays, or the diff would not apply.
    *whole, last = data.decode(encoding.name, "replace").split("\n", _MOST_LINES_READ)
    ends = len(data) == entry.size and "\n" not in last
    return [f"{line}\n" for line in whole] + ([last] if last and ends else []), ends


def _start(blobs: Blobs, entry: Entry) -> bytes:
    if entry.size <= _LARGEST:
        return blobs.get(entry.digest)
    with blobs.open(entry.digest) as source:
        start = source.read(_LARGEST)
        return start + source.read(_MOST_BYTES_READ - len(start)) if detect(start) else start
