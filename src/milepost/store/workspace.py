"""Files going into a workspace from the user, and out of it to the host."""

from __future__ import annotations

import os
import shutil
import stat
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from milepost.config import paths
from milepost.disk import CHUNK, chunks, disk_errors, numbered, shown, with_home
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.store.nofollow import open_file, open_folder


def add_inputs(workspace: Path, files: Sequence[Path]) -> list[str]:
    """Copy files and folders in, all or none, and return their names there.

    A zip gives two names: its own, and that of the folder it was unpacked to.
    """
    sources = [_readable(file) for file in files]
    workspace = workspace.resolve()
    with disk_errors(f"copy the input files into {workspace}"), ExitStack() as rollback:
        for folder in reversed([workspace, *workspace.parents]):
            if not folder.is_dir():
                folder.mkdir(exist_ok=True)
                rollback.callback(_remove_empty, folder)
        if not sources:
            rollback.pop_all()
            return []
        # Staging inside the workspace makes the last step a rename on one file system.
        with tempfile.TemporaryDirectory(prefix=".milepost-", dir=workspace) as staging:
            moves: list[tuple[Path, Path]] = []
            for number, source in enumerate(sources):
                moves += _stage(source, Path(staging, str(number)), workspace)
            placed = [_move_in(staged, wanted, rollback) for staged, wanted in moves]
        rollback.pop_all()
    return list(dict.fromkeys(path.relative_to(workspace).as_posix() for path in placed))


def open_inside(workspace: Path, relative: str | os.PathLike[str]) -> BinaryIO:
    """Open a regular file of the workspace for reading, following no link on the way to it."""
    name = os.fspath(relative)
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if not parts or name.startswith("/") or ".." in parts:
        raise UsageError(coded("file.outside", name=shown(name)))
    try:
        with ExitStack() as folders:
            fd = folders.enter_context(open_folder(workspace))
            for part in parts[:-1]:
                fd = folders.enter_context(open_folder(part, fd))
            return open_file(parts[-1], fd)
    except FileNotFoundError:
        raise UsageError(coded("file.not_in_workspace", name=shown(name))) from None
    except (OSError, ValueError) as error:
        raise UsageError(coded("file.not_regular", name=shown(name))) from error


def _readable(file: Path) -> Path:
    try:
        file = with_home(file)
        mode = file.stat().st_mode
    except (FileNotFoundError, NotADirectoryError, ValueError, RuntimeError):
        raise UsageError(coded("file.no_input", file=shown(file))) from None
    except OSError as error:
        raise _unreadable(file, error) from error
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise UsageError(coded("file.odd_input", file=shown(file)))
    return file.resolve() if file.name in ("", "..") else file


def _unreadable(path: Path, error: OSError) -> UsageError:
    return UsageError(coded("file.unreadable_input", path=shown(path), strerror=error.strerror))


def _stage(source: Path, staging: Path, workspace: Path) -> list[tuple[Path, Path]]:
    """Prepare one input. Returns pairs of where a thing is and where it should go."""
    staging.mkdir()
    real = source.resolve()
    if real.is_relative_to(workspace):
        staged = wanted = real
    else:
        staged, wanted = staging / "copy", workspace / source.name
        _copy(real, staged, skip={workspace, paths.home(), paths.cache()})
    moves = [(staged, wanted)]
    if source.suffix.lower() == ".zip" and staged.is_file():
        from milepost.store.zips import unpack

        unpacked = unpack(staged, staging / "unpacked", str(source))
        name = unpacked.name if unpacked.parent != staging else source.stem
        # A hidden folder such as .git would have tools on the host obey what the zip put there.
        if name.startswith("."):
            unpacked, name = staging / "unpacked", source.stem.lstrip(".") or "unpacked"
        moves.append((unpacked, wanted.with_name(name)))
    return moves


def _copy(source: Path, target: Path, skip: set[Path]) -> None:
    """Links stay links; sockets, FIFOs and devices are passed over."""
    with ExitStack() as opened:
        try:
            mode = source.lstat().st_mode
            inside = list(source.iterdir()) if stat.S_ISDIR(mode) else []
            file = opened.enter_context(source.open("rb")) if stat.S_ISREG(mode) else None
        except OSError as error:
            raise _unreadable(source, error) from error
        if file:
            with target.open("xb") as copy:
                shutil.copyfileobj(file, copy, CHUNK)
            target.chmod(mode & 0o777 | 0o600)
        elif stat.S_ISLNK(mode):
            target.symlink_to(source.readlink())
        elif stat.S_ISDIR(mode):
            target.mkdir(mode & 0o777 | 0o700)
            for child in inside:
                if child not in skip:
                    _copy(child, target / child.name, skip)


def _move_in(staged: Path, wanted: Path, rollback: ExitStack) -> Path:
    if staged == wanted:
        return wanted
    names = numbered(wanted.name)
    while True:
        target = wanted.with_name(next(names))
        try:
            # Reserving the name first means that the rename can replace only our own placeholder.
            if staged.is_dir():
                target.mkdir()
            else:
                target.touch(exist_ok=False)
        except FileExistsError:
            if _same(staged, target):
                return target
            continue
        rollback.callback(shutil.rmtree if staged.is_dir() else os.unlink, target)
        staged.replace(target)
        return target


def _same(ours: Path, theirs: Path) -> bool:
    with suppress(OSError, UsageError):
        mine, other = ours.lstat(), theirs.lstat()
        if stat.S_IFMT(mine.st_mode) != stat.S_IFMT(other.st_mode):
            return False
        if stat.S_ISLNK(mine.st_mode):
            return ours.readlink() == theirs.readlink()
        if stat.S_ISDIR(mine.st_mode):
            names = {path.name for path in ours.iterdir()}
            same_names = names == {path.name for path in theirs.iterdir()}
            return same_names and all(_same(ours / name, theirs / name) for name in names)
        if mine.st_size == other.st_size:
            with ours.open("rb") as one, open_inside(theirs.parent, theirs.name) as two:
                return all(chunk == two.read(len(chunk)) for chunk in chunks(one))
    return False


def _remove_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
