"""Work that goes on beside the caller's."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from typing import Any, TypeVar

from milepost import secrets
from milepost.errors import MilepostError

T = TypeVar("T")
_SHORTEST_PAUSE = 0.05


class LoopThread:
    """An event loop that can be called from any thread, even one that runs another loop."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(256))
        threading.Thread(target=self._main, name="milepost", daemon=True).start()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _main(self) -> None:
        with closing(self._loop):
            self._loop.run_forever()


async def end(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@asynccontextmanager
async def repeating(
    work: Callable[[], Awaitable[object]], pause: float, what: str, wake: asyncio.Event | None = None
) -> AsyncIterator[None]:
    """Do the work again and again, and sooner if `wake` is set. A fault that lasts is logged once."""
    wake, shortest = wake or asyncio.Event(), min(pause, _SHORTEST_PAUSE)

    async def repeat() -> None:
        last_problem = ""
        while True:
            wake.clear()
            try:
                await work()
                last_problem = ""
            except Exception as error:
                problem = secrets.redact(str(error) if isinstance(error, MilepostError) else repr(error))
                if problem != last_problem:
                    logging.getLogger("milepost").warning("%s are held up: %s", what, problem)
                last_problem = problem
            await asyncio.sleep(shortest)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause - shortest):
                    await wake.wait()

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        await end(task)
