"""What the tools that work in the sandbox share in shaping a result."""

from __future__ import annotations

import base64

from milepost.events import Image, Json
from milepost.tools.base import ToolContext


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
