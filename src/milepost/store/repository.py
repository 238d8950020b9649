"""Taking back what a run did to a git repository: its refs, HEAD and index, whatever else has happened there.

Git is never run, since it would obey the repository's settings. No object is removed: others may need it.
"""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from milepost.messages import coded
from milepost.store.base import Blobs, Damaged
from milepost.store.git_index import Index, read_index, write_index
from milepost.store.nofollow import names_in, open_file, open_folder
from milepost.store.placing import editing, place, status_of
from milepost.store.trees import Entry, Listing, children, differences
from milepost.worktrees import SHARED

_OF_REFS = ("HEAD", "packed-refs", "refs")
HANDLED = (*_OF_REFS, "index", "objects")
_PACKED = re.compile(rb"^([0-9a-f]+) (refs/\S+)\n(?:\^.*\n)?", re.MULTILINE)
Refs = dict[str, bytes]


def is_repository(listing: Listing) -> bool:
    """One whose refs are files. A reftable is undone whole or not at all, like another system's folder."""
    return "HEAD" in listing and "objects" in listing and "reftable" not in listing


@dataclass(frozen=True)
class Head:
    branch: bytes
    """Empty when detached."""
    commit: bytes

    @classmethod
    def of(cls, refs: Refs) -> Head:
        head = refs.get("HEAD", b"")
        if branch := head.partition(b"ref: ")[2]:
            return cls(branch, refs.get(os.fsdecode(branch), b""))
        return cls(b"", head)

    def __str__(self) -> str:
        name = os.fsdecode(self.branch.removeprefix(b"refs/heads/") or b"HEAD")
        return f"{name} at {os.fsdecode(self.commit[:7]) or 'no commit'}"


class Repository:
    def __init__(self, blobs: Blobs, own: int, common: int, was: Listing, became: Listing) -> None:
        """`own` and `common` differ in a worktree. Raises Damaged, having changed nothing, if a copy is lost."""
        self._blobs, self._own, self._common, self._was, self._became = blobs, own, common, was, became
        self._before, self._after = stored_refs(blobs, was), stored_refs(blobs, became)
        self._now = _refs({p: data for n in _OF_REFS for p, data in _live_files(n, self.folder_of(n))})
        self._indexes = [_stored(blobs, listing.get("index")) for listing in (was, became)]
        self.head, self._left, self._present = map(Head.of, (self._before, self._after, self._now))

    def folder_of(self, name: str) -> int:
        return self._common if name in SHARED else self._own

    @property
    def head_moves(self) -> bool:
        return self.head != self._left and self.head != self._present

    @property
    def has_new_commit(self) -> bool:
        """A switch or a reset moves HEAD too, but makes no object."""
        return self.head.commit != self._left.commit and self._was["objects"] != self._became.get("objects")

    @property
    def has_moved_on(self) -> bool:
        """The run moved HEAD, and someone has committed or switched since."""
        ours, now = (self.head, self._left), self._present
        known = now.branch in [head.branch for head in ours] and now.commit in [head.commit for head in ours]
        return self.head != self._left and not known

    def is_at(self, earlier: Sequence[Listing]) -> bool:
        return any(Head.of(stored_refs(self._blobs, listing)) == self._present for listing in earlier)

    def staged(self) -> set[str]:
        """The files for which the run changed the index."""
        before, after = ((read_index(data) or Index({})).entries for data in self._indexes)
        return {os.fsdecode(path) for (path, _), _ in before.items() ^ after.items()}

    def revert(self) -> tuple[list[str], list[str]]:
        """Returns what was put back, and what was left because someone else has changed it."""
        self._bring_back(self._common, "objects", self._was["objects"], self._became.get("objects"))
        before, after, now = self._before, self._after, self._now
        moved = [n for n in {*before, *after} if before.get(n) not in (after.get(n), now.get(n))]
        restored = [name for name in moved if now.get(name) == after.get(name)]
        kept = [name for name in moved if name not in restored]
        # HEAD must never name a branch that is not there yet, or any more.
        for name in sorted(restored, key=lambda name: (name not in before, name == "HEAD", name)):
            try:
                self._set(name, before.get(name))
            except OSError:  # The run made a/b in place of a, or the other way round.
                for other in restored:
                    if other not in before and (other.startswith(f"{name}/") or name.startswith(f"{other}/")):
                        self._set(other, None)
                self._set(name, before.get(name))
        if (unstaged := self._revert_index()) is not None:
            (restored if unstaged else kept).append("index")
        return restored, kept

    def _revert_index(self) -> bool | None:
        """Entry by entry, so that what the user has staged since stays. None if there is nothing to do."""
        live = dict(_live_files("index", self._own)).get("index")
        if self._indexes[0] in (self._indexes[1], live):
            return None
        before, after, now = map(read_index, (*self._indexes, live))
        if before and before in (after, now):
            return None
        if live == self._indexes[1] or (now and now == after):
            self._write("index", self._indexes[0])
            return True
        if not (before and after and now and before.whole and after.whole and now.whole):
            return False
        merged = Index(dict(now.entries))
        for key in {*before.entries, *after.entries}:
            if now.entries.get(key) == after.entries.get(key):
                merged.entries.pop(key, None)
                merged.entries.update({key: before.entries[key]} if key in before.entries else {})
        if merged == now:
            return None
        self._write("index", write_index(merged.entries))
        return True

    def _bring_back(self, fd: int, name: str, was: Entry, became: Entry | None) -> None:
        """Objects that the run removed, and those that the user's `git gc` did when they were out of use."""
        if was.kind == "folder" and was.digest:
            with editing(name, fd, None if status_of(name, fd) else was.mode) as inner:
                for child, old, new in differences(*(children(self._blobs, e) for e in (was, became))):
                    if old:
                        self._bring_back(inner, child, old, new)
        elif was.stored and not status_of(name, fd):
            place(self._blobs, name, fd, was)

    def _set(self, name: str, value: bytes | None) -> None:
        if value is None:
            packed = dict(_live_files("packed-refs", self._common)).get("packed-refs", b"")
            rest = _PACKED.sub(lambda found: b"" if found[2] == os.fsencode(name) else found[0], packed)
            if rest != packed:
                self._write("packed-refs", rest)
        self._write(name, value and value + b"\n")

    def _write(self, path: str, data: bytes | None) -> None:
        *folders, name = path.split("/")
        with _inside(self.folder_of(path.partition("/")[0]), folders, make=data is not None) as fd:
            status = None if fd is None else status_of(name, fd)
            if fd is not None and data is not None:
                if status and stat.S_ISDIR(status.st_mode):
                    os.rmdir(name, dir_fd=fd)
                mode = os.fstat(fd).st_mode & 0o666
                place(self._blobs, name, fd, Entry("file", self._blobs.put(data), len(data), mode))
            elif status and not stat.S_ISDIR(status.st_mode):
                os.unlink(name, dir_fd=fd)


