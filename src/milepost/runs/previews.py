"""A stored Office document as a PDF. It is drawn as `view_file` draws it, in a sandbox with no network."""

from __future__ import annotations

import asyncio
import tempfile
import threading
from functools import lru_cache
from pathlib import Path

from milepost.config.sandbox import SandboxSettings
from milepost.errors import MilepostError
from milepost.messages import coded
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec, call_with_engines
from milepost.store.base import Blobs

_SECONDS = 150
_MOST_BYTES = 60 * 2**20


class Previews:
    def __init__(self, blobs: Blobs, settings: SandboxSettings) -> None:
        self._blobs = blobs
        self._settings = settings.model_copy(update={"network": "none", "allow_hosts": ()})
        self._one_at_a_time = threading.Lock()
        self._kept = lru_cache(8)(lambda digest, suffix: asyncio.run(self._draw(digest, suffix)))

    def pdf(self, digest: str, suffix: str) -> bytes:
        """Blocks. Raises MilepostError with the cause."""
        with self._one_at_a_time:
            return self._kept(digest, suffix)

    async def _draw(self, digest: str, suffix: str) -> bytes:
        with tempfile.TemporaryDirectory(prefix="milepost-preview-") as folder:
            work, name = Path(folder, "work"), f"document{suffix}"
            work.mkdir()
            (work / name).write_bytes(self._blobs.get(digest))
            sandbox = open_sandbox(SandboxSpec(self._settings, work, Path(folder, "state")))
            try:
                answer = await call_with_engines(sandbox, "viewing", "preview", {"path": name}, _SECONDS)
                if not answer.get("ok", True):
                    raise MilepostError(answer["text"])
                if len(drawn := await sandbox.read(f"{name}.pdf", size=_MOST_BYTES)) == _MOST_BYTES:
                    raise MilepostError(coded("file.too_large_to_show"))
                return drawn
            finally:
                await sandbox.close()
