"""Small helpers for files and folders on the host."""

import errno
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from milepost.errors import MilepostError
from milepost.messages import coded

CHUNK = 1 << 20


def chunks(source: IO[bytes], limit: int | None = None) -> Iterator[bytes]:
    """The stream in pieces. A limit keeps a file that is still growing from being read for ever."""
    while chunk := source.read(CHUNK if limit is None else min(CHUNK, limit)):
        yield chunk
        if limit is not None:
            limit -= len(chunk)


def sha256_of(source: IO[bytes], limit: int | None = None) -> str:
    sha = hashlib.sha256()
    for chunk in chunks(source, limit):
        sha.update(chunk)
    return sha.hexdigest()


def private_folder(path: Path) -> None:
    """Make a folder, and any missing parent, for this user alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def write_whole(path: Path, data: bytes, *, mode: int = 0o666) -> None:
    """A reader sees the old file or the new one, never a part."""
    private_folder(path.parent)
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        draft.touch(mode)
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_tree(folder: Path, *, ignore_errors: bool = False) -> None:
    """Remove a folder if it is there, even where a sandbox has locked parts of it. Links are not followed."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    if not folder.is_symlink():
        _unlock(folder)
        for parent, names, _ in os.walk(folder):
            for name in names:
                _unlock(Path(parent, name))
    shutil.rmtree(folder, ignore_errors=ignore_errors)


def _unlock(folder: Path) -> None:
    with suppress(OSError):
        if not folder.is_symlink():
            folder.chmod(0o700)


def shown(name: str | os.PathLike[str]) -> str:
    """A name fit for a one-line message, whatever characters it holds."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in os.fspath(name))


@contextmanager
def disk_errors(action: str) -> Iterator[None]:
    """Turn an OSError into one line: "Cannot <action>", the cause and the fix."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise MilepostError(coded("disk.full", action=shown(action))) from error
        raise MilepostError(
            coded("disk.failed", action=shown(action), cause=error.strerror or error)
        ) from error


def numbered(name: str) -> Iterator[str]:
    """The name, then others to use if it is taken: `a.csv`, `a-2.csv`, `a-3.csv`..."""
    yield name
    stem, suffix = Path(name).stem, Path(name).suffix
    if stem.endswith(".tar"):
        stem, suffix = stem.removesuffix(".tar"), ".tar" + suffix
    for number in itertools.count(2):
        yield f"{stem}-{number}{suffix}"


def with_home(path: str | Path) -> Path:
    """As a shell reads it: `~name` stays as it is if the machine has no such user, where pathlib would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
