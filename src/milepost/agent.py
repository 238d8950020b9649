"""The Python API."""

from __future__ import annotations

import asyncio
import queue
import re
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from milepost.config.load import load_settings
from milepost.config.options import overrides
from milepost.engine.core import Engine
from milepost.engine.run import Listener
from milepost.errors import UsageError
from milepost.events import Delta, Event, InputRequested, Milestone, RunStatus, RunStopped, Usage
from milepost.tools.base import Tool, tool

Paths = Sequence[str | Path]


@dataclass(frozen=True)
class Result:
    run: str
    status: RunStatus
    verified: bool
    answer: str
    reason: str
    """Why the run is not `done`."""
    usage: Usage
    workspace: Path
    files: list[Path]
    milestones: tuple[Milestone, ...]
    pending: list[InputRequested]
    """What a `waiting` run waits for."""


class Agent:
    """Runs tasks. `options` are the command line's, such as `max_cost=2` or `plan=False`."""

    def __init__(
        self,
        model: str | None = None,
        *,
        tools: Sequence[Tool | Callable[..., Any]] = (),
        config: str | Path | None = None,
        **options: Any,
    ) -> None:
        made = [item if isinstance(item, Tool) else tool(item) for item in tools]
        names = [item.name for item in made]
        for name in names:
            if name == "submit" or names.count(name) > 1 or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
                raise UsageError(f"The tool name {name!r} is taken or not plain ASCII. Use @tool(name=...).")
        self._changes = overrides(model=model, **options)
        load_settings(config, self._changes)
        self._engine = Engine(load_settings(config), tools=made)

    def run(
        self, task: str, *, files: Paths = (), workspace: str | Path | None = None, checks: Sequence[str] = ()
    ) -> Result:
        return self._finish(self._create(task, files, workspace, checks), {})

    async def arun(
        self, task: str, *, files: Paths = (), workspace: str | Path | None = None, checks: Sequence[str] = ()
    ) -> Result:
        run = await asyncio.to_thread(self._create, task, files, workspace, checks)
        return self._result(await self._engine.advance(run))

    def events(
        self, task: str, *, files: Paths = (), workspace: str | Path | None = None, checks: Sequence[str] = ()
    ) -> Iterator[Event]:
        """Run a task and yield its events as they happen. Leaving the loop interrupts the run."""
        run = self._create(task, files, workspace, checks)
        return _in_thread(lambda listener: self._engine.advance(run, listener=listener))

    async def aevents(
        self, task: str, *, files: Paths = (), workspace: str | Path | None = None, checks: Sequence[str] = ()
    ) -> AsyncIterator[Event]:
        run = await asyncio.to_thread(self._create, task, files, workspace, checks)
        seen: asyncio.Queue[Event | Delta | None] = asyncio.Queue()
        work = asyncio.create_task(self._engine.advance(run, listener=seen.put_nowait))
        work.add_done_callback(lambda _: seen.put_nowait(None))
        try:
            while event := await seen.get():
                if not isinstance(event, Delta):
                    yield event
            work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    def resume(
        self,
        run: str,
        *,
        message: str | None = None,
        answer: str | None = None,
        approve_pending: bool | None = None,
        **options: Any,
    ) -> Result:
        """Continue a run with its own settings, changed by `options`."""
        run = self._reply(run, message, answer, approve_pending, overrides(**options))
        return self._finish(run, overrides(**options))

    async def aresume(
        self,
        run: str,
        *,
        message: str | None = None,
        answer: str | None = None,
        approve_pending: bool | None = None,
        **options: Any,
    ) -> Result:
        run = self._reply(run, message, answer, approve_pending, overrides(**options))
        return self._result(await self._engine.advance(run, changes=overrides(**options)))

    def _create(self, task: str, files: Paths, workspace: str | Path | None, checks: Sequence[str]) -> str:
        return self._engine.create(
            task,
            files=[files] if isinstance(files, str | Path) else files,
            workspace=workspace,
            checks=[checks] if isinstance(checks, str) else checks,
            changes=self._changes,
            project=Path.cwd(),
        )

    def _reply(
        self,
        run: str,
        message: str | None,
        answer: str | None,
        approved: bool | None,
        changes: dict[str, Any],
    ) -> str:
        run = self._engine.store.resolve(run)
        self._engine.vet(run, changes)
        self._engine.reply(run, message=message, answer=answer, approved=approved)
        return run

    def _finish(self, run: str, changes: dict[str, Any]) -> Result:
        for event in _in_thread(
            lambda listener: self._engine.advance(run, listener=listener, changes=changes)
        ):
            last = event
        assert isinstance(last, RunStopped)
        return self._result(last)

    def _result(self, stopped: RunStopped) -> Result:
        state, workspace = self._engine.state(stopped.run), Path(stopped.workspace)
        return Result(
            run=stopped.run,
            status=stopped.status,
            verified=stopped.verified,
            answer=stopped.answer,
            reason=stopped.reason,
            usage=stopped.usage,
            workspace=workspace,
            files=[workspace / name for name in stopped.files],
            milestones=state.plan,
            pending=state.pending,
        )


def _in_thread(advance: Callable[[Listener], Coroutine[Any, Any, RunStopped]]) -> Iterator[Event]:
    """Drive a run on a loop of its own, which also works where one is already running, as in a notebook."""
    seen: queue.SimpleQueue[Event | Delta | BaseException | None] = queue.SimpleQueue()
    loop = asyncio.new_event_loop()
    work = loop.create_task(advance(seen.put))

    def main() -> None:
        try:
            loop.run_until_complete(work)
        except BaseException as error:
            seen.put(error)
        finally:
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.close()
            seen.put(None)

    thread = threading.Thread(target=main, name="milepost-run", daemon=True)
    thread.start()
    try:
        while item := seen.get():
            if isinstance(item, BaseException):
                raise item
            if not isinstance(item, Delta):
                yield item
    finally:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(work.cancel)
        thread.join()
