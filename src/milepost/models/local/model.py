"""The embedded model as a Model: fetched and loaded on first use, and shared by every run."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from milepost.config.model import ModelSettings, Price
from milepost.events import Delta
from milepost.messages import coded
from milepost.models.base import Model, ModelError, ModelInfo, OnDelta, Reply, Request, Steering
from milepost.models.local.choice import default_sources, is_small, smaller, this_machine
from milepost.models.local.failures import DownloadRefused
from milepost.models.local.progress import OnStatus
from milepost.models.local.server import server_program, shared_server
from milepost.models.local.weights import fetch_gguf, find_gguf
from milepost.models.small.code_mode import CodeMode

T = TypeVar("T")


def open_local(settings: ModelSettings, prompts: str | None = None) -> Model:
    """Opens `local` or `local/SOURCE`. Nothing is downloaded or loaded until the first call."""
    from milepost.models.json_mode import JsonMode

    source = settings.name.partition("/")[2]
    model = LocalModel(settings, [source] if source else default_sources(this_machine()))
    in_json = JsonMode(model, prompts)
    return CodeMode(model, in_json, prompts) if model.info.small and settings.tool_mode != "json" else in_json


class LocalModel:
    """Writes text only. `sources` are tried in order until a download is not refused."""

    def __init__(self, settings: ModelSettings, sources: Sequence[str]) -> None:
        self._settings = settings
        self._sources = sources
        self._file: Path | None = None
        # Until the first choice is on disk, the run must be one that the last could carry out.
        small = is_small(sources[0] if find_gguf(sources[0]) else sources[-1])
        small = small if settings.small is None else settings.small
        self.info = ModelInfo(
            name=settings.name or "local",
            context_window=settings.context_window or (8192 if small else 32768),
            max_output=settings.max_output or (768 if small else 4096),
            small=small,
            at_once=1,
            obeys_grammar=True,
        )

    def price(self) -> Price:
        return Price(input=0, output=0)

    async def close(self) -> None:
        """The weights stay loaded for the process's other runs."""

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        import httpx2

        from milepost.models.local.asking import ask

        program = server_program()
        loop, cancelled = asyncio.get_running_loop(), threading.Event()

        def deliver(delta: Delta) -> None:
            if not cancelled.is_set():
                on_delta(delta)

        def on_status(text: str) -> None:
            if cancelled.is_set():
                raise asyncio.CancelledError
            loop.call_soon_threadsafe(deliver, Delta(kind="status", text=text))

        try:
            file = self._file = self._file or await _in_background(lambda: self.fetch(on_status))
        finally:
            cancelled.set()
        server = await _in_background(lambda: shared_server(file, self.info.context_window, program))
        steering = request.steering or Steering(vary=not self.info.small)
        temperature = steering.temperature(self._settings.temperature)
        settings = self._settings.model_copy(update={"name": self.info.name, "temperature": temperature})
        request = replace(request, max_output=min(request.max_output, self.info.max_output))
        try:
            return await ask(server, settings, request, on_delta)
        except (ModelError, httpx2.HTTPError) as error:
            if isinstance(error, ModelError) and error.kind != "outage":
                raise
            cause = await asyncio.to_thread(server.ending, 1) or str(error).partition(". ")[0]
            raise ModelError("request", coded("local.failed", cause=cause)) from error

    def fetch(self, on_status: OnStatus) -> Path:
        for source, following in zip_longest(self._sources, self._sources[1:]):
            try:
                file = fetch_gguf(source, on_status)
                break
            except DownloadRefused:
                if following is None:
                    raise
                instead = (
                    coded("local.smaller_instead", source=source)
                    if smaller(following, source)
                    else coded("local.converted_instead", source=source)
                )
                on_status(coded("model.note", note=instead))
        if is_small(source):
            on_status(coded("model.note", note=coded("local.small", source=source)))
        elif self.info.small and self._settings.small is None:
            on_status(coded("model.note", note=coded("local.first_run")))
        on_status(coded("local.loading", name=file.name))
        return file


def _in_background(work: Callable[[], T]) -> asyncio.Future[T]:
    """Runs on a daemon thread, so that Ctrl-C need not wait for a download or for loading."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="milepost-fetch", daemon=True).start()
    return asyncio.wrap_future(future)
