"""What a git index has staged, without the file times that `git status` rewrites. See gitformat-index(5)."""

from __future__ import annotations

import hashlib
import struct
from dataclasses import dataclass

_EXTENDED, _LONGEST_NAME = 0x4000, 0xFFF
_HASHES = {20: "sha1", 32: "sha256"}
Key = tuple[bytes, int]
"""A path, and its stage in a merge."""
Staged = tuple[int, bytes, int, int]
"""The mode, the object, and the two words of flags."""


@dataclass(frozen=True)
class Index:
    entries: dict[Key, Staged]
    whole: bool = True
    """False for a split or sparse one, whose entries do not say all."""


def read_index(data: bytes | None) -> Index | None:
    """None if it cannot be read. With no file, nothing is staged."""
    if data is None:
        return Index({})
    for size in _HASHES:  # The file does not say which hash its repository uses.
        try:
            return _parse(data, size)
        except (ValueError, IndexError, struct.error):
            continue
    return None


def write_index(entries: dict[Key, Staged]) -> bytes | None:
    """With no times, so git compares each file's content once. None for no entries, which need no file."""
    if not entries:
        return None
    parts = [struct.pack(">4sII", b"DIRC", 3, len(entries))]
    for (path, stage), (mode, name, flags, more) in sorted(entries.items()):
        flags |= stage << 12 | min(len(path), _LONGEST_NAME) | (_EXTENDED if more else 0)
        entry = struct.pack(">24xI12x", mode) + name + struct.pack(">H", flags)
        entry += (struct.pack(">H", more) if more else b"") + path
        parts.append(entry + bytes(8 - len(entry) % 8))
    data = b"".join(parts)
    return data + hashlib.new(_HASHES[len(name)], data).digest()


def _parse(data: bytes, size: int) -> Index:
    signature, version, count = struct.unpack_from(">4sII", data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("not an index")
    entries, at, path, whole = {}, 12, b"", True
    for _ in range(count):
        start = at
        mode, name, flags = struct.unpack_from(f">24xI12x{size}sH", data, at)
        at, more = at + 42 + size, 0
        if flags & _EXTENDED:
            (more,), at = struct.unpack_from(">H", data, at), at + 2
        dropped, at = _varint(data, at) if version == 4 else (len(path), at)
        end = data.index(b"\0", at)
        path = path[: len(path) - dropped] + data[at:end]
        if min(len(path), _LONGEST_NAME) != flags & _LONGEST_NAME:
            raise ValueError("not the name's length")
        at = end + 1 if version == 4 else end + 8 - (end - start) % 8
        entries[path, flags >> 12 & 3] = mode, name, flags & 0x8000, more
    while at < len(data) - size:
        extension, length = struct.unpack_from(">4sI", data, at)
        whole, at = whole and extension[:1].isupper(), at + 8 + length
    if at != len(data) - size:
        raise ValueError("no room for the checksum")
    return Index(entries, whole)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for end in range(at, at + 5):
        value |= data[end] & 127
        if data[end] < 128:
            return value, end + 1
        value = (value + 1) << 7
    raise ValueError("too long a number")
