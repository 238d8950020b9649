"""Putting all of a snapshot's files back."""

from __future__ import annotations

import os
import stat
from pathlib import Path

from milepost.disk import disk_errors, remove_tree, shown
from milepost.store.base import Blobs, Damaged
from milepost.store.nofollow import names_in, open_folder
from milepost.store.placing import editing, matches, place, remove_if_empty, status_of
from milepost.store.scan import LeftOut
from milepost.store.trees import Listing, children, list_tree, read_listing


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
