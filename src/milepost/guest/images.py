"""Making a picture fit to send to a model."""

from __future__ import annotations

import base64
import io
from pathlib import Path
from typing import Any

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff"})
MAX_SIDE = 1568
MAX_BYTES = 2**20


def for_model(path: Path, name: str) -> dict[str, Any]:
    """A PNG or JPEG in base64, of bounded size, with the original's `width` and `height`."""
    from PIL import Image, ImageOps

    with Image.open(path) as original:
        width, height = original.size
        kind = "JPEG" if original.format == "JPEG" else "PNG"
        original.thumbnail((MAX_SIDE, MAX_SIDE))
        layer = (ImageOps.exif_transpose(original) or original).convert("RGBA")
    # Providers differ on what lies behind a transparent pixel, and black hides a chart's labels.
    picture = Image.new("RGB", layer.size, "white")
    picture.paste(layer, mask=layer)
    buffer = io.BytesIO()
    picture.save(buffer, kind)
    if buffer.tell() > MAX_BYTES:
        kind, buffer = "JPEG", io.BytesIO()
        picture.save(buffer, kind)
    return {
        "name": name,
        "media_type": f"image/{kind.lower()}",
        "data": base64.b64encode(buffer.getvalue()).decode(),
        "width": width,
        "height": height,
    }
