"""A docx, pptx or xlsx as the zip of XML parts that it is. Parts that are not replaced keep their bytes."""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from .answers import Refusal

MOST_UNPACKED = 400 * 2**20
DAMAGED = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError)
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_USUAL_MAINS = ("xl/workbook.xml", "word/document.xml", "ppt/presentation.xml")
_TYPES = "[Content_Types].xml"
ANY_FORMULA = re.compile(rb"f(?<=[<:]f)[\s>/]")
"""It begins with the letter, which is rare and so is quickly searched for."""


def contents_of(path: Path) -> bytes:
    if not path.is_file():
        raise Refusal("it is not a file")
    if (size := path.stat().st_size) > MOST_UNPACKED:
        raise Refusal(f"it has {size // 2**20:,} MB, and the limit is {MOST_UNPACKED // 2**20} MB")
    return path.read_bytes()


class Package:
    """The one reader of these files. A part is unpacked when it is asked for. Only `xml` needs lxml."""

    def __init__(self, data: bytes, most: float = MOST_UNPACKED) -> None:
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            locked = "EncryptedPackage".encode("utf-16-le") in data
            raise Refusal("it has a password" if locked else "it is in the old Office format")
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise Refusal("it is damaged, or is no Office document") from None
        entries = self._archive.infolist()
        if (size := sum(entry.file_size for entry in entries)) > most:
            raise Refusal(f"it unpacks to {size // 2**20:,} MB, and the limit is {most // 2**20} MB")
        self.parts: dict[str, zipfile.ZipInfo | bytes] = {e.filename.replace("\\", "/"): e for e in entries}
        """By name. Bytes that are put here replace the part."""
        self._trees: dict[str, tuple[Any, bytes]] = {}

    def read(self, name: str) -> bytes:
        with self._open(name) as stream:
            return stream.read()

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        part = self.parts[name]
        try:
            with io.BytesIO(part) if isinstance(part, bytes) else self._archive.open(part) as stream:
                yield stream
        except DAMAGED:
            raise Refusal("it is damaged") from None

    def each(self, name: str, tag: str) -> Iterator[Any]:
        """A part's elements of one kind, without holding its whole tree."""
        from xml.etree.ElementTree import ParseError, iterparse

        if name in self._trees:
            yield from self._trees[name][0].iter(f"{{*}}{tag}")
            return
        try:
            with self._open(name) as stream:
                for _, element in iterparse(stream):
                    if element.tag.endswith(f"}}{tag}"):
                        yield element
                        element.clear()
        except (KeyError, ParseError):
            raise Refusal(f"its part {name} is missing or damaged") from None

    def xml(self, name: str) -> Any:
        """A part's tree. What is changed in it is saved."""
        from lxml import etree

        if name not in self._trees:
            parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
            try:
                root = etree.fromstring(self.read(name), parser)
            except (KeyError, etree.XMLSyntaxError):
                raise Refusal(f"its part {name} is missing or damaged") from None
            self._trees[name] = root, _written(root)
        return self._trees[name][0]

    def links(self, name: str) -> Iterator[Any]:
        """All that a part points to, also outside the package."""
        return (
            self.each(_relations_of(name), "Relationship") if _relations_of(name) in self.parts else iter(())
        )

    def related(self, name: str, kind: str = "") -> dict[str, str]:
        """By id, the parts that a part points to. The package itself has the name ""."""
        if _relations_of(name) not in self.parts:
            return {}
        spelled = {part.lower(): part for part in self.parts}
        found = {}
        for link in self.each(_relations_of(name), "Relationship"):
            if link.get("TargetMode") != "External" and link.get("Type", "").endswith(
                f"/{kind}" * bool(kind)
            ):
                path = posixpath.join("/", posixpath.dirname(name), unquote(link.get("Target", "")))
                target = posixpath.normpath(path).lstrip("/")
                found[link.get("Id")] = spelled.get(target.lower(), target)
        return found

    @property
    def main(self) -> str:
        usual = (name for name in _USUAL_MAINS if name in self.parts)
        if not (found := [*self.related("", "officeDocument").values(), *usual]):
            raise Refusal("it is no Office document")
        return found[0]

    def sheets(self, kind: str = "") -> dict[str, str]:
        """A workbook's parts by the names of their sheets, in order."""
        parts = self.related(self.main, kind)
        return {e.get("name"): parts[_key(e)] for e in self.each(self.main, "sheet") if _key(e) in parts}

    def slides(self) -> list[str]:
        parts = self.related(self.main)
        return [parts[_key(entry)] for entry in self.each(self.main, "sldId") if _key(entry) in parts]

    @cached_property
    def _strings(self) -> list[str]:
        parts = self.related(self.main, "sharedStrings").values()
        return [_text_in(entry) for part in parts for entry in self.each(part, "si")]

    def value(self, cell: Any) -> str | float | bool | None:
        """What a workbook's cell last showed."""
        kind, saved = cell.get("t", "n"), None
        for child in cell:  # Much quicker than `find`.
            if str(child.tag).endswith("}v"):
                saved = child.text or ""
        if kind == "inlineStr":
            return "".join(map(_text_in, cell.iterfind("{*}is")))
        if not saved:
            return saved if kind == "str" else None
        if kind == "s":
            return self._strings[int(saved)]
        return saved == "1" if kind == "b" else float(saved) if kind == "n" else str(saved)

    def add(self, pattern: str, content_type: str, data: bytes, owner: str, kind: str) -> tuple[str, str]:
        """A new part, numbered at the pattern's {}. Returns its name and the id by which `owner` knows it."""
        taken = {part.lower() for part in self.parts}
        names = (pattern.format(number) for number in range(1, len(taken) + 2))
        name = next(name for name in names if name.lower() not in taken)
        self.parts[name] = data
        append(self.xml(_TYPES), "Override", PartName=f"/{name}", ContentType=content_type)
        empty = f'<Relationships xmlns="{_PACKAGE}/relationships"/>'.encode()
        self.parts.setdefault(_relations_of(owner), empty)
        links = self.xml(_relations_of(owner))
        used = {link.get("Id") for link in links}
        key = next(key for number in range(1, len(used) + 2) if (key := f"rId{number}") not in used)
        target = posixpath.relpath(name, posixpath.dirname(owner))
        append(links, "Relationship", Id=key, Type=f"{RELATIONS}/{kind}", Target=target)
        return name, key

    def remove(self, owner: str, kind: str) -> None:
        for key, name in self.related(owner, kind).items():
            self.parts.pop(name, None)
            for tree, attribute, value in (
                (_relations_of(owner), "Id", key),
                (_TYPES, "PartName", f"/{name}"),
            ):
                for entry in [entry for entry in self.xml(tree) if entry.get(attribute) == value]:
                    self.xml(tree).remove(entry)

    def discard(self, owner: str, part: str) -> None:
        """One part, and all that only it pointed to."""
        for key in [key for key, name in self.related(owner).items() if name == part]:
            links = self.xml(_relations_of(owner))
            links[:] = [link for link in links if link.get("Id") != key]
        kept, waiting = set(), [""]
        while waiting:
            kept.add(name := waiting.pop())
            waiting += set(self.related(name).values()) - kept
        gone, waiting = set(), [part]
        while waiting:
            gone.add(name := waiting.pop())
            waiting += set(self.related(name).values()) - kept - gone
        for name in gone:
            self.parts.pop(name, None)
            self.parts.pop(_relations_of(name), None)
        types = self.xml(_TYPES)
        types[:] = [entry for entry in types if entry.get("PartName", "")[1:] not in gone]

    def saved(self, level: int = 6) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=level) as archive:
            for name in self.parts:
                data = self.read(name)
                if name in self._trees and (now := _written(self._trees[name][0])) != self._trees[name][1]:
                    data = now
                archive.writestr(name, data)
        return buffer.getvalue()


