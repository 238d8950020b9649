"""What the engine lends to a tool call."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from milepost.config import Settings
from milepost.engine import people
from milepost.engine.lending import Lent
from milepost.engine.progress import Progress
from milepost.engine.run import Run
from milepost.events import (
    InputAnswered,
    InputRequested,
    Message,
    RunStarted,
    ThreadFinished,
    ToolFinished,
    ToolStarted,
)
from milepost.models.base import Steering
from milepost.sandbox.base import Sandbox
from milepost.sandbox.gate import Gate
from milepost.store.base import Blobs, Store
from milepost.tools.base import NO_ANSWER, Delegation, Ending, Tool, ToolError

T = TypeVar("T")


@dataclass(frozen=True)
class View:
    """Shown to the model in place of the whole conversation."""

    messages: Sequence[Message]
    steering: Steering


@dataclass(frozen=True)
class Role:
    """All that tells a planner, an actor and a sub-agent apart, beyond their prompts."""

    tools: Sequence[Tool]
    sandbox: Sandbox
    on_prose: Callable[[str], Awaitable[Ending | str]]
    """Judges a reply with no call: an ending, or what to tell the model."""
    max_steps: int | None
    delegate: Callable[[CallContext, Delegation], Awaitable[ThreadFinished]] | None = None
    lead: Callable[[], Awaitable[View | Ending | str | None]] | None = None
    """Before each request: what to show, or else an ending or what to tell the model."""


@dataclass
class CallContext:
    """Implements ToolContext."""

    run: Run
    role: Role
    thread: str
    call: str
    settings: Settings
    questions: int = 0

    @property
    def started(self) -> RunStarted:
        return self.run.state.started

    @property
    def sandbox(self) -> Sandbox:
        return self.role.sandbox

    @property
    def gate(self) -> Gate:
        return self.run.gate

    @property
    def store(self) -> Store:
        return self.run.store

    @property
    def blobs(self) -> Blobs:
        return self.run.blobs

    @property
    def workspace(self) -> Path:
        return self.run.workspace

    @property
    def folder(self) -> Path:
        return self.run.folder

    @property
    def tools(self) -> Sequence[Tool]:
        return self.role.tools

    @property
    def tainted(self) -> bool:
        return self.run.state.tainted

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(self.run.state.sources)

    def notify(self, text: str, *, warning: bool = False) -> None:
        self.run.notify(text, warning=warning, thread=self.thread)

    def progress(self, what: str, done: int, total: int) -> None:
        self._progress.show(what, done, total)

    @cached_property
    def _progress(self) -> Progress:
        return Progress(self.run, self.thread)

    def past_call(self, name: str) -> tuple[ToolStarted, ToolFinished] | None:
        numbers = self.run.state.past_calls.get(name.strip("[] "))
        if numbers is None:
            return None
        started, finished = (next(self.store.events(self.started.run, after=n - 1, upto=n)) for n in numbers)
        assert isinstance(started, ToolStarted) and isinstance(finished, ToolFinished)
        return started, finished

    async def ask(self, question: str, *, key: str = "", choices: Sequence[str] = ()) -> str:
        self.questions += not key
        name = f"{self.call}q{key or self.questions}"
        if choices:
            question += "\n" + "".join(f"\n{number}. {choice}" for number, choice in enumerate(choices, 1))
        people.request(
            self.run,
            InputRequested(
                thread=self.thread,
                request=name,
                kind="question",
                text=question,
                call=self.call,
                choices=tuple(choices),
            ),
        )
        return (await people.answer_to(self.run, name)).text or NO_ANSWER

    async def approve(self, question: str, *, name: str, key: str) -> InputAnswered:
        wanted = InputRequested(
            thread=self.thread,
            request=f"{self.call}a{key}",
            kind="approval",
            text=question,
            call=self.call,
            name=name,
            risk="high",
            each_time=True,
        )
        people.request(self.run, wanted)
        return await people.answer_to(self.run, wanted.request)

    def model(self, name: str | None = None) -> Lent:
        return Lent(self.run, self.thread, name)

    async def delegate(self, delegation: Delegation) -> ThreadFinished:
        if self.role.delegate is None:
            raise ToolError("This conversation cannot start sub-agents.")
        return await self.role.delegate(self, delegation)

    async def resource(self, key: str, opener: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        return await self.run.resource(key, opener)
