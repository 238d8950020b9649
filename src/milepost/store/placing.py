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

from milepost.disk import chunks, sha256_of
from milepost.store.base import Blobs, Damaged
from milepost.store.nofollow import names_in, open_file, open_folder
from milepost.store.trees import Entry, children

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
