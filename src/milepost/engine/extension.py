"""What a feature adds to a run. Ours and other people's do it in the same way: see docs/contributing.md."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from milepost import plugins
from milepost.config import Settings
from milepost.config.sandbox import SandboxSettings
from milepost.events import Event, RunStarted, RunStopped, ToolCall
from milepost.models.base import ModelInfo
from milepost.sandbox.base import Sandbox
from milepost.sandbox.gate import Gate
from milepost.store.base import Blobs, Store
from milepost.tools.base import Tool

if TYPE_CHECKING:
    from milepost.engine.strategy import Strategy
    from milepost.proof.findings import Findings

EVERY_PROFILE = "*"


@dataclass(frozen=True)
class OpenSandbox:
    """The run's own sandbox, or one in which its work is proved."""

    settings: Settings
    started: RunStarted
    sandbox: Sandbox
    workspace: Path
    limits: SandboxSettings
    gate: Gate


@dataclass(frozen=True)
class Stop:
    """A run that has stopped, with any status. It may be resumed, and stop again."""

    settings: Settings
    started: RunStarted
    stopped: RunStopped
    store: Store
    blobs: Blobs
    since: int
    """The number of the last event before this stretch of work."""

    def events(self, *, after: int = 0) -> Iterator[Event]:
        return self.store.events(self.started.run, after=after)


class Extension:
    """Override what you need, and give an instance as `extension` in your feature's extension.py.

    Every run loads that file, so import anything slow inside the method that needs it.
    """

    listed: ClassVar[Mapping[str, Sequence[str]]] = {}
    """Those of its tools that a profile may list, each with the profiles that always do. They cost tokens."""
    context_is_private: ClassVar[bool] = True
    """A run that starts with something of the user's asks before it reaches a new host."""

    def check(self, settings: Settings) -> None:
        """Raise UsageError to refuse a run before it starts or resumes."""

    def tools(self, settings: Settings, started: RunStarted) -> Iterable[Tool]:
        """The model reaches them through `find_tools` and `call_tool`. Asked at each search."""
        return ()

    def auditors_tools(self, settings: Settings, started: RunStarted) -> Iterable[Tool]:
        """For inputs that are no files. They get the auditor's sandbox, and must change nothing outside it."""
        return ()

    def context(self, settings: Settings, started: RunStarted) -> str:
        """Text for the system prompt. Asked once, when the run is made."""
        return ""

    def hint(self, settings: Settings, started: RunStarted) -> str:
        """A fixed line about its tools, only for the planner and the actors."""
        return ""

    def action(self, name: str) -> Tool | None:
        """A tool that can be the whole of a run, with no model and in sandboxes of its own."""
        return None

    def strategy(self, model: ModelInfo) -> Strategy | None:
        """Another way to work with a model."""
        return None

    def beside_sandbox(self, opened: OpenSandbox) -> AbstractAsyncContextManager[object]:
        """Entered when a sandbox has started, and left before it is closed."""
        return nullcontext()

    def examine(self, findings: Findings) -> None:
        """Add to the receipt, before the audit: `notes`, `assumed`, or `take_as_read`. May be asked many times."""

    def after_run(self, stop: Stop) -> None:
        """The result is logged already, so an error here is only shown. Called in a thread."""


def installed() -> list[Extension]:
    return [module.extension for module in plugins.modules("extension")]


def tool_for(action: ToolCall | None) -> Tool | None:
    """None for an ordinary run, and for one that only makes a call of the actor's."""
    offered = (extension.action(action.name) for extension in installed()) if action else ()
    return next(filter(None, offered), None)


def does_a_job(action: ToolCall) -> bool:
    """It makes files and gets a verdict, as a run with a goal does. Others only store something, such as a tool."""
    tool = tool_for(action)
    return tool is not None and not tool.read_only
