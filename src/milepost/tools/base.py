"""What a tool is, what it may use, and the `@tool` decorator that makes one from a function."""

from __future__ import annotations

import asyncio
import inspect
import json
import warnings
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar, get_type_hints, overload

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from milepost.config import Settings
from milepost.errors import MilepostError
from milepost.events import (
    Image,
    InputAnswered,
    Json,
    Risk,
    RunStarted,
    ThreadFinished,
    ThreadStatus,
    ToolFinished,
    ToolSpec,
    ToolStarted,
)
from milepost.messages import Coded
from milepost.models.base import ModelInfo, Reply, Request
from milepost.sandbox.base import Sandbox
from milepost.sandbox.gate import Gate
from milepost.store.base import Blobs, Store

T = TypeVar("T")

NO_ANSWER = "The user gave no answer."
"""What `ToolContext.ask` gives for an empty answer."""


class ToolError(MilepostError):
    """Goes back to the model as the call's result."""


class WrongArguments(ToolError):
    """A model that has not seen the tool's schema is shown it."""


@dataclass(frozen=True)
class Ending:
    """Returned with a result to end the conversation that made the call."""

    status: ThreadStatus
    summary: str
    lessons: str = ""
    code: str = ""
    values: Json = field(default_factory=dict)

    def __post_init__(self) -> None:
        """The summary's code must outlast the log, where this is kept as plain data."""
        if isinstance(self.summary, Coded):
            vars(self).update(code=self.summary.code, values=self.summary.values)


@dataclass(frozen=True)
class ToolResult:
    output: str
    ok: bool = True
    images: tuple[Image, ...] = ()
    untrusted: bool = False
    """The text came from the web or another outside source; the engine marks it as data."""
    sources: tuple[str, ...] = ()
    data: Json = field(default_factory=dict)
    ending: Ending | None = None


@dataclass(frozen=True)
class Rating:
    risk: Risk
    reason: str = ""
    host: str = ""
    """Where the call sends data. A person's yes to the call stands for that host's too."""
    unlocks: tuple[str, ...] = ()
    """Protected files that it changes, relative to the workspace."""
    each_time: bool = False
    """A person's yes to later calls does not cover it."""


@dataclass(frozen=True)
class Delegation:
    """A conversation nested under a tool call, run by the one inner loop."""

    role: str
    prompt: str
    key: str = ""
    """Tells apart several delegations of one call. The same key continues the same thread on resume."""
    system: str | None = None
    """None means the actor's."""
    tools: Sequence[Tool] | None = None
    """None means the caller's. Prose with no call ends the thread as `done` unless `must_call` is set."""
    must_call: str = ""
    """What to tell a model that answers in prose."""
    sandbox: Sandbox | None = None
    max_steps: int | None = None
    copy_of: str | None = None
    """Start from this thread's messages."""
    writes: str = ""
    """The whole program that it writes, such as "a recipe". A model that is too small for that is refused."""
    optional: bool = False
    """The caller can do without it, so an outage or a limit only ends it as `failed`."""


class LentModel(Protocol):
    """Its requests may run side by side. They count against the caps on money and tokens, but are no steps."""

    retries: int
    """How many attempts have had to be made again, as when the provider throttles."""

    @property
    def info(self) -> ModelInfo: ...

    @property
    def dollars_left(self) -> float: ...

    def dollars_for(self, input_tokens: int, output_tokens: int) -> float: ...

    async def ask(self, request: Request, keep: Callable[[Reply], T]) -> T:
        """`keep` gets the reply before its bill is logged, so that what is paid for is never lost.

        Raises ModelError. At a cap the run stops, so the tool must be `resumable`.
        """


