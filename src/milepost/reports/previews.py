"""A stored document as pages, and a workbook as a grid. Each is opened in a sandbox with no network."""

from __future__ import annotations

import asyncio
import io
import json
import tempfile
import threading
import zipfile
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from milepost.config.sandbox import SandboxSettings
from milepost.errors import MilepostError
from milepost.events import Json
from milepost.messages import coded
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec, call_with_engines
from milepost.store.base import Blobs

_SECONDS = 150
_MOST_BYTES = 60 * 2**20
_MOST_KEPT = 8
Opened = tuple[Json, bytes]


class Previews:
    """Each method blocks. One that opens a document raises MilepostError with the cause."""

    def __init__(self, blobs: Blobs, settings: SandboxSettings) -> None:
        self._blobs = blobs
        self._settings = settings.model_copy(update={"network": "none", "allow_hosts": ()})
        self._one_at_a_time = threading.Lock()
        self._opened: OrderedDict[tuple[str | bytes, str, str, str], Opened] = OrderedDict()

    def sheets(self, digest: str, suffix: str) -> Json:
        return self._kept(digest, suffix, "viewing.grid", "sheets")[0]

    def drawings(self, wanted: Sequence[tuple[str, str]]) -> list[str]:
        """Markdown's charts and formulas. None if the sandbox fails, since the text is worth showing without."""
        with suppress(MilepostError):
            return list(
                self._kept(json.dumps(wanted).encode(), ".json", "report.preview", "drawn")[0]["drawn"]
            )
        return []

    def pages(self, digest: str, suffix: str) -> Json:
        return self._drawn(digest, suffix)[0]

    def part(self, digest: str, suffix: str, name: str) -> bytes | None:
        """The `pdf`, or a page by its number, as a JPEG."""
        with zipfile.ZipFile(io.BytesIO(self._drawn(digest, suffix)[1])) as archive:
            # Nothing that a sandbox has packed is unpacked here.
            stored = (each for each in archive.infolist() if each.compress_type == zipfile.ZIP_STORED)
            return next((archive.read(each) for each in stored if each.filename == name), None)

    def _drawn(self, digest: str, suffix: str) -> Opened:
        return self._kept(digest, suffix, "viewing", "preview")

    def _kept(self, file: str | bytes, suffix: str, module: str, function: str) -> Opened:
        what = file, suffix, module, function
        # The pages of a document that is drawn must not wait while another file is opened.
        with suppress(KeyError):
            self._opened.move_to_end(what)
            return self._opened[what]
        with self._one_at_a_time:
            opened = self._opened[what] = self._opened.get(what) or asyncio.run(self._open(*what))
            if len(self._opened) > _MOST_KEPT:
                self._opened.popitem(last=False)
            return opened

    async def _open(self, file: str | bytes, suffix: str, module: str, function: str) -> Opened:
        """`file` is a digest, or the content itself."""
        with tempfile.TemporaryDirectory(prefix="milepost-preview-") as folder:
            work, name = Path(folder, "work"), f"document{suffix}"
            work.mkdir()
            (work / name).write_bytes(self._blobs.get(file) if isinstance(file, str) else file)
            sandbox = open_sandbox(SandboxSpec(self._settings, work, Path(folder, "state")))
            try:
                answer = await call_with_engines(sandbox, module, function, {"path": name}, _SECONDS)
                if not answer.get("ok", True):
                    raise MilepostError(answer["text"])
                drawn = await sandbox.read(f"{name}.zip", size=_MOST_BYTES) if "pages" in answer else b""
                if len(drawn) == _MOST_BYTES:
                    raise MilepostError(coded("file.too_large_to_show"))
                return answer, drawn
            finally:
                await sandbox.close()
