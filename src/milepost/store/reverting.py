"""Taking back only what a run changed. Whatever goes is in a snapshot, or is moved aside."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from milepost.disk import disk_errors, numbered, private_folder
from milepost.store.base import Blobs, Damaged
from milepost.store.nofollow import names_in, open_folder
from milepost.store.placing import (
    PARTIAL,
    editing,
    holds,
    is_folder,
    matches,
    place,
    remove_if_empty,
    status_of,
)
from milepost.store.repository import HANDLED, Repository, forget_refresh, is_repository
from milepost.store.snapshots import CACHES
from milepost.store.trees import Entry, Listing, children, differences, read_listing
from milepost.worktrees import worktree_at

REPOSITORIES = (".git", ".hg", ".svn", ".jj")
Merges = dict[str, tuple[Entry, Entry]]
"""What a file is to become and what it must be now, in place of what two snapshots have of it."""


@dataclass
class UndoReport:
    restored: list[str] = field(default_factory=list)
    """Put back as they were."""
    merged: list[str] = field(default_factory=list)
    """Those of the restored that keep someone else's edits."""
    removed: list[str] = field(default_factory=list)
    """Made by the run, and now gone."""
    kept: list[str] = field(default_factory=list)
    """Left alone, because they have changed since the run."""
    unstored: list[str] = field(default_factory=list)
    """Left alone, because a snapshot has no copy of them."""
    lost: list[str] = field(default_factory=list)
    """Left alone, because their stored copy is missing or damaged."""
    last_copies: list[str] = field(default_factory=list)
    """Made by the run and left alone, because something that it removed cannot be put back."""
    built_on: list[str] = field(default_factory=list)
    """Repositories left alone, with what the run committed, because there is later work on its commit."""
    already: list[str] = field(default_factory=list, compare=False)
    """Found as they were before the run."""
    heads: dict[str, str] = field(default_factory=dict)
    """For each repository whose HEAD went back, the branch and commit that it is now at."""
    commits: list[str] = field(default_factory=list, compare=False)
    """Of those, the ones where it had moved to a new commit."""
    aside: dict[str, str] = field(default_factory=dict)
    """Where each file went that was taken away, though no snapshot has a copy of it."""

    def add(self, further: UndoReport) -> None:
        """Take in the undo of an earlier stretch, which has the last word on each path that it settles."""
        restored, gone = set(further.restored), set(map(Path, further.removed))
        settled = gone.union(map(Path, further.already))

        def outside(folders: set[Path], paths: Iterable[str]) -> list[str]:
            return [p for p in paths if not folders or folders.isdisjoint((Path(p), *Path(p).parents))]

        self.kept = [path for path in outside(settled, self.kept) if path not in restored]
        self.removed = [path for path in self.removed if path not in restored]
        self.restored = outside(gone, self.restored)
        self.heads = {git: self.heads[git] for git in outside(gone, self.heads)}
        for name, paths in vars(further).items():
            sofar = getattr(self, name)
            setattr(self, name, sofar | paths if isinstance(paths, dict) else sorted({*sofar, *paths}))


@dataclass
class Caution:
    """What the undo of a later stretch of a run passes on to that of an earlier one."""

    holding: bool = False
    """Something could not be put back, so what the run made may be all that is left of it."""
    frozen: list[str] = field(default_factory=list)
    """Repositories that stay as they are."""
    spared: set[str] = field(default_factory=set)
    """Paths that stay too, such as the files that the run staged in those."""


def undo(
    blobs: Blobs,
    before: str,
    after: str,
    folder: Path,
    *,
    resumed: bool = False,
    force: bool = False,
    aside: Path | None = None,
    earlier: Sequence[str] = (),
    caution: Caution | None = None,
    merges: Merges | None = None,
) -> UndoReport:
    """Take back the changes from `before` to `after`, except where the folder has changed again since.

    `resumed` says that the same undo was cut short, so what lies between two of its steps is its own work.
    `force` is less careful with what a snapshot holds. `earlier` are the trees still to go back to.
    """
    work = _Reverting(blobs, folder, resumed, force, aside, earlier, caution or Caution(), merges or {})
    with disk_errors(f"undo the changes in {folder}"), open_folder(folder) as top:
        try:
            if before != after:
                work.all(top, read_listing(blobs, before), read_listing(blobs, after))
        except Damaged:
            work.report.lost.append(".")
            work.caution.holding = True
    work.report.merged = sorted(work.merges.keys() & work.report.restored)
    work.report.removed.sort()
    work.report.kept.sort()
    return work.report


