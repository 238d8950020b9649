"""Reading, writing and editing files. Each function answers with `text`, and with `ok` when it is false."""

from __future__ import annotations

import difflib
import io
import mimetypes
import os
import re
from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, ParamSpec

from . import documents, images, layer
from .overview import entry_line, printable, walk
from .text import Encoding, detect_file, human_size, page, stray_character

P = ParamSpec("P")
Answer = dict[str, Any]

READERS: dict[str, Callable[[Path], str]] = {
    ".pdf": documents.pdf,
    ".docx": documents.word,
    ".pptx": documents.slides,
    ".ipynb": documents.notebook,
    **dict.fromkeys((".odt", ".odp"), documents.open_document),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), documents.workbook),
    **dict.fromkeys((".zip", ".whl", ".jar"), documents.zip_listing),
    **dict.fromkeys((".tar", ".tgz", ".gz", ".bz2", ".xz"), documents.tar_or_compressed),
}
"""Turns a document into text, by lower-case suffix. `read` pages the text; a reader imports lazily."""

MAX_EDIT = 32 * 2**20
_NEWLINE = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
_SIGNATURES = {
    b"%PDF-": "PDF document",
    b"PK\x03\x04": "zip container",
    b"\x1f\x8b": "gzip data",
    b"SQLite format 3\0": "SQLite database",
    b"PAR1\x15": "Parquet table",
    b"\x7fELF": "ELF program",
    b"\x89PNG": "PNG image",
    b"\xff\xd8\xff": "JPEG image",
    b"\xd0\xcf\x11\xe0": "old Office document",
}


class Refusal(Exception):
    """A mistake that the model can mend. Its message is the call's result."""


def answering(function: Callable[P, Answer]) -> Callable[P, Answer]:
    @wraps(function)
    def answer(*args: P.args, **kwargs: P.kwargs) -> Answer:
        try:
            return function(*args, **kwargs)
        except Refusal as refusal:
            return {"ok": False, "text": str(refusal)}
        except OSError as error:
            path = printable(kwargs.get("path", error.filename))[:300]
            return {"ok": False, "text": f"Cannot {function.__name__} {path}: {error.strerror or error}."}

    return answer


def locate(path: str) -> Path:
    if "\0" in path:
        raise Refusal("A path cannot hold a NUL character.")
    return Path(path).expanduser() if path == "~" or path.startswith("~/") else Path(path)


def existing(path: str) -> Path:
    """The path, or a refusal that names the nearest ones."""
    target = locate(path)
    if target.exists():
        return target
    known = [printable(found) for found in walk(Path())]
    same_name = [name for name in known if Path(name).stem.lower() == target.stem.lower()]
    near = list(dict.fromkeys(same_name[:3] + difflib.get_close_matches(str(target), known)))[:3]
    hint = f"Did you mean {' or '.join(near)}?" if near else 'Read the path "." to list the workspace.'
    raise Refusal(f"{printable(path)} does not exist. {hint}")


@answering
def read(path: str, offset: int, limit: int | None, budget: int) -> Answer:
    target = existing(path)
    if target.is_dir():
        listing = "\n".join(entry_line(entry, target) for entry in sorted(target.iterdir()))
        return {"text": page(io.StringIO(listing or "[An empty folder.]"), offset, limit, budget)}
    if not target.is_file():
        raise Refusal(f"{path} is a device, pipe or socket, not a file.")
    suffix = target.suffix.lower()
    if (document := document_text(target)) is not None:
        return {"text": page(io.StringIO(document), offset, limit, budget)}
    kind = _signature(target)
    if (suffix in images.SUFFIXES or kind.endswith("image")) and (picture := _picture(target, path)):
        return picture
    encoding = None if kind else detect_file(target)
    if encoding is None:
        kind = kind or mimetypes.guess_type(target.name)[0] or "unknown type"
        size = human_size(target.stat().st_size)
        return {"text": f"{path} is a binary file ({kind}, {size}). Open it with python or shell."}
    with encoding.open(target) as stream:
        text = page(stream, offset, limit, budget)
    return {"text": text if encoding.label == "utf-8" else f"{text}\n[Encoding: {encoding.label}]"}


def document_text(target: Path) -> str | None:
    """None when the file is no document, or is plain text under a document's name."""
    if target.suffix.lower() not in READERS:
        return None
    status = target.stat()
    try:
        return _converted(target, (status.st_ino, status.st_size, status.st_ctime_ns))
    except Exception as error:  # Each parser has many error types of its own.
        if not _signature(target) and detect_file(target):
            return None
        cause = str(error)[:200] or type(error).__name__
        raise Refusal(
            f"Cannot read {printable(target)} ({cause}). If it is damaged or has a password, ask for another copy."
        ) from None


