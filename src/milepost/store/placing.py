"""Comparing a snapshot's entries with a folder, and writing them into it. No link is ever followed."""

from __future__ import annotations

import errno
import hashlib
import os
import re
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from milepost.disk import chunks, disk_errors, remove_tree, sha256_of, shown
from milepost.store.base import Blobs, Damaged
from milepost.store.nofollow import names_in, open_file, open_folder
from milepost.store.snapshots import LeftOut
from milepost.store.trees import Entry, Listing, children, list_tree, read_listing

PARTIAL = re.compile(r"\.milepost-[0-9a-f]{32}")


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == "folder"


def status_of(name: str, fd: int) -> os.stat_result | None:
    try:
        return os.stat(name, dir_fd=fd, follow_symlinks=False)
    except FileNotFoundError:
        return None


def matches(name: str, fd: int, entry: Entry | None) -> bool:
    """Whether the name now holds exactly this file or link or, for None, nothing."""
    status = status_of(name, fd)
    if status is None or entry is None:
        return status is None and entry is None
    if entry.kind == "link":
        return stat.S_ISLNK(status.st_mode) and os.readlink(name, dir_fd=fd) == entry.target
    if not stat.S_ISREG(status.st_mode) or (status.st_size, status.st_mode & 0o777) != (
        entry.size,
        entry.mode,
    ):
        return False
    with suppress(PermissionError), open_file(name, fd) as file:
        return sha256_of(file, entry.size) == entry.digest
    return False


def holds(blobs: Blobs, name: str, fd: int, choices: list[Entry | None]) -> bool:
    """Like `_matches`, but for whole folders too. Each path may be as in any of the choices."""
    status = status_of(name, fd)
    if status is None or not stat.S_ISDIR(status.st_mode):
        return any(matches(name, fd, entry) for entry in choices if not is_folder(entry))
    listings = [children(blobs, entry) for entry in choices]
    with open_folder(name, fd) as inner:
        names = {child for child in names_in(inner) if not PARTIAL.fullmatch(child)}.union(*listings)
        return any(map(is_folder, choices)) and all(
            holds(blobs, child, inner, [listing.get(child) for listing in listings]) for child in names
        )


@contextmanager
def editing(name: str, parent: int, mode: int | None = None) -> Iterator[int]:
    """Open a folder, made if need be and writable for the while. It ends with `mode`, or as it was."""
    with suppress(FileExistsError):
        os.mkdir(name, 0o700, dir_fd=parent)
    with open_folder(name, parent) as fd:
        original = stat.S_IMODE(os.fstat(fd).st_mode)
        working = original | 0o700
        final = original if mode is None else original & ~0o777 | mode
        if working != original:
            os.fchmod(fd, working)
        try:
            yield fd
        finally:
            if final != working:
                os.fchmod(fd, final)


def remove_if_empty(name: str, fd: int) -> bool:
    try:
        os.rmdir(name, dir_fd=fd)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
        return False
    return True


def place(blobs: Blobs, name: str, fd: int, entry: Entry) -> None:
    """Write beside the name, then rename: nothing goes through a link, and no file is left half-written."""
    partial = f".milepost-{uuid.uuid4().hex}"
    try:
        if entry.kind == "link":
            os.symlink(entry.target, partial, dir_fd=fd)
        else:
            sha = hashlib.sha256()
            created = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=fd)
            with os.fdopen(created, "wb") as file, blobs.open(entry.digest) as source:
                for chunk in chunks(source):
                    sha.update(chunk)
                    file.write(chunk)
                os.fchmod(created, entry.mode)
            if sha.hexdigest() != entry.digest:
                raise Damaged(entry.digest[:12])
        os.replace(partial, name, src_dir_fd=fd, dst_dir_fd=fd)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial, dir_fd=fd)
        raise


def restore(blobs: Blobs, tree: str, folder: Path) -> list[str]:
    """Make the folder equal to the tree, and return the paths that the tree has no copy of.

    Those paths, and the folders that snapshots leave out, stay as they are. A new folder appears whole.
    """
    entries = list_tree(blobs, tree)
    for path, entry in entries.items():
        if entry.kind == "file" and entry.digest and not blobs.has(entry.digest):
            raise Damaged(shown(path))
    left_out = LeftOut()

    def fill(fd: int, listing: Listing) -> None:
        for name in sorted(listing.keys() | set(names_in(fd))):
            wanted, status = listing.get(name), status_of(name, fd)
            if wanted is None:
                if status and not left_out.covers(name, fd, status):
                    clear(name, fd, status)
            elif wanted.kind == "folder" and wanted.stored:
                if status and not stat.S_ISDIR(status.st_mode):
                    os.unlink(name, dir_fd=fd)
                with editing(name, fd, wanted.mode) as inner:
                    fill(inner, children(blobs, wanted))
            elif wanted.stored and not matches(name, fd, wanted):
                if status and stat.S_ISDIR(status.st_mode):
                    clear(name, fd, status)
                place(blobs, name, fd, wanted)

    def clear(name: str, fd: int, status: os.stat_result) -> None:
        if not stat.S_ISDIR(status.st_mode):
            os.unlink(name, dir_fd=fd)
        elif not left_out.is_own(status):
            with editing(name, fd) as inner:
                for child in names_in(inner):
                    clear(child, inner, os.stat(child, dir_fd=inner, follow_symlinks=False))
            remove_if_empty(name, fd)

    with disk_errors(f"restore the files in {folder}"):
        draft = folder if folder.exists() else folder.with_name(f".{folder.name}.partial")
        if draft != folder:
            remove_tree(draft)
            draft.mkdir(parents=True)
        with open_folder(draft) as top:
            fill(top, read_listing(blobs, tree))
        if draft != folder:
            draft.rename(folder)
    return [path for path, entry in entries.items() if not entry.stored]