@dataclass
class _Reverting:
    blobs: Blobs
    folder: Path
    resumed: bool
    force: bool
    aside: Path | None
    earlier: Sequence[str]
    caution: Caution
    merges: Merges = field(default_factory=dict)
    report: UndoReport = field(default_factory=UndoReport)
    _displaced: bool = False
    """Something that the run removed is stored, but its name has been taken since."""
    _made: list[tuple[str, Entry]] = field(default_factory=list)
    _uncopied: list[tuple[str, Entry | None, Entry]] = field(default_factory=list)

    def all(self, top: int, old: Listing, new: Listing) -> None:
        """Nothing that the run made goes until all that it removed is back."""
        self._walk(top, old, new, "", patient=True)
        for path, was, became in [*self._uncopied, *((path, None, entry) for path, entry in self._made)]:
            *folders, name = path.split("/")
            if self.caution.holding or (self._displaced and not self.force and not self._was_there(path)):
                if os.path.lexists(self.folder / path):
                    (self.report.last_copies if became.stored else self.report.unstored).append(path)
                continue
            with ExitStack() as opened:
                fd = top
                for folder in folders:
                    fd = opened.enter_context(editing(folder, fd))
                self._guarded(fd, name, was, became, path, patient=False)

    def _walk(self, fd: int, old: Listing, new: Listing, prefix: str, *, patient: bool) -> None:
        """While `patient`, removals are only noted."""
        for name in filter(PARTIAL.fullmatch, names_in(fd)) if self.resumed else ():
            if name not in old and name not in new:
                os.unlink(name, dir_fd=fd)
        changed = {name: (was, became) for name, was, became in differences(old, new)}
        git = f"{prefix}.git"
        if ".git" in changed:
            try:
                if self._as_git(fd, git, *changed[".git"]):
                    del changed[".git"]
            except Damaged:
                self.report.lost.append(git)
                self.caution.frozen.append(git)
                return
        for name, entries in changed.items():
            if (path := prefix + name) not in self.caution.spared:
                was, became = self.merges.get(path, entries)
                self._guarded(fd, name, was, became, path, patient=patient)

    def _guarded(
        self, fd: int, name: str, was: Entry | None, became: Entry | None, path: str, *, patient: bool
    ) -> None:
        try:
            self._one(fd, name, was, became, path, patient)
        except Damaged:
            self.report.lost.append(path)
            self.caution.holding = True

    def _one(
        self, fd: int, name: str, was: Entry | None, became: Entry | None, path: str, patient: bool
    ) -> None:
        if was and not was.stored:
            self.report.unstored.append(path)
            self.caution.holding = True
        elif not is_folder(was) and matches(name, fd, was):
            self.report.already.append(path)
        elif became and not became.stored:
            if patient:
                self._uncopied.append((path, was, became))
            else:
                self._move_aside(fd, name, was, became, path)
        elif patient and became and not was:
            self._made.append((path, became))
        elif name in REPOSITORIES and is_folder(became):
            self._whole(fd, name, was, became, path)
        elif is_folder(was) or is_folder(became):
            self._folder(fd, name, was, became, path, patient and is_folder(was))
        else:
            self._replace(fd, name, was, became, path)

    def _replace(self, fd: int, name: str, was: Entry | None, expected: Entry | None, path: str) -> None:
        if not matches(name, fd, expected):
            self.report.kept.append(path)
            self._displaced |= expected is None
        elif was:
            place(self.blobs, name, fd, was)
            self.report.restored.append(path)
        else:
            os.unlink(name, dir_fd=fd)
            self.report.removed.append(path)

    def _move_aside(self, fd: int, name: str, was: Entry | None, became: Entry, path: str) -> None:
        status = status_of(name, fd)
        if not self.aside or is_folder(became):
            self.report.unstored.append(path)
            return
        if status and (status.st_size, status.st_mtime_ns) == (became.size, became.modified):
            _require(self.blobs, was, None)
            private_folder(self.aside)
            target = next(self.aside / each for each in numbered(name) if not (self.aside / each).exists())
            try:
                os.rename(name, target, src_dir_fd=fd)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                self.report.unstored.append(path)
                self.caution.holding |= was is not None
                return
            self.report.aside[path] = str(target)
        elif status or not self.resumed:
            self.report.kept.append(path)
            return
        if was:
            self._one(fd, name, was, None, path, False)

    def _folder(
        self, fd: int, name: str, was: Entry | None, became: Entry | None, path: str, patient: bool
    ) -> None:
        report, resumed = self.report, self.resumed
        old, new, status = children(self.blobs, was), children(self.blobs, became), status_of(name, fd)
        # A file and a folder change places in two steps.
        halfway = resumed and not status and is_folder(was) != is_folder(became)
        mode = None
        if status and stat.S_ISDIR(status.st_mode):
            left = became.mode if became and is_folder(became) else None
            if was and is_folder(was):
                ours = (left, (left or 0) | 0o700, was.mode | 0o700) if resumed else (left,)
                mode = was.mode if status.st_mode & 0o777 in ours else None
        elif was and is_folder(was) and not is_folder(became) and (halfway or matches(name, fd, became)):
            if status:
                os.unlink(name, dir_fd=fd)
            mode = was.mode
            report.restored.append(path)
        elif halfway:
            self._replace(fd, name, was, None, path)
            return
        else:
            report.kept.append(path)
            self._displaced |= became is None
            return
        with editing(name, fd, mode) as inner:
            self._walk(inner, old, new, path + "/", patient=patient)
            if not is_folder(was) and (caches := set(names_in(inner))) <= CACHES:
                for cache in caches:
                    shutil.rmtree(cache, dir_fd=inner, ignore_errors=True)
        if is_folder(was):
            return
        if not remove_if_empty(name, fd):
            if not any(each.startswith(f"{path}/") for each in self.caution.spared):
                report.kept.append(path)
            self._displaced |= was is not None
        elif was:
            self._replace(fd, name, was, None, path)
        else:
            report.removed.append(path)

    def _whole(self, fd: int, name: str, was: Entry | None, became: Entry | None, path: str) -> None:
        """Later commits rest on the run's objects, so undoing a part would corrupt the history."""
        if holds(self.blobs, name, fd, [was, became] if self.resumed else [became]):
            _require(self.blobs, was, became)
            self._folder(fd, name, was, became, path, False)
        else:
            (self.report.already if holds(self.blobs, name, fd, [was]) else self.report.kept).append(path)

    def _as_git(self, fd: int, path: str, was: Entry | None, became: Entry | None) -> bool:
        """False if it is to be undone like any other entry, as when the run made or removed the repository."""
        old, new, status = children(self.blobs, was), children(self.blobs, became), status_of(".git", fd)
        with ExitStack() as opened:
            if status and stat.S_ISDIR(status.st_mode):
                own = common = opened.enter_context(open_folder(".git", fd))
            elif path == ".git" and (worktree := worktree_at(self.folder)):
                own, common = (opened.enter_context(open_folder(p)) for p in (worktree.own, worktree.common))
            else:
                return False
            if not is_repository(old):
                forget_refresh(self.blobs, own, new)
                return own != common
            _require(self.blobs, was, became)
            repository = Repository(self.blobs, own, common, old, new)
            if path not in self.caution.frozen and repository.has_moved_on:
                if repository.is_at(list(self._earlier(path))):
                    return True
                self.report.built_on.append(path)
                self.caution.frozen.append(path)
            if path in self.caution.frozen:
                staged = () if self.force else repository.staged()
                self.caution.spared.update(path.removesuffix(".git") + each for each in staged)
                return True
            restored, kept = repository.revert()
            self.report.restored += [f"{path}/{name}" for name in restored]
            self.report.kept += [f"{path}/{name}" for name in kept]
            if repository.head_moves:
                self.report.heads[path] = str(repository.head)
                if repository.has_new_commit:
                    self.report.commits.append(path)
            self._beside_refs(repository, old, new, path)
        return True

    def _beside_refs(self, repository: Repository, old: Listing, new: Listing, path: str) -> None:
        """Logs, settings, a merge under way. Git rewrites such files freely, so only settings are reported."""
        quiet = _Reverting(self.blobs, self.folder, self.resumed, False, None, (), Caution())
        for name, was, became in differences(old, new):
            work = self if name in ("config", "hooks", "modules") else quiet
            if name in ("modules", "worktrees") and is_folder(became):
                work._whole(repository.folder_of(name), name, was, became, f"{path}/{name}")
            elif name not in HANDLED:
                work._guarded(repository.folder_of(name), name, was, became, f"{path}/{name}", patient=False)

    def _was_there(self, path: str) -> bool:
        """Then the run only wrote it anew, and what it replaced is waiting to come back."""
        folder, _, name = path.rpartition("/")
        return any(name in listing for listing in self._earlier(folder))

    def _earlier(self, path: str) -> Iterator[Listing]:
        for tree in self.earlier:
            listing = read_listing(self.blobs, tree)
            for name in filter(None, path.split("/")):
                listing = children(self.blobs, listing.get(name))
            yield listing


def _require(blobs: Blobs, was: Entry | None, became: Entry | None) -> None:
    """Fail before anything is touched, rather than halfway."""
    if was and was.digest and not blobs.has(was.digest):
        raise Damaged(was.digest[:12])
    for _, old, new in differences(children(blobs, was), children(blobs, became)):
        _require(blobs, old, new)
