"""What tools share in shaping a result, whether it is text or not."""

from __future__ import annotations

import base64
import hashlib
import re

from milepost.events import Image, Json
from milepost.media_types import suffix_for
from milepost.tools.base import ToolContext

_PICTURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_LARGEST_PICTURE = 3_500_000


def output_budget(context: ToolContext) -> int:
    """Characters of output that leave room for a tool's own notes, so that the engine cuts nothing."""
    most = context.settings.context.max_result
    return max(most - 600, most // 2, 2)


def stored_images(answer: Json, context: ToolContext) -> tuple[Image, ...]:
    """Move the pictures in a guest function's answer to the blob store."""
    return tuple(
        Image(
            blob=context.blobs.put(base64.b64decode(image["data"])),
            media_type=image["media_type"],
            name=image["name"],
        )
        for image in answer.get("images", ())
    )


def where_the_rest_is(path: str | None) -> str:
    return f"The output was cut. Read or grep the rest in {path}" if path else ""


def with_notes(output: str, *notes: str) -> str:
    """The output, then each note in brackets on a line of its own."""
    return "\n".join(filter(None, [output.rstrip(), *(f"[{note}]" for note in notes if note)]))


async def attach(data: bytes, media_type: str, name: str, context: ToolContext) -> Image | str:
    """A picture for the model to see, or else a note of where in the workspace the bytes now are."""
    for kind, signature in _PICTURES.items():
        if re.match(signature, data) and len(data) <= _LARGEST_PICTURE:
            return Image(blob=context.blobs.put(data), media_type=kind, name=name)
    stem = re.sub(r"[^\w-]", "_", name)[:60]
    suffix = suffix_for(media_type) or ".bin"
    path = f"downloads/{stem}-{hashlib.sha256(data).hexdigest()[:8]}{suffix}"
    await context.sandbox.write(path, data)
    return f"[Saved {len(data):,} bytes of {media_type or 'data'} as {path}]"