def append(parent: Any, tag: str, at: int | None = None, /, **attributes: str) -> Any:
    """A new child in its parent's namespace."""
    child = parent.makeelement(f"{parent.tag.rpartition('}')[0]}}}{tag}", attributes)
    parent.insert(len(parent) if at is None else at, child)
    return child


def from_template(data: bytes, opener: Callable[[io.BytesIO], Any]) -> Any:
    """The user's own docx or pptx, as the start of a report."""
    try:
        package = Package(data)
        # A .dotx or .potx differs from a document only in this.
        for entry in package.xml(_TYPES):
            kind = entry.get("ContentType", "").replace(
                "wordprocessingml.template", "wordprocessingml.document"
            )
            entry.set("ContentType", kind.replace("presentationml.template", "presentationml.presentation"))
        return opener(io.BytesIO(package.saved(1)))
    except Exception as error:  # Each parser has many error types of its own.
        raise Refusal(f"Cannot use the template: {str(error)[:200]}.") from None


def _text_in(entry: Any) -> str:
    if len(entry) == 1 and str((only := entry[0]).tag).endswith("}t"):
        return str(only.text or "")
    return "".join(text.text or "" for path in ("{*}t", "{*}r/{*}t") for text in entry.iterfind(path))


def _key(entry: Any) -> str:
    """Its `r:id`, whose namespace differs in Strict Open XML."""
    return next((value for name, value in entry.items() if name.endswith("}id")), "")


def local(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _written(root: Any) -> bytes:
    from lxml import etree

    return bytes(etree.tostring(root.getroottree(), xml_declaration=True, encoding="UTF-8", standalone=True))


def _relations_of(name: str) -> str:
    return posixpath.join(posixpath.dirname(name), "_rels", f"{posixpath.basename(name)}.rels")
