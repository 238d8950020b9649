"""The Python API."""

from __future__ import annotations

import asyncio
import json
import os
import queue
import re
import sys
import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache
from inspect import isawaitable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from milepost import secrets
from milepost.config import Settings, keys
from milepost.config.load import load_settings, overrides
from milepost.engine.output import further_test
from milepost.engine.roster import Roster
from milepost.errors import UsageError
from milepost.events import Delta, Event, InputRequested, Json, Milestone, Proof, RunStatus, Usage, Verdict
from milepost.messages import coded
from milepost.models.presets import PRESETS
from milepost.runs.background import LoopThread, end
from milepost.runs.narration import Narration
from milepost.runs.service import Paths, Runs
from milepost.runs.status import TurnResult, turn_results
from milepost.tools.base import Tool, ToolContext, ToolResult, tool

if TYPE_CHECKING:
    from milepost.features.recipes.service import Recipes

OnText = Callable[[str], Any]
_FROM_THE_STOP = ("run", "status", "verdict", "verified", "answer", "reason", "usage", "proof")
_callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)


@dataclass(frozen=True)
class Result:
    run: str
    status: RunStatus
    verdict: Verdict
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
    proof: Proof = field(default_factory=Proof)
    """The receipt for this answer."""
    turns: Sequence[TurnResult] = ()
    """The goal and each follow-up so far, with its own answer and receipt."""
    output: Any = None
    """The answer as the `output_type`, or as plain JSON for an `output_schema`. None unless `done`."""


