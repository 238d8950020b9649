"""A ToolContext for testing tools without the engine, over a real sandbox, store and blob folder.

async with open_context(tmp_path, sandbox={"timeout": 2}) as context:
    result = await context.use(shell, command="ls")
"""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

from milepost.config import Settings
from milepost.events import RunStarted, ToolFinished, ToolStarted
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec
from milepost.sandbox.gate import Gate
from milepost.store.blobs import FolderBlobs
from milepost.store.sqlite import SqliteStore


class Context:
    """Set `answers`, `tools`, `tainted` or `delegate` as a test needs; read `notices` and `questions`."""

    thread = "t1"

    def __init__(self, root, settings, run, in_place, mounts, stack):
        self.settings = settings
        self.workspace, self.folder = root / "workspace", root / "runs" / run
        self.workspace.mkdir(parents=True, exist_ok=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.started = RunStarted(
            run=run, goal="A test.", workspace=str(self.workspace) if in_place else None
        )
        self.store, self.blobs = SqliteStore(root / "home"), FolderBlobs(root / "home" / "blobs")
        stack.callback(self.store.close)
        self.store.create(run, [self.started])
        self.gate = Gate(private=False)
        self.sandbox = open_sandbox(
            SandboxSpec(settings.sandbox, self.workspace, self.folder / "sandbox", mounts, gate=self.gate)
        )
        stack.push_async_callback(self.sandbox.close)
        self.tools, self.tainted, self.sources = [], False, ()
        self.notices, self.questions, self.answers = [], [], []
        self._calls, self._resources, self._stack = {}, {}, stack
        self._opening = {}

    @property
    def call(self):
        """The label of the call in progress, or of the next one."""
        return f"c{len(self._calls) + 1}"

    async def use(self, tool, /, **arguments):
        """Run a tool and remember the call. A ToolError is raised, not turned into a result."""
        result = await tool.run(arguments, self)
        self.tainted = self.tainted or result.untrusted
        kept = {name: getattr(result, name) for name in ("output", "images", "untrusted", "sources", "data")}
        self.record(tool.name, arguments, outcome="ok" if result.ok else "error", **kept)
        return result

    def record(self, name, arguments=None, *, outcome="ok", **finished):
        """Add a past call and return its label."""
        label = self.call
        self._calls[label] = (
            ToolStarted(call=label, name=name, arguments=arguments or {}),
            ToolFinished(call=label, name=name, outcome=outcome, **finished),
        )
        return label

    def past_call(self, name):
        return self._calls.get(name)

    def notify(self, text, *, warning=False):
        self.notices.append(text)

    async def ask(self, question):
        self.questions.append(question)
        return self.answers.pop(0)

    async def delegate(self, delegation):
        raise AssertionError("Delegation needs the engine; set `context.delegate` or test through a run.")

    async def resource(self, key, opener):
        async with self._opening.setdefault(key, asyncio.Lock()):
            if key not in self._resources:
                self._resources[key] = await self._stack.enter_async_context(opener())
            return self._resources[key]


@asynccontextmanager
async def open_context(root, *, run="r1", in_place=False, mounts=(), **settings):
    """`settings` are sections of Settings. The sandbox starts on first use, with no network unless asked."""
    settings["sandbox"] = {"network": "none", **settings.get("sandbox", {})}
    async with AsyncExitStack() as stack:
        yield Context(root, Settings.model_validate(settings), run, in_place, mounts, stack)
