"""Media types that are the same on every machine. The functions of `mimetypes` read its /etc/mime.types."""

from functools import cache
from mimetypes import MimeTypes

_OFFICE = "application/vnd.openxmlformats-officedocument"
_MISSING_FROM_PYTHON = {
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".md": "text/markdown",
    ".webp": "image/webp",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
}


@cache
def _known() -> MimeTypes:
    known = MimeTypes()
    for suffix, kind in _MISSING_FROM_PYTHON.items():
        known.add_type(kind, suffix)
    return known


def type_of(name: str) -> str:
    kind, packing = _known().guess_type(name)
    return kind if kind and not packing else "application/octet-stream"


def suffix_for(kind: str) -> str:
    return _known().guess_extension(kind) or ""
