"""Turning bytes into text. The host uses this too, so that tools, previews and diffs agree on every file."""

from __future__ import annotations

import codecs
import io
import re
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

_BLOCK = 2**16
LOOKAHEAD = 2 * _BLOCK + 1
"""With this many bytes after it, a file's start gets the same encoding as the whole file."""
_SCAN_LIMIT = 64 * 2**20
_LONG_ASCII = re.compile(rb"([\0-\x7f]{40})[\0-\x7f]+([\0-\x7f]{40})")
_MARKS = {
    "\ufeff".encode(name): name for name in ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be")
}
# With all of chardet's encodings to choose from, one Western table in six is taken for a neighbour's.
_CANDIDATES = ("utf-8", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp932", "euc_jp", "cp949", "cp1251")
# Browsers read these labels as a larger character set, and servers rely on it.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "euc_kr": "cp949"}


class Encoding(NamedTuple):
    name: str = "utf-8"
    bom: bytes = b""

    def decode(self, data: bytes) -> str:
        return data.removeprefix(self.bom).decode(self.name, "replace")

    def open(self, path: Path) -> TextIO:
        """The file's text after its byte order mark, with every line ending read as a newline."""
        stream = path.open("rb")
        stream.seek(len(self.bom))
        return io.TextIOWrapper(stream, self.name, "replace")

    @property
    def label(self) -> str:
        """What to pass as `encoding=` in Python to read such a file."""
        if not self.bom:
            return self.name
        return "utf-8-sig" if self.name == "utf-8" else self.name[:6]


def detect(data: bytes, western: str = "cp1252") -> Encoding | None:
    """The encoding, or None for bytes that are not text."""
    return _marked(data) or _guess(_sample(io.BytesIO(data), _SCAN_LIMIT), western)


def detect_file(path: Path, scan: int = _SCAN_LIMIT) -> Encoding | None:
    with path.open("rb") as stream:
        return _marked(stream.peek(4)) or _guess(_sample(stream, scan), "cp1252")


def encoding_of(path: Path) -> Encoding:
    """Of a file that is known to be text."""
    return detect_file(path) or Encoding()


def decode(data: bytes, declared: str | None = None) -> str:
    """The text, whatever the bytes. `declared` is a charset that came with them."""
    try:
        name = codecs.lookup(declared or "").name
        return (_marked(data) or Encoding(_SUPERSETS.get(name, name))).decode(data)
    except (LookupError, ValueError):
        return (detect(data) or Encoding()).decode(data)


def close_calls(data: bytes) -> list[str]:
    """The encodings that fit a text with no byte order mark nearly as well as the best one, and that one."""
    found = _readings(_sample(io.BytesIO(data), _SCAN_LIMIT), "cp1252")
    return [name for name, confidence in found.items() if confidence >= 0.6 * max(found.values())]


def _marked(data: bytes) -> Encoding | None:
    return next((Encoding(name, bom) for bom, name in _MARKS.items() if data.startswith(bom)), None)


def _sample(stream: BinaryIO, scan: int) -> bytes:
    """The first lines that go beyond ASCII, with about as much of the rest: more would drown them."""
    block = stream.read(_BLOCK)
    while block.isascii() and b"\0" not in block and stream.tell() < scan and (more := stream.read(_BLOCK)):
        block = more
    block += stream.read(_BLOCK)
    if b"\0" in block:
        return block
    lines = dict.fromkeys(io.BytesIO(block))
    telling = _LONG_ASCII.sub(rb"\1\2", b"".join(line for line in lines if not line.isascii()))
    return b"".join(line for line in lines if line.isascii())[: len(telling) + 16] + b"\n" + telling


def _guess(sample: bytes, western: str) -> Encoding | None:
    # chardet rules UTF-8 out at the first stray byte, and the whole file would be garbled for it.
    sound = sample.decode(errors="ignore")
    stray, beyond_ascii = len(sample) - len(sound.encode()), len(sound) - len(sound.encode("ascii", "ignore"))
    if "\0" not in sound and beyond_ascii >= 2 * stray:
        return Encoding()
    found = _readings(sample, western)
    # Where the text has no words to go by, the readings tie.
    return Encoding(max(found, key=lambda name: (found[name], name == western))) if found else None


def _readings(sample: bytes, western: str) -> dict[str, float]:
    """How likely each encoding is. There is none for bytes that are not text."""
    import chardet

    names = (western, *_CANDIDATES)
    found = chardet.detect_all(
        sample, True, include_encodings=names, no_match_encoding=western, compat_names=False
    )
    return {each["encoding"]: each["confidence"] for each in found if each["encoding"]}
