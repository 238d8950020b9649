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


class Pictures:
    """Each is given as a `data:` address, which is empty if it cannot be had or there is no room left."""

    def __init__(self, whole: WholeRun) -> None:
        self._whole, self._room = whole, _MOST_IN_ALL
        self._set_aside: dict[str, str] = {}

    def stored(self, digest: str, media_type: str) -> str:
        with suppress(Damaged):
            return f"data:{media_type};base64,{base64.b64encode(self._whole.blobs.get(digest)).decode()}"
        return ""

    def of_file(self, path: str, entry: Entry | None) -> str:
        return self._of(entry, IMAGES.get(posixpath.splitext(path)[1].lower()))

    def named_in(self, document: str, entries: Mapping[str, Entry], address: str) -> str:
        address = self._set_aside.get(address, address)
        if inline := INLINE_PICTURE.fullmatch(address.encode(errors="replace")):
            with suppress(ValueError):
                return self._of(self._whole.embedded(document, decoded(inline)), inline["type"].decode())
        path = workspace_path(address, posixpath.dirname(document)) or ""
        return self.of_file(path, entries.get(path))

    def _of(self, entry: Entry | None, media_type: str | None) -> str:
        if not (media_type and entry and entry.kind == "file" and entry.digest and entry.size <= self._room):
            return ""
        self._room -= entry.size
        return self.stored(entry.digest, media_type)

    def as_markdown(self, page: str) -> str:
        """So that a page's pictures outlast its reduction to text. An address may run to megabytes."""

        def short(tag: re.Match[str]) -> str:
            self._set_aside[key := f"picture:{len(self._set_aside)}"] = html.unescape(tag[tag.lastindex or 0])
            return f" ![]({key}) "

        return _TAG.sub(short, page)
