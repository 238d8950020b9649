"""Telling a run's changes from those that someone else made in the same folder at the same time."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from milepost.sandbox.base import Writes
from milepost.store.base import Blobs, Damaged
from milepost.store.trees import Listing, changes, children, differences, read_listing, write_listing


def apportion(blobs: Blobs, old: str, new: str, writes: Writes, workspace: Path) -> tuple[str, str]:
    """Two trees between `old` and `new`: with the changes of others, then also with those that both wrote."""
    changed = changes(blobs, old, new)
    if any(change.lost for change in changed):
        return old, old

    others = [change.path for change in changed if not writes.covers(change.path)]
    shared = set(filter(lambda path: not _is_refresh(path, writes), writes.shared))
    if not others and not shared:
        return old, old
    linked = {_inode(workspace / path) for path in writes.paths} - {None}
    aliases = {path for path in others if linked and _inode(workspace / path) in linked}
    # What the step made of a file that it removed may hold the other's writing.
    all_shared = any(change.path in shared and not change.new for change in changed)

    def is_foreign(path: str) -> bool:
        return not writes.covers(path) and path not in aliases

    with suppress(Damaged):
        before, after = read_listing(blobs, old), read_listing(blobs, new)
        foreign = _mixed(blobs, before, after, is_foreign)
        both = _mixed(blobs, before, after, lambda path: all_shared or path in shared or is_foreign(path))
        return write_listing(blobs, foreign), write_listing(blobs, both)
    return old, old


def _is_refresh(path: str, writes: Writes) -> bool:
    """Editors rewrite git's index all the time. Where the run staged or committed, it stays the run's."""
    git, _, name = path.rpartition("/")
    if name != "index" or git.rpartition("/")[2] != ".git":
        return False
    return any(each.startswith((f"{git}/objects/", f"{git}/refs/", f"{git}/HEAD")) for each in writes.paths)


def _inode(path: Path) -> int | None:
    """Of a file that has other names, under which it changes too."""
    with suppress(OSError):
        if (status := path.lstat()).st_nlink > 1 and path.is_file():
            return status.st_ino
    return None


def _mixed(
    blobs: Blobs, old: Listing, new: Listing, takes: Callable[[str], bool], prefix: str = ""
) -> Listing:
    listing = dict(old)
    for name, was, became in differences(old, new):
        entry = became if takes(prefix + name) else was
        if all(each.kind == "folder" and each.digest for each in (was, became) if each):
            inner = _mixed(blobs, children(blobs, was), children(blobs, became), takes, f"{prefix}{name}/")
            if folder := entry or (inner and (was or became)):
                entry = folder._replace(digest=write_listing(blobs, inner))
        if entry:
            listing[name] = entry
        else:
            listing.pop(name, None)
    return listing