@lru_cache(maxsize=2)
def _converted(target: Path, version: tuple[int, ...]) -> str:
    """Cached, so that paging through a long document converts it once."""
    return READERS[target.suffix.lower()](target)


def _signature(target: Path) -> str:
    with target.open("rb") as stream:
        head = stream.read(16)
    return next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), "")


def _picture(target: Path, name: str) -> Answer | None:
    try:
        image = images.for_model(target, name)
    except Exception:  # Pillow's decoders raise many types; the file is then described like any other.
        return None
    return {"text": f"{name} is an image of {image['width']}x{image['height']} pixels.", "images": [image]}


@answering
def write(path: str, content: str) -> Answer:
    target = locate(path)
    if path.endswith("/") or target.is_dir():
        raise Refusal(f"{path or '.'} is a folder. Give the path of a file.")
    existed = target.exists()
    if blocker := next((parent for parent in target.parents if parent.is_file()), None):
        raise Refusal(f"Cannot write {path}: {blocker} is a file, not a folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    data = content.encode("utf-8", "replace")
    replace_file(target, data)
    return {"text": f"{'Replaced' if existed else 'Created'} {path} ({human_size(len(data))})."}


def replace_file(target: Path, data: bytes) -> None:
    """Write all or nothing, so that a full disk leaves the old file. Keeps its mode, and links to it."""
    target = Path(os.path.realpath(target))
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise PermissionError("it is not a writable file")
    layer.replace_file(str(target), data)


@answering
def edit(path: str, old: str, new: str) -> Answer:
    target = existing(path)
    if not old:
        raise Refusal("`old` is empty. Give the text to replace, or use write_file for a whole file.")
    if old == new:
        raise Refusal("`old` and `new` are the same, so nothing would change.")
    encoding = detect_file(target) if target.is_file() and not _signature(target) else None
    if encoding is None or target.stat().st_size > MAX_EDIT:
        raise Refusal(f"{path} is not a text file of at most 32 MB. Change it with python or shell.")
    data = target.read_bytes()
    try:
        exact = data[len(encoding.bom) :].decode(encoding.name, "surrogateescape")
    except UnicodeError:
        raise Refusal(f"{path} is damaged {encoding.label} text. Change it with python.") from None
    # What `read` shows, character for character.
    text = exact.translate({0xDC00 + byte: stray_character(byte) for byte in range(128, 256)})
    match = _only_match(text, old, path)
    ending = re.search(_NEWLINE, text[match.start() :]) or re.search(_NEWLINE, text)
    replacement = _encode(re.sub(_NEWLINE, ending[0], new) if ending else new, encoding, path)
    # Splicing bytes leaves the rest of the file untouched, stray bytes and mixed line endings included.
    start, end = (
        len(encoding.bom) + len(exact[:at].encode(encoding.name, "surrogateescape")) for at in match.span()
    )
    replace_file(target, data[:start] + replacement + data[end:])
    return {"text": f"Edited {path} at line {_line_at(text, match.start())}."}


def _encode(text: str, encoding: Encoding, path: str) -> bytes:
    try:
        return text.encode(encoding.name)
    except UnicodeEncodeError as error:
        raise Refusal(
            f"{path} is in {encoding.label}, which cannot hold {text[error.start]!r}. "
            "Use another character, or convert the file to UTF-8 first."
        ) from None


def _line_at(text: str, position: int) -> int:
    return len(re.findall(_NEWLINE, text[:position])) + 1


def _only_match(text: str, old: str, path: str) -> re.Match[str]:
    pattern = re.compile(_NEWLINE.join(map(re.escape, re.split(_NEWLINE, old))))
    # A lookahead also counts matches that overlap.
    starts = [found.start() for found in re.finditer(f"(?={pattern.pattern})", text)]
    if len(starts) > 1:
        lines = ", ".join(str(_line_at(text, start)) for start in starts[:8])
        raise Refusal(
            f"`old` matches {len(starts)} times in {path} (lines {lines}{', ...' * (len(starts) > 8)}). "
            "Nothing changed. Add surrounding text so that it matches once."
        )
    if match := pattern.search(text):
        return match
    raise Refusal(f"`old` is not in {path}. Nothing changed. {_nearest(text, old)}")


def _nearest(text: str, old: str) -> str:
    lines, wanted = re.split(_NEWLINE, text, maxsplit=20_000)[:20_000], old.splitlines()
    anchor = max(wanted, key=lambda line: len(line.strip()))
    stripped = [line.strip()[:200] for line in lines]
    close = difflib.get_close_matches(anchor.strip()[:200], stripped, n=1, cutoff=0.5)
    if not close:
        return "Read the file and copy the text exactly."
    first = max(0, stripped.index(close[0]) - wanted.index(anchor))
    nearest = "\n".join(lines[first : first + len(wanted)])[:1500]
    return f"The nearest text, at line {first + 1}, is below; copy it exactly, spaces included.\n{nearest}"
