"""What all kinds of Blobs share: naming content by its SHA-256, and storing a large file as chunks.

Chunks end where their content says, so an append or an insertion adds only the chunks that it touches.
"""

from __future__ import annotations

import hashlib
import io
import json
import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Collection, Container, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, BinaryIO, Literal

from milepost.disk import CHUNK, chunks, disk_errors, shown
from milepost.errors import MilepostError
from milepost.messages import coded
from milepost.store.base import BlobInfo, Damaged

DIGEST = re.compile("[0-9a-f]{64}")
VERSION = 1
"""Of a chunk list."""
Area = Literal["", "lists/", "chunks/"]
"""Whole blobs; the chunk list of each large one, under the digest of its content; and the chunks."""
_USUAL_CHUNK = 256 << 10
_AT_ONCE = 8


class ContentBlobs(ABC):
    """A subclass says where the bytes are kept."""

    @abstractmethod
    def _save(self, area: Area, digest: str, data: bytes) -> None:
        """Whole or not at all. If it is there already, it must count as recently stored."""

    @abstractmethod
    def _load(self, area: Area, digest: str) -> BinaryIO | None: ...

    @abstractmethod
    def _exists(self, area: Area, digest: str) -> bool: ...

    @abstractmethod
    def _remove(self, area: Area, digest: str) -> None: ...

    @abstractmethod
    def _list(self, area: Area) -> Iterator[BlobInfo]: ...

    def put(self, data: bytes) -> str:
        return self._put("", data) if len(data) <= CHUNK else self.put_file(io.BytesIO(data))

    def put_file(self, source: BinaryIO, limit: int | None = None) -> str:
        with disk_errors("read a file in order to store it"):
            pieces = chunks(source, limit)
            first, second = next(pieces, b""), next(pieces, b"")
            return self._put_chunks(chain((first, second), pieces)) if second else self._put("", first)

    def get(self, digest: str) -> bytes:
        with self.open(digest) as file:
            return _verified(digest, file)

    def open(self, digest: str) -> BinaryIO:
        return self._load("", _checked(digest)) or io.BufferedReader(
            _Joined(self._chunk_list(digest), lambda chunk: self._threads.submit(self._chunk, chunk))
        )

    def has(self, digest: str) -> bool:
        if not DIGEST.fullmatch(digest):
            return False
        with suppress(Damaged):
            return self._exists("", digest) or all(
                self._threads.map(lambda part: self._exists("chunks/", part[0]), self._chunk_list(digest))
            )
        return False

    def has_room(self, size: int) -> bool:
        return True

    def delete(self, digest: str) -> None:
        self._remove("", _checked(digest))
        self._remove("lists/", digest)

    def listing(self) -> Iterator[BlobInfo]:
        yield from self._list("")
        for info in self._list("lists/"):
            with suppress(Damaged):
                yield BlobInfo(
                    info.digest, sum(size for _, size in self._chunk_list(info.digest)), info.stored
                )

    def erase(self, digests: Collection[str], before: float) -> None:
        loose: set[str] = set()
        kept: set[str] = set()
        for info in self._list("lists/"):
            goes = info.digest in digests and info.stored < before
            with suppress(Damaged):
                (loose if goes else kept).update(chunk for chunk, _ in self._chunk_list(info.digest))
        doomed: dict[Area, Collection[str]] = {"": digests, "lists/": digests, "chunks/": loose - kept}
        for area, names in doomed.items():
            for info in self._list(area) if names else ():
                if info.digest in names and info.stored < before:
                    self._remove(area, info.digest)

    def prune(self, needed: Container[str], before: float) -> tuple[int, int]:
        sizes: list[int] = []

        def clear(area: Area, kept: Container[str]) -> None:
            for info in self._list(area):
                if info.digest not in kept and info.stored < before:
                    self._remove(area, info.digest)
                    sizes.append(info.size)

        clear("", needed)
        clear("lists/", needed)
        listed: set[str] = set()
        for info in self._list("lists/"):
            with suppress(Damaged):
                listed.update(chunk for chunk, _ in self._chunk_list(info.digest))
        clear("chunks/", listed)
        return len(sizes), sum(sizes)

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        """Hashing and waiting for a bucket both release the interpreter, so chunks go side by side."""
        return ThreadPoolExecutor(_AT_ONCE)

    def _put(self, area: Area, data: bytes) -> str:
        self._save(area, digest := hashlib.sha256(data).hexdigest(), data)
        return digest

    def _put_chunks(self, pieces: Iterator[bytes]) -> str:
        from pyfastcdc import FastCDC

        sha, sizes, saved = hashlib.sha256(), [], []
        for chunk in FastCDC(_USUAL_CHUNK).cut_stream(_Stream(pieces)):
            sha.update(data := bytes(chunk.data))
            sizes.append(len(data))
            saved.append(self._threads.submit(self._put, "chunks/", data))
            if len(saved) > _AT_ONCE:
                saved[-_AT_ONCE].result()  # Or a slow store would have the whole file waiting in memory.
        parts = [(future.result(), size) for future, size in zip(saved, sizes, strict=True)]
        listed = json.dumps({"v": VERSION, "chunks": parts}, separators=(",", ":"))
        self._save("lists/", sha.hexdigest(), listed.encode())
        return sha.hexdigest()

    def _chunk(self, digest: str) -> bytes:
        with self._load("chunks/", digest) or io.BytesIO() as file:
            return _verified(digest, file)

    def _chunk_list(self, digest: str) -> list[tuple[str, int]]:
        """Checked, because it may come from someone else's bundle."""
        with self._load("lists/", digest) or io.BytesIO() as file, disk_errors("read a stored file"):
            text = file.read()
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            node = json.loads(text)
            if node["v"] > VERSION:
                raise MilepostError(coded("store.newer_file"))
            parts = [(chunk, size) for chunk, size in node["chunks"]]
            if all(DIGEST.fullmatch(chunk) and type(size) is int and size > 0 for chunk, size in parts):
                return parts
        raise Damaged(digest[:12])