class Agent:
    """Runs tasks. `options` are the command line's, such as `max_cost=2` or `plan=False`."""

    def __init__(
        self,
        model: str | None = None,
        *,
        tools: Sequence[Tool | Callable[..., Any]] = (),
        config: str | Path | None = None,
        instructions: str | None = None,
        api_key: str | None = None,
        **options: Any,
    ) -> None:
        made = [item if isinstance(item, Tool) else tool(item) for item in tools]
        names = [item.name for item in made]
        for name in names:
            if name == "submit" or names.count(name) > 1 or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
                raise UsageError(coded("agent.tool_name", name=repr(name)))
        self._changes = overrides(model=model, instructions=instructions, **options)
        chosen = load_settings(config, self._changes)
        self._keys = {} if api_key is None else _lend(api_key, chosen, self._changes)
        self._typed: dict[str, _Typed | None] = {}
        settings = load_settings(config)
        self._runs = runs = Runs(lambda: settings, tools=[_on_callers_loop(item) for item in made], here=True)
        # A process made by fork() has lost its parent's threads.
        self._thread = cache(lambda process: LoopThread())
        weakref.finalize(self, _close, runs, self._thread).atexit = False

    def run(
        self,
        task: str,
        *,
        files: Paths = (),
        workspace: str | Path | None = None,
        checks: Sequence[str] = (),
        output_type: Any = None,
        on_text: OnText | None = None,
    ) -> Result:
        """`output_type` is any type that pydantic takes. `on_text` gets the model's text as it is written."""
        return self._finish(self._start(task, files, workspace, checks, output_type), {}, on_text)

    async def arun(
        self,
        task: str,
        *,
        files: Paths = (),
        workspace: str | Path | None = None,
        checks: Sequence[str] = (),
        output_type: Any = None,
        on_text: OnText | None = None,
    ) -> Result:
        run = await asyncio.to_thread(self._start, task, files, workspace, checks, output_type)
        return await self._afinish(run, {}, on_text)

    def verify(self, results: Paths, *, goal: str, files: Paths = (), checks: Sequence[str] = ()) -> Result:
        """Check work that was made elsewhere, for this `goal` and from these `files`. It is left as it is."""
        return self._finish(self._verify(results, goal, files, checks), {})

    async def averify(
        self, results: Paths, *, goal: str, files: Paths = (), checks: Sequence[str] = ()
    ) -> Result:
        return await self._afinish(await asyncio.to_thread(self._verify, results, goal, files, checks), {})

    def events(
        self, task: str, *, files: Paths = (), workspace: str | Path | None = None, checks: Sequence[str] = ()
    ) -> Iterator[Event]:
        """Run a task and yield its events as they happen. Leaving the loop interrupts the run."""
        return self._events(self._start(task, files, workspace, checks), {})

    async def aevents(
        self, task: str, *, files: Paths = (), workspace: str | Path | None = None, checks: Sequence[str] = ()
    ) -> AsyncIterator[Event]:
        run = await asyncio.to_thread(self._start, task, files, workspace, checks)
        async with aclosing(self._aevents(run, {})) as events:
            async for event in events:
                yield event

    def resume(
        self,
        run: str,
        *,
        message: str | None = None,
        answer: str | None = None,
        approve_pending: bool | None = None,
        files: Paths = (),
        output_type: Any = None,
        on_text: OnText | None = None,
        **options: Any,
    ) -> Result:
        """Continue a run with its own settings, changed by `options`."""
        return self._finish(
            *self._resume(run, message, answer, approve_pending, files, output_type, options), on_text
        )

    async def aresume(
        self,
        run: str,
        *,
        message: str | None = None,
        answer: str | None = None,
        approve_pending: bool | None = None,
        files: Paths = (),
        output_type: Any = None,
        on_text: OnText | None = None,
        **options: Any,
    ) -> Result:
        resumed = await asyncio.to_thread(
            self._resume, run, message, answer, approve_pending, files, output_type, options
        )
        return await self._afinish(*resumed, on_text)

    def fork(
        self,
        run: str,
        *,
        at: int | None = None,
        message: str | None = None,
        files: Paths = (),
        output_type: Any = None,
        on_text: OnText | None = None,
        **options: Any,
    ) -> Result:
        """Start a new run from the conversation and files as they were after event `at`, or at the end."""
        return self._finish(*self._fork(run, at, message, files, output_type, options), on_text)

    async def afork(
        self,
        run: str,
        *,
        at: int | None = None,
        message: str | None = None,
        files: Paths = (),
        output_type: Any = None,
        on_text: OnText | None = None,
        **options: Any,
    ) -> Result:
        forked = await asyncio.to_thread(self._fork, run, at, message, files, output_type, options)
        return await self._afinish(*forked, on_text)

    def save_recipe(self, run: str, name: str, *, keep: Sequence[str] = (), **options: Any) -> Result:
        """Turn a finished run into a recipe. Inputs in `keep` stay the same. `options` are `carry` and `replace`."""
        return self._finish(self._save_recipe(run, name, keep, options), {})

    async def asave_recipe(self, run: str, name: str, *, keep: Sequence[str] = (), **options: Any) -> Result:
        return await self._afinish(await asyncio.to_thread(self._save_recipe, run, name, keep, options), {})

    def accept_recipe_run(self, run: str) -> Result:
        """Run a recipe again on the files of its run, and have it learn what was unusual in them."""
        return self._finish(self._recipes().accept(self._runs.resolve(run), changes=self._changes), {})

    def run_recipe(self, name: str, *, files: Paths = (), **inputs: Any) -> Result:
        """`inputs` are `urls`, `parameters`, `repair`, `workspace` and `checks`."""
        return self._finish(self._run_recipe(name, files, inputs), {})

    async def arun_recipe(self, name: str, *, files: Paths = (), **inputs: Any) -> Result:
        return await self._afinish(await asyncio.to_thread(self._run_recipe, name, files, inputs), {})

    def send(self, run: str, message: str = "", *, files: Paths = ()) -> None:
        """Steer a run's next step, from any thread. A run that has stopped reads this when it is resumed."""
        self._runs.send(self._runs.resolve(run), message, _several(files))

    def stop(self, run: str) -> bool:
        """Stop a run where it is, from any thread. False if it was not going."""
        return self._runs.stop(self._runs.resolve(run))

    def _resume(
        self,
        run: str,
        message: str | None,
        answer: str | None,
        approved: bool | None,
        files: Paths,
        output_type: Any,
        options: Json,
    ) -> tuple[str, Json]:
        run, changes = self._runs.resolve(run), overrides(**options)
        typed = _Typed(output_type) if output_type else None
        changes |= typed.changes if typed else {}
        with keys.lending(self._keys):
            self._runs.resume(
                run, changes, message=message, answer=answer, approved=approved, files=_several(files)
            )
        if typed or "output_schema" in changes:
            self._typed[run] = typed
        return run, changes

    def _fork(
        self, run: str, at: int | None, message: str | None, files: Paths, output_type: Any, options: Json
    ) -> tuple[str, Json]:
        run, changes = self._runs.resolve(run), overrides(**options)
        typed = (
            _Typed(output_type)
            if output_type
            else None
            if "output_schema" in changes
            else self._typed.get(run)
        )
        changes |= typed.changes if typed else {}
        with keys.lending(self._keys):
            new = self._runs.fork(run, at, changes, message=message, files=_several(files))
        self._typed[new] = typed
        return new, changes

    def _start(
        self,
        task: str,
        files: Paths,
        workspace: str | Path | None,
        checks: Sequence[str],
        output_type: Any = None,
    ) -> str:
        typed = _Typed(output_type) if output_type else None
        with keys.lending(self._keys):
            run = self._runs.start(
                task,
                files=_several(files),
                workspace=workspace,
                checks=_several(checks),
                changes=self._changes | (typed.changes if typed else {}),
                project=Path.cwd(),
            )
        self._typed[run] = typed
        return run

    def _verify(self, results: Paths, goal: str, files: Paths, checks: Sequence[str]) -> str:
        with keys.lending(self._keys):
            return self._runs.verify(
                goal,
                _several(results),
                files=_several(files),
                checks=_several(checks),
                changes=self._changes,
                project=Path.cwd(),
            )

    def _recipes(self) -> Recipes:
        from milepost.features.recipes.service import Recipes

        return Recipes(self._runs)

    def _save_recipe(self, run: str, name: str, keep: Sequence[str], options: Json) -> str:
        options |= {"keep": _several(keep), "carry": _several(options.get("carry", ()))}
        return self._recipes().save(self._runs.resolve(run), name, changes=self._changes, **options)

    def _run_recipe(self, name: str, files: Paths, inputs: Json) -> str:
        inputs |= {key: _several(inputs[key]) for key in ("urls", "checks") if key in inputs}
        return self._recipes().run(name, _several(files), changes=self._changes, **inputs)

    def _finish(self, run: str, changes: Json, on_text: OnText | None = None) -> Result:
        return self._result([event.seq for event in self._events(run, changes, on_text)][-1], run)

    async def _afinish(self, run: str, changes: Json, on_text: OnText | None = None) -> Result:
        async with aclosing(self._aevents(run, changes, on_text)) as events:
            return self._result([event.seq async for event in events][-1], run)

    def _events(self, run: str, changes: Json, on_text: OnText | None = None) -> Iterator[Event]:
        narration = Narration()
        seen: queue.SimpleQueue[Event | Delta | None] = queue.SimpleQueue()
        work = self._attend(run, changes, seen.put, None).result()
        try:
            for event in iter(seen.get, None):
                if on_text and (text := narration.of(event)):
                    on_text(text)
                if not isinstance(event, Delta):
                    yield event
            work.result()
        finally:
            if not sys.is_finalizing():
                self._thread(os.getpid()).submit(end(work)).result()

    async def _aevents(self, run: str, changes: Json, on_text: OnText | None = None) -> AsyncGenerator[Event]:
        narration = Narration()
        seen: asyncio.Queue[Event | Delta | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        work = self._attend(
            run, changes, lambda news: loop.call_soon_threadsafe(seen.put_nowait, news), loop
        ).result()
        try:
            while event := await seen.get():
                if on_text and (text := narration.of(event)) and isawaitable(told := on_text(text)):
                    await told
                if not isinstance(event, Delta):
                    yield event
            work.result()
        finally:
            await asyncio.wrap_future(self._thread(os.getpid()).submit(end(work)))

    def _attend(
        self, run: str, changes: Json, hear: Callable[..., Any], caller: asyncio.AbstractEventLoop | None
    ) -> Future[asyncio.Task[None]]:
        """Runs are driven on the agent's own loop, which also works where one is running, as in a notebook."""

        async def begin() -> asyncio.Task[None]:
            _callers_loop.set(caller)
            further_test.set(typed.fault if (typed := self._typed.get(run)) else None)
            with keys.lending(self._keys):
                work = asyncio.create_task(self._runs.attend(run, hear, changes=changes))
            work.add_done_callback(lambda _: hear(None))
            return work

        return self._thread(os.getpid()).submit(begin())

    def _result(self, seq: int, run: str) -> Result:
        latest = self._runs.engine.glance(run)
        state = latest if latest.seq == seq else self._runs.state(run, upto=seq)
        assert state.stopped
        workspace = Path(state.stopped.workspace)
        typed, output = self._typed.get(run), state.stopped.output
        return Result(
            output=typed.read(output) if typed and state.stopped.status == "done" else output,
            **{name: getattr(state.stopped, name) for name in _FROM_THE_STOP},
            workspace=workspace,
            files=[workspace / name for name in state.stopped.files],
            milestones=state.plan,
            pending=state.pending,
            turns=turn_results(state),
        )


class _Typed:
    def __init__(self, output_type: Any) -> None:
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(output_type)
            self.changes = overrides(output_schema=self._adapter.json_schema())
        except (PydanticUserError, TypeError):
            raise UsageError(coded("agent.output_type", output_type=repr(output_type))) from None

    def read(self, value: Any) -> Any:
        return self._adapter.validate_json(json.dumps(value))

    def fault(self, value: Any) -> str:
        try:
            self.read(value)
        except ValidationError as error:
            return "; ".join(
                f"{'.'.join(map(str, ('$', *e['loc'])))}: {e['msg']}" for e in error.errors()[:5]
            )
        return ""


def _lend(api_key: str, settings: Settings, changes: Json) -> dict[str, str]:
    """The key under its provider's variable, so that it is sent to no other provider."""
    model = Roster(settings).settings_of("")
    preset = PRESETS.get(model.name.partition("/")[0])
    if preset is None or not api_key.strip():
        raise UsageError(coded("agent.api_key"))
    secrets.protect(api_key.strip())
    if variable := model.api_key_env or next(iter(preset.key_variables), ""):
        return {variable: api_key.strip()}
    changes.setdefault("model", {})["api_key_env"] = "MILEPOST_API_KEY"
    return {"MILEPOST_API_KEY": api_key.strip()}


def _several(given: Sequence[Any]) -> Sequence[Any]:
    return [given] if isinstance(given, str | Path) else given


def _on_callers_loop(own: Tool) -> Tool:
    """Under the async API a user's tool may hold things, such as a client, that belong to the caller's loop."""

    async def run(arguments: Json, context: ToolContext) -> ToolResult:
        async def call() -> ToolResult:
            return await own.run(arguments, context)

        loop = _callers_loop.get()
        return await (asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call(), loop)) if loop else call())

    return replace(own, run=run)


def _close(runs: Runs, threads: Callable[[int], LoopThread]) -> None:
    thread = threads(os.getpid())
    thread.submit(runs.close()).add_done_callback(lambda _: thread.close())
