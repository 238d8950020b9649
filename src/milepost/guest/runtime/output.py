"""A command's output: head and tail in memory, the whole on disk, both bounded."""

# Importing pathlib would slow the helper's start.
# ruff: noqa: PTH103, PTH108

from __future__ import annotations

import os

MAX_FILE = 64 * 2**20
MAX_FOLDER = 256 * 2**20


def decode(data: bytes, cut: bool = False) -> str:
    """`cut` says that the bytes may begin or end inside a character."""
    if data.isascii():
        return data.decode()
    from ..text.encoding import Encoding, detect  # Its imports would slow the helper's start.

    # A NUL in a command's output parts names; it is no sign of UTF-16.
    sample = data.replace(b"\0", b" ")
    if cut:
        sample = sample.partition(b"\n")[2]
    return (detect(sample) or Encoding()).decode(data)


class Output:
    def __init__(self, folder: str, max_characters: int) -> None:
        self.path: str | None = None
        self._folder = folder
        self._max_characters = max_characters
        self._keep = max_characters * 4 + 4  # A character takes up to four bytes.
        self._head = self._tail = b""
        self._size = 0
        self._file: int | None = None

    def add(self, data: bytes) -> None:
        if self._size + len(data) > self._keep:
            self.spool()
        self._store(data)
        self._size += len(data)
        self._head += data[: self._keep - len(self._head)]
        self._tail = (self._tail + data)[-self._keep :]

    def spool(self) -> None:
        """From now on keep everything in a file too."""
        if self.path or self._size > self._keep:
            return
        path = f"{self._folder}/{os.urandom(4).hex()}.log"
        try:
            os.makedirs(self._folder, exist_ok=True)
            self._prune()
            self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
        except OSError:
            return  # On a full disk the head and tail still get through.
        self.path = path
        self._store(self._head)

    def text(self) -> str:
        head = decode(self._head, cut=self._size > self._keep)
        if self._size <= self._keep and len(head) <= self._max_characters:
            return head
        self.spool()
        gap = f"\n[... cut: {self._size:,} bytes in all ...]\n"
        room = max(self._max_characters - len(gap), 2)
        return head[: room // 2] + gap + decode(self._tail, cut=True)[-(room // 2) :]

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _store(self, data: bytes) -> None:
        if self._file is None:
            return
        try:
            if os.fstat(self._file).st_size + len(data) > MAX_FILE:
                os.ftruncate(self._file, MAX_FILE // 2)
                os.write(self._file, b"\n[... too long to keep: output dropped here ...]\n" + self._tail)
            os.write(self._file, data)
        except OSError:
            self.close()

    def _prune(self) -> None:
        files = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
        total = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
            total += status.st_size
            if total > MAX_FOLDER - MAX_FILE:
                os.unlink(path)