class _Stream:
    """Pieces as a stream to read from."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = pieces, b""

    def read(self, n: int) -> bytes:
        piece = self._rest or next(self._pieces, b"")
        self._rest = piece[n:]
        return piece[:n]


class _Joined(io.RawIOBase):
    """Chunks as one file. The further it is read in order, the more chunks are fetched ahead."""

    def __init__(self, parts: list[tuple[str, int]], fetch: Callable[[str], Future[bytes]]) -> None:
        self._parts, self._fetch = parts, fetch
        self._starts = [0, *accumulate(size for _, size in parts)]
        self._position = 0
        self._fetched: dict[int, Future[bytes]] = {}

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(0, offset + (0, self._position, self._starts[-1])[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._starts, self._position) - 1
        if index == len(self._parts):
            return 0
        ahead = min(len(self._fetched) + (index - 1 in self._fetched), _AT_ONCE) or 1
        self._fetched = {
            number: self._fetched.get(number) or self._fetch(chunk)
            for number, (chunk, _) in enumerate(self._parts[index : index + ahead], index)
        }
        chunk, size = self._parts[index]
        if len(data := self._fetched[index].result()) != size:
            raise Damaged(chunk[:12])
        piece = memoryview(data)[self._position - self._starts[index] :][: len(buffer)]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(CHUNK), b""))


def _verified(digest: str, file: BinaryIO) -> bytes:
    with disk_errors("read a stored file"):
        data = file.read()
    if hashlib.sha256(data).hexdigest() != digest:
        raise Damaged(digest[:12])
    return data


def _checked(digest: str) -> str:
    if not DIGEST.fullmatch(digest):
        raise MilepostError(coded("store.bad_digest", digest=shown(digest[:80])))
    return digest
