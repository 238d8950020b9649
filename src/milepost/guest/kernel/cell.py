"""Gathers what a cell puts out, in bounded memory, for the model and for the notebook."""

from __future__ import annotations

import base64
import json
import os
import re
import sys
import zlib
from itertools import count
from pathlib import Path
from typing import Any

from .. import images
from ..runtime.output import Output

MAX_IMAGES = 4
NOTEBOOK_TEXT = 50_000
NOTEBOOK_DISPLAYS = 5 * 2**20
_ANSI = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_PICTURES = {"image/png": "png", "image/jpeg": "jpg"}


class Cell:
    def __init__(self, workspace: Path, budget: int) -> None:
        self.workspace = workspace
        # The worker runs in the private virtual environment, beside the folder for long output.
        self.transcript = Output(str(Path(sys.prefix).with_name("output")), budget)
        self.mid_line = False
        self.outputs: list[dict[str, Any]] = []
        self.images: list[dict[str, Any]] = []
        self.figures: dict[int, Path] = {}
        """The pictures that were kept, by checksum."""
        self.error = ""
        self.text_room, self.display_room = NOTEBOOK_TEXT, NOTEBOOK_DISPLAYS

    def take(self, kind: str, content: dict[str, Any]) -> None:
        """Handle one message from the kernel."""
        if kind == "stream":
            self._stream(_plain(content["text"]))
        elif kind == "error":
            self.error = content["ename"]
            lines = [_plain(line) for line in content["traceback"]]
            self._paragraph("\n".join(lines))
            error = {"ename": self.error, "evalue": content["evalue"], "traceback": lines}
            self.outputs.append({"output_type": kind, **error})
        elif kind in ("execute_result", "display_data"):
            self._display(kind, content["data"])

    def _paragraph(self, text: str) -> None:
        self._print("\n" * self.mid_line + text + "\n")

    def _print(self, text: str) -> None:
        self.transcript.add(text.encode(errors="replace"))
        self.mid_line = not text.endswith("\n")

    def _stream(self, text: str) -> None:
        self._print(text)
        if self.text_room <= 0:
            return
        kept = text if len(text) < self.text_room else text[: self.text_room] + "\n[output cut]\n"
        self.text_room -= len(text)
        if self.outputs and self.outputs[-1]["output_type"] == "stream":
            self.outputs[-1]["text"] += kept
        else:
            self.outputs.append({"output_type": "stream", "name": "stdout", "text": kept})

    def _display(self, kind: str, data: dict[str, Any]) -> None:
        picture = next((media for media in _PICTURES if media in data), None)
        if picture:
            self._paragraph(self._figure(data[picture], _PICTURES[picture]))
        else:
            self._paragraph(_plain(str(data.get("text/markdown") or data.get("text/plain", ""))))
        size = len(json.dumps(data))
        if size <= self.display_room:
            self.display_room -= size
            self.outputs.append({"output_type": kind, "data": data, "metadata": {}})

    def _figure(self, encoded: str, suffix: str) -> str:
        names = (f"figures/figure-{number}.{suffix}" for number in count(1))
        name = next(name for name in names if not os.path.lexists(self.workspace / name))
        path = self.workspace / name
        try:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data := base64.b64decode(encoded))
            self.figures[zlib.crc32(data)] = path
            if len(self.images) < MAX_IMAGES:
                self.images.append(images.for_model(path, name))
        except Exception as error:  # Pillow's decoders raise many types.
            return f"[A figure could not be kept: {error}]"
        return f"[Figure saved as {name if self.workspace == Path.cwd() else path}]"


def _plain(text: str) -> str:
    return _ANSI.sub("", text).replace("\r\n", "\n").encode("utf-8", "replace").decode()
