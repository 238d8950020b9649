"""Masked copies of stored files. They are held in memory, so that they never outlast their run."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Iterator
from typing import BinaryIO

from milepost.store.base import BlobInfo, Blobs
from milepost.store.content import Area, ContentBlobs


class Overlay(ContentBlobs):
    """Reads what is `under` it too, and never writes there."""

    def __init__(self, under: Blobs) -> None:
        self._under = under
        self._own: dict[str, bytes] = {}

    def put(self, data: bytes) -> str:
        self._own[digest := hashlib.sha256(data).hexdigest()] = data
        return digest

    def open(self, digest: str) -> BinaryIO:
        return io.BytesIO(self._own[digest]) if digest in self._own else self._under.open(digest)

    def has(self, digest: str) -> bool:
        return digest in self._own or self._under.has(digest)

    def _save(self, area: Area, digest: str, data: bytes) -> None:
        raise TypeError("An overlay takes only whole files.")

    def _load(self, area: Area, digest: str) -> BinaryIO | None:
        return None

    def _exists(self, area: Area, digest: str) -> bool:
        return False

    def _remove(self, area: Area, digest: str) -> None:
        self._own.pop(digest, None)

    def _list(self, area: Area) -> Iterator[BlobInfo]:
        return iter(())
