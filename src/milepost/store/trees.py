"""The stored form of a snapshot: a blob for each folder, which names the blobs of what it holds."""

from __future__ import annotations

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from milepost.errors import MilepostError
from milepost.events import Event, SnapshotTaken, ToolFinished
from milepost.messages import coded
from milepost.store.base import Blobs, Damaged
from milepost.store.content import DIGEST

VERSION = 1
MAX_DEPTH = 100
MAX_ENTRIES = 2_000_000
_SPLIT_ABOVE = 128
_MAX_SPLITS = 8


class Entry(NamedTuple):
    kind: Literal["file", "folder", "link"]
    digest: str = ""
    """The blob of a file's bytes or a folder's listing. Empty if there was no room, or it is too deep or unreadable."""
    size: int = 0
    mode: int = 0
    target: str = ""
    modified: int = 0
    """Set only on a file that is not stored, so that a change to it still shows."""

    @property
    def stored(self) -> bool:
        return self.kind == "link" or bool(self.digest)


Listing = dict[str, Entry]


@dataclass(frozen=True)
class Change:
    path: str
    kind: Literal["added", "changed", "removed"]
    old: Entry | None = None
    new: Entry | None = None
    lost: bool = False
    """A folder whose stored listing is missing, so what changed in it is not known."""


def write_listing(blobs: Blobs, listing: Listing, splits: int = 0) -> str:
    """A long listing is split by the hash of each name, so that one change stores one small part."""
    node: dict[str, object]
    if len(listing) <= _SPLIT_ABOVE or splits == _MAX_SPLITS:
        node = {"entries": listing}
    else:
        parts: defaultdict[int, Listing] = defaultdict(dict)
        for name, entry in listing.items():
            parts[hashlib.sha256(os.fsencode(name)).digest()[splits] % 16][name] = entry
        node = {"parts": [write_listing(blobs, parts[key], splits + 1) for key in sorted(parts)]}
    return blobs.put(json.dumps({"v": VERSION, **node}, sort_keys=True, separators=(",", ":")).encode())


def read_listing(blobs: Blobs, digest: str) -> Listing:
    """One folder's entries."""
    listing: Listing = {}
    seen: set[str] = set()
    pending = [digest]
    while pending:
        if (part := pending.pop()) in seen:
            raise _invalid(digest)
        seen.add(part)
        parts, entries = _read_part(blobs, part)
        pending += parts
        listing |= entries
    return listing


def _read_part(blobs: Blobs, digest: str) -> tuple[list[str], Listing]:
    """Checked, because a tree may come from someone else's bundle."""
    try:
        node = json.loads(blobs.get(digest))
        if node["v"] > VERSION:
            raise MilepostError(coded("store.newer_snapshot"))
        if not all(map(DIGEST.fullmatch, parts := list(node.get("parts", ())))):
            raise ValueError("not a digest")
        return parts, {
            name: _checked(name, Entry(*fields)) for name, fields in node.get("entries", {}).items()
        }
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise _invalid(digest) from error


def _checked(name: str, entry: Entry) -> Entry:
    if name in ("", ".", "..") or b"/" in (raw := os.fsencode(name)) or b"\0" in raw:
        raise ValueError("not a plain name")
    if entry.kind not in ("file", "folder", "link") or list(map(type, entry)) != [
        str,
        str,
        int,
        int,
        str,
        int,
    ]:
        raise ValueError("not an entry")
    if (entry.digest and not DIGEST.fullmatch(entry.digest)) or not 0 <= entry.mode <= 0o777:
        raise ValueError("bad digest or mode")
    if b"\0" in os.fsencode(entry.target) or bool(entry.target) != (entry.kind == "link"):
        raise ValueError("bad link target")
    return entry


def _invalid(digest: str) -> MilepostError:
    return MilepostError(coded("store.damaged_snapshot", digest=digest[:12]))


def children(blobs: Blobs, entry: Entry | None) -> Listing:
    """What an entry holds: nothing, unless it is a stored folder."""
    return read_listing(blobs, entry.digest) if entry and entry.kind == "folder" and entry.digest else {}


def list_tree(blobs: Blobs, tree: str) -> dict[str, Entry]:
    """Every file, folder and link by its relative path, each folder before what it holds."""
    found: dict[str, Entry] = {}

    def walk(listing: Listing, prefix: str) -> None:
        if listing and (prefix.count("/") > MAX_DEPTH or len(found) > MAX_ENTRIES):
            raise _invalid(tree)
        for name, entry in sorted(listing.items()):
            found[prefix + name] = entry
            walk(children(blobs, entry), f"{prefix}{name}/")

    walk(read_listing(blobs, tree), "")
    return found


def changes(blobs: Blobs, old: str | None, new: str) -> list[Change]:
    """What differs, in path order. A folder is listed only when no path inside it tells of the change."""
    found: list[Change] = []

    def compare(before: Listing, after: Listing, prefix: str) -> None:
        if (before or after) and (prefix.count("/") > MAX_DEPTH or len(found) > MAX_ENTRIES):
            raise _invalid(new)
        for name, was, now in differences(before, after):
            try:
                inside = children(blobs, was), children(blobs, now)
            except Damaged:
                found.append(Change(prefix + name, "changed", lost=True))
                continue
            only_folders = all(entry.kind == "folder" for entry in (was, now) if entry)
            if not only_folders or inside[0] == inside[1] or (was and now and was.mode != now.mode):
                kind: Literal["added", "changed", "removed"]
                kind = "changed" if was and now else "added" if now else "removed"
                found.append(Change(prefix + name, kind, was, now))
            compare(*inside, f"{prefix}{name}/")

    try:
        if old != new:
            compare(read_listing(blobs, old) if old else {}, read_listing(blobs, new), "")
    except Damaged:
        return [Change(".", "changed", lost=True)]
    return found


def differences(before: Listing, after: Listing) -> Iterator[tuple[str, Entry | None, Entry | None]]:
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            yield name, before.get(name), after.get(name)


def reachable(blobs: Blobs, *trees: str) -> set[str]:
    """The digest of every blob that the trees name, their own included, whether or not it is there."""
    files, listings, pending = set[str](), set[str](), list(trees)
    while pending:
        if (digest := pending.pop()) not in listings:
            listings.add(digest)
            with suppress(Damaged):
                parts, entries = _read_part(blobs, digest)
                pending += parts + [e.digest for e in entries.values() if e.kind == "folder" and e.digest]
                files.update(e.digest for e in entries.values() if e.kind == "file" and e.digest)
    return files | listings


def blobs_of(blobs: Blobs, log: Iterable[Event]) -> set[str]:
    """All that the events name."""
    found, trees = set[str](), set[str]()
    for event in log:
        if isinstance(event, SnapshotTaken):
            trees.add(event.tree)
        elif isinstance(event, ToolFinished):
            found.update(filter(None, (event.blob, *(image.blob for image in event.images))))
    return found | reachable(blobs, *trees)