class ToolContext(Protocol):
    """What the engine lends to a call."""

    @property
    def started(self) -> RunStarted:
        """The run's first event: its id (`run`), goal, owner and project."""

    @property
    def call(self) -> str:
        """This call's label."""

    @property
    def thread(self) -> str: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def sandbox(self) -> Sandbox: ...

    @property
    def gate(self) -> Gate:
        """What the run may reach. Give it to any sandbox that is opened for the run."""

    @property
    def store(self) -> Store: ...

    @property
    def blobs(self) -> Blobs: ...

    @property
    def workspace(self) -> Path:
        """The host's path, for mounting. Read and write its files through `sandbox`."""

    @property
    def folder(self) -> Path:
        """A private folder of this run on the host."""

    @property
    def tools(self) -> Sequence[Tool]:
        """The calling conversation's tools."""

    @property
    def tainted(self) -> bool:
        """Whether the run has read untrusted text."""

    @property
    def sources(self) -> tuple[str, ...]:
        """The addresses that the run has really fetched."""

    def notify(self, text: str, *, warning: bool = False) -> None:
        """Log a notice for the user."""

    def progress(self, what: str, done: int, total: int) -> None:
        """Show a bar, such as for "Reading" 40 of 150."""

    def past_call(self, name: str) -> tuple[ToolStarted, ToolFinished] | None:
        """A finished call of this run, by label or provider id."""

    async def ask(self, question: str, *, key: str = "", choices: Sequence[str] = ()) -> str:
        """Ask a person. With nobody there the run stops as `waiting`, so the tool must be `resumable`.

        A resumed call finds its answers by their order, or by `key` if it may ask in another.
        """

    async def approve(self, question: str, *, name: str, key: str) -> InputAnswered:
        """Have a person allow the next part of the work of the tool `name`. It waits as `ask` does."""

    def model(self, name: str | None = None) -> LentModel:
        """The run's main model, or one that a role names."""

    async def delegate(self, delegation: Delegation) -> ThreadFinished: ...

    async def resource(self, key: str, opener: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        """Something opened once and shared until this process stops driving the run."""


Rater = Callable[[Json, ToolContext], Awaitable[Rating]]


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    schema: Callable[[], Json]
    """Builds the JSON schema of the arguments; lazy, since most tools are never listed."""
    run: Callable[[Json, ToolContext], Awaitable[ToolResult]]
    risk: Risk | Rater = "medium"
    """Under `--approve risky`, only `high` needs a yes."""
    read_only: bool = False
    """Cannot change the workspace, so no snapshot follows."""
    resumable: bool | Callable[[Json, ToolContext], Awaitable[bool]] = False
    """Safe to run again after a crash: it has no effect, or picks up where it was."""
    concurrent: bool = False
    """Neighbouring calls to it in one reply run at the same time."""
    private: bool | Callable[[Json, ToolContext], Awaitable[bool]] = True
    """It may bring something of the user's into the run. False if it sees only the sandbox and the public web."""

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(name=self.name, description=self.description, parameters=self.schema())

    async def rate(self, arguments: Json, context: ToolContext) -> Rating:
        return Rating(self.risk) if isinstance(self.risk, str) else await self.risk(arguments, context)

    async def is_private(self, arguments: Json, context: ToolContext) -> bool:
        return self.private if isinstance(self.private, bool) else await self.private(arguments, context)

    async def can_resume(self, arguments: Json, context: ToolContext) -> bool:
        return (
            self.resumable if isinstance(self.resumable, bool) else await self.resumable(arguments, context)
        )


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *,
    name: str | None = None,
    risk: Risk | Rater = "medium",
    read_only: bool = False,
    resumable: bool | Callable[[Json, ToolContext], Awaitable[bool]] = False,
    concurrent: bool = False,
    private: bool | Callable[[Json, ToolContext], Awaitable[bool]] = True,
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None, /, *, name: str | None = None, **traits: Any
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a tool from a typed function, sync or async. Its docstring is the description.

    The function runs on the host. A parameter of type ToolContext is filled in by the engine.
    """

    def build(function: Callable[..., Any]) -> Tool:
        signature = _Signature(function)
        return Tool(
            name=name or function.__name__,
            description=" ".join((inspect.getdoc(function) or "").split()),
            schema=signature.schema,
            run=signature.run,
            **traits,
        )

    return build if function is None else build(function)


class _Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def model(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (self.hints.get(name, Any), ... if given.default is given.empty else given.default)
            for name, given in inspect.signature(self.function).parameters.items()
            if self.hints.get(name) is not ToolContext
        }
        config = ConfigDict(extra="forbid", protected_namespaces=(), coerce_numbers_to_str=True)
        with warnings.catch_warnings():
            # An argument may share its name, such as `schema`, with a method of BaseModel that is not used here.
            warnings.filterwarnings("ignore", "Field name .* shadows")
            return create_model("Arguments", __config__=config, **fields)

    def schema(self) -> Json:
        schema: Json = _lean(self.model.model_json_schema())
        return schema

    async def run(self, arguments: Json, context: ToolContext) -> ToolResult:
        fields = self.model.model_fields
        # Models often spell "not given" as null.
        given = {
            k: v for k, v in arguments.items() if v is not None or k not in fields or fields[k].is_required()
        }
        try:
            values = dict(self.model.model_validate(given))
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise WrongArguments(
                f"Wrong arguments ({faults}). The arguments are: {', '.join(fields)}."
            ) from None
        values |= {name: context for name, hint in self.hints.items() if hint is ToolContext}
        if inspect.iscoroutinefunction(self.function):
            result = await self.function(**values)
        else:
            result = await asyncio.to_thread(self.function, **values)
        if isinstance(result, ToolResult):
            return result
        if isinstance(result, BaseModel):
            result = result.model_dump(mode="json")
        return ToolResult(
            result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str)
        )


def _lean(schema: Any) -> Any:
    """Drop what costs tokens on every request and tells the model nothing."""
    if isinstance(schema, list):
        return [_lean(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    lean: Json = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            lean[key] = {name: _lean(inner) for name, inner in value.items()}
        elif key == "default":
            if value:
                lean[key] = value
        elif key != "title" and not (key == "additionalProperties" and value is False):
            lean[key] = _lean(value)
    choices = [choice for choice in lean.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        del lean["anyOf"]
        return {**choices[0], **lean}
    return lean
