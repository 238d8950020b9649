"""What MCP servers and HTTP APIs share: the files that define them, and results that are not text."""

from __future__ import annotations

import hashlib
import mimetypes
import re
from datetime import datetime
from pathlib import Path

from milepost.errors import UsageError
from milepost.events import Image
from milepost.tools.base import ToolContext

_PICTURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_LARGEST_PICTURE = 3_500_000


def read_definition(path: str, what: str) -> str:
    try:
        return decode_definition(Path(path).read_bytes(), path)
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from None


def decode_definition(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def in_workspace(path: Path, context: ToolContext) -> bool:
    workspace = context.workspace.resolve()
    return any(place.resolve().is_relative_to(workspace) for place in (path, *path.parents))


def refuse_if_edited(path: str, context: ToolContext) -> None:
    """A definition names commands for the host and addresses for keys, so the run must not write it."""
    file = Path(path)
    if not in_workspace(file, context):
        return
    began = datetime.fromisoformat(context.store.summary(context.started.run).started).timestamp()
    # Unlike the time of modification, the time of change cannot be set back.
    if max(file.stat().st_ctime, file.lstat().st_ctime) > began:
        raise UsageError(
            f"{path} is in the workspace and has changed since the run started. Check it, then start a new run."
        )


async def attach(data: bytes, media_type: str, name: str, context: ToolContext) -> Image | str:
    """A picture for the model to see, or else a note of where in the workspace the bytes now are."""
    for kind, signature in _PICTURES.items():
        if re.match(signature, data) and len(data) <= _LARGEST_PICTURE:
            return Image(blob=context.blobs.put(data), media_type=kind, name=name)
    stem = re.sub(r"[^\w-]", "_", name)[:60]
    suffix = mimetypes.guess_extension(media_type) or ".bin"
    path = f"downloads/{stem}-{hashlib.sha256(data).hexdigest()[:8]}{suffix}"
    await context.sandbox.write(path, data)
    return f"[Saved {len(data):,} bytes of {media_type or 'data'} as {path}]"