def forget_refresh(blobs: Blobs, fd: int, became: Listing) -> None:
    """If the index stages just what the run left in it, make it that very file again."""
    live, entry = dict(_live_files("index", fd)).get("index"), became.get("index")
    left = _stored(blobs, entry)
    if (
        entry
        and live
        and left
        and live != left
        and (staged := read_index(live))
        and staged == read_index(left)
    ):
        place(blobs, "index", fd, entry)


def stored_refs(blobs: Blobs, listing: Listing) -> Refs:
    def files(path: str, entry: Entry | None) -> Iterator[tuple[str, bytes]]:
        if (data := _stored(blobs, entry)) is not None:
            yield path, data
        for name, inner in children(blobs, entry).items():
            yield from files(f"{path}/{name}", inner)

    return _refs({path: data for name in _OF_REFS for path, data in files(name, listing.get(name))})


def _stored(blobs: Blobs, entry: Entry | None) -> bytes | None:
    if entry and not entry.stored:
        raise Damaged(coded("store.part_of_git"))
    return blobs.get(entry.digest) if entry and entry.kind == "file" else None


def _refs(files: dict[str, bytes]) -> Refs:
    packed = {os.fsdecode(name): value for value, name in _PACKED.findall(files.pop("packed-refs", b""))}
    loose = {name: data.strip() for name, data in files.items() if not name.endswith(".lock")}
    plain = (name for name in packed if not {"", ".", ".."} & set(name.split("/")) and "\0" not in name)
    return {name: packed[name] for name in plain} | loose


def _live_files(name: str, fd: int) -> Iterator[tuple[str, bytes]]:
    status = status_of(name, fd)
    if status and stat.S_ISREG(status.st_mode):
        with open_file(name, fd) as file:
            yield name, file.read()
    elif status and stat.S_ISDIR(status.st_mode):
        with open_folder(name, fd) as inner:
            for child in names_in(inner):
                yield from ((f"{name}/{path}", data) for path, data in _live_files(child, inner))


@contextmanager
def _inside(top: int, folders: Sequence[str], *, make: bool) -> Iterator[int | None]:
    with ExitStack() as opened:
        fd: int | None = top
        try:
            for folder in folders:
                if make:
                    with suppress(FileExistsError):
                        os.mkdir(folder, dir_fd=fd)
                fd = opened.enter_context(open_folder(folder, fd))
        except (FileNotFoundError, NotADirectoryError):
            if make:
                raise
            fd = None
        yield fd
