"""What a file holds, told by its bytes. Archives are opened, and so are the archives in them."""

from __future__ import annotations

import base64
import bz2
import gzip
import hashlib
import html
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Protocol

from milepost.guest.documents import inventory
from milepost.guest.text.encoding import decode, detect

Kind = Literal["text", "notebook", "document", "picture", "binary", "archive", "sealed", "fixture"]
"""`sealed` is an archive that cannot be opened, and a `fixture` is a document's own markup."""
Members = Iterator[tuple[str, bytes]]

_DEEPEST, _MOST_UNPACKED, _MOST_MEMBERS = 6, 512 << 20, 100_000
_MOST_MARKUP = 64 << 20
_STREAMS: dict[bytes, Callable[[io.BytesIO], _Readable]] = {
    b"\x1f\x8b": lambda source: gzip.GzipFile(fileobj=source),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ\0": lzma.LZMAFile,
}
# 7z, RAR, Zstandard, LZ4, lzip, compress, a cabinet, ar, and git's packs and bundles.
_SEALED = re.compile(
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|LZIP\x01|\x1f\x9d|MSCF\0|!<arch>\n|PACK\0|# v\d git bundle"
)
# PNG, JPEG, GIF, TIFF, PDF, WebP and WAV, MP4, MP3, Ogg, and fonts.
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|%PDF-|RIFF....W|\0...ftyp|ID3[\2-\4]|OggS\0|wOF[F2]", re.S
)
_BASE64 = re.compile(rb"(?:[A-Za-z0-9+/]{60,}+\r?\n)*+[A-Za-z0-9+/]*+={0,2}\s*")
INLINE_PICTURE = re.compile(rb"data:(?P<type>image/[\w+]+);base64,(?P<data>[A-Za-z0-9+/\s]*+)[=\s]*+")
_NOTEBOOK = (re.compile(rb'"nbformat"\s*:\s*\d'), re.compile(rb'"cells"\s*:\s*\['))
_BROKEN = (OSError, lzma.LZMAError, tarfile.TarError, *inventory.UNREADABLE)


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class Part:
    name: str
    kind: Kind
    data: bytes
    text: str = ""
    """A row or a paragraph to a line."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


def parts_of(data: bytes) -> Iterator[Part]:
    """The file itself, and then all that is packed in it."""
    return _Opener().parts("", data, 0)


class _Opener:
    def __init__(self) -> None:
        self._bytes, self._members = _MOST_UNPACKED, _MOST_MEMBERS

    def parts(self, name: str, data: bytes, depth: int) -> Iterator[Part]:
        try:
            whole, members = self._opened(name, data)
            yield whole
            for inner, content in members:
                self._members -= 1
                if depth == _DEEPEST or self._members < 0:
                    raise ValueError("too much is packed in it")
                for part in self.parts(inner, content, depth + 1):
                    is_own = whole.kind == "document" and part.data is content
                    is_own = is_own and (part.kind == "binary" or _is_markup(inner))
                    yield Part(part.name, "fixture", part.data) if is_own else part
        except _BROKEN:
            yield Part(name, "sealed", data)

    def _opened(self, name: str, data: bytes) -> tuple[Part, Members]:
        packed, nothing = Part(name, "archive", data), iter(())
        if data[257:262] == b"ustar":
            return packed, self._in_tar(data)
        if _PICTURE.match(data):
            return Part(name, "picture", data), nothing
        if _SEALED.match(data):
            return Part(name, "sealed", data), nothing
        unpacked = name.rpartition(".")[0]
        for magic, opener in _STREAMS.items():
            if data.startswith(magic):
                return packed, iter([(unpacked, self._read(opener(io.BytesIO(data))))])
        if data.startswith(b"PK\3\4") or (b"\0" in data and zipfile.is_zipfile(io.BytesIO(data))):
            archive = zipfile.ZipFile(io.BytesIO(data))
            text = _document_text(archive, data)
            return (packed if text is None else Part(name, "document", data, text)), self._in_zip(archive)
        with suppress(zlib.error):  # As git keeps an object.
            inflater = zlib.decompressobj()
            content = self._spend(inflater.decompress(data, self._bytes + 1))
            if inflater.eof:
                return packed, iter([(name, content)])
        if not (encoding := detect(data)):
            return Part(name, "binary", data), nothing
        is_notebook = data.lstrip()[:1] == b"{" and all(key.search(data) for key in _NOTEBOOK)
        whole = Part(name, "notebook" if is_notebook else "text", data, encoding.decode(data))
        if len(data) >= 16 and _BASE64.fullmatch(data):
            with suppress(ValueError):
                inner = base64.b64decode(data)
                # Any long word or number passes for Base64.
                if len(data) > 128 or inner.isascii():
                    return whole, iter([(unpacked, inner)])
        return whole, _inline_pictures(data)

    def _in_zip(self, archive: zipfile.ZipFile) -> Members:
        for member in archive.infolist():
            with archive.open(member) as source:
                yield member.filename, self._read(source)

    def _in_tar(self, data: bytes) -> Members:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            for member in archive:
                if member.isfile() and (source := archive.extractfile(member)):
                    yield member.name, self._read(source)

    def _read(self, source: _Readable) -> bytes:
        return b"".join(iter(lambda: self._spend(source.read(1 << 20)), b""))

    def _spend(self, data: bytes) -> bytes:
        self._bytes -= len(data)
        if self._bytes < 0:
            raise ValueError("too much is packed in it")
        return data


def decoded(inline: re.Match[bytes]) -> bytes:
    """The picture that `INLINE_PICTURE` found. Raises ValueError."""
    return base64.b64decode(inline["data"] + b"==")


def _inline_pictures(page: bytes) -> Members:
    """A page can hold an input's picture, as a Word file can."""
    for match in INLINE_PICTURE.finditer(page):
        with suppress(ValueError):
            if _PICTURE.match(picture := decoded(match)):
                yield "", picture


def _is_markup(name: str) -> bool:
    return name.endswith((".xml", ".rels", ".rdf", ".vml", "mimetype")) or "thumbnail" in name.lower()


def _document_text(archive: zipfile.ZipFile, data: bytes) -> str | None:
    """Of an Office or OpenDocument file. None for any other zip."""
    names = set(archive.namelist())
    if "xl/workbook.xml" in names:
        rows: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for address, value in (inventory.cells(data) or {}).items():
            sheet, _, cell = address.rpartition("!")
            rows[sheet, re.sub(r"\D", "", cell)].append(value.rpartition(" → ")[2])
        return "\n".join("\t".join(row) for row in rows.values())
    if names & {"word/document.xml", "ppt/presentation.xml"}:
        return "\n".join(inventory.paragraphs(data))
    if names >= {"mimetype", "content.xml"}:
        with archive.open("content.xml") as source:
            markup = decode(source.read(_MOST_MARKUP), "utf-8")
        markup = re.sub(r"</table:table-row>|</text:[ph]>(?!</table:)", "\n", markup)
        return html.unescape(re.sub(r"<[^<>]*>", " ", markup))
    return None
