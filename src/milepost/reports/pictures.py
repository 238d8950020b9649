"""The pictures of an HTML export. Each has been through the filter for what leaves."""

from __future__ import annotations

import base64
import html
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote

from milepost.reports.leaving.contents import INLINE_PICTURE, decoded
from milepost.reports.leaving.whole import WholeRun
from milepost.store.base import Damaged
from milepost.store.trees import Entry

IMAGES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
_MOST_IN_ALL = 100 << 20
_TAG = re.compile(r"""<img\s(?:[^<>]*?\s)?src\s*=\s*(?:"([^"<]*)"|'([^'<]*)'|([^\s<>]+))[^<>]*>""", re.I)


def workspace_path(address: str, folder: str) -> str | None:
    if not address or address.startswith(("#", "//")) or ":" in address.partition("/")[0]:
        return None
    path = posixpath.join("/workspace", folder, unquote(address.partition("#")[0]))
    return posixpath.normpath(path).removeprefix("/workspace/")


def _type_of(path: str) -> str | None:
    return IMAGES.get(posixpath.splitext(path)[1].lower())


class Pictures:
    """Each is given as a `data:` address, which is empty if it cannot be had or there is no room left."""

    def __init__(self, whole: WholeRun) -> None:
        self._whole, self._room = whole, _MOST_IN_ALL
        self._set_aside: dict[str, str] = {}
        self.in_documents: set[str] = set()
        """The digests of those that stand in an answer or a document."""

    def stored(self, digest: str, media_type: str) -> str:
        with suppress(Damaged):
            return f"data:{media_type};base64,{base64.b64encode(self._whole.blobs.get(digest)).decode()}"
        return ""

    def of_file(self, path: str, entry: Entry | None) -> str:
        return self._of(entry, _type_of(path))

    def named_in(self, document: str, entries: Mapping[str, Entry], address: str) -> str:
        address = self._set_aside.get(address, address)
        if inline := INLINE_PICTURE.fullmatch(address.encode(errors="replace")):
            with suppress(ValueError):
                return self._placed(self._whole.embedded(document, decoded(inline)), inline["type"].decode())
        path = workspace_path(address, posixpath.dirname(document)) or ""
        return self._placed(entries.get(path), _type_of(path))

    def packed(self, name: str, data: bytes) -> str:
        """A short address for a picture that a document holds, which `named_in` takes."""
        return self._short(f"data:{_type_of(name)};base64,{base64.b64encode(data).decode()}")

    def _short(self, address: str) -> str:
        self._set_aside[key := f"picture:{len(self._set_aside)}"] = address
        return key

    def _placed(self, entry: Entry | None, media_type: str | None) -> str:
        if (address := self._of(entry, media_type)) and entry:
            self.in_documents.add(entry.digest)
        return address

    def _of(self, entry: Entry | None, media_type: str | None) -> str:
        if not (media_type and entry and entry.kind == "file" and entry.digest and entry.size <= self._room):
            return ""
        self._room -= entry.size
        return self.stored(entry.digest, media_type)

    def as_markdown(self, page: str) -> str:
        """So that a page's pictures outlast its reduction to text. An address may run to megabytes."""
        return _TAG.sub(lambda tag: f" ![]({self._short(html.unescape(tag[tag.lastindex or 0]))}) ", page)
