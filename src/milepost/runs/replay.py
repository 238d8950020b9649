"""Runs a log's calls again in a fresh sandbox, with no model, and compares the results."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, cast

from milepost import secrets
from milepost.config import Settings
from milepost.engine import dispatch
from milepost.engine.calls import attempt
from milepost.engine.core import Engine
from milepost.engine.gatekeeper import gate_of
from milepost.engine.project import look_over
from milepost.engine.state import RunState
from milepost.engine.stuck import without_clock
from milepost.errors import UsageError
from milepost.events import Json, RunStarted, SnapshotTaken, ToolFinished, ToolStarted
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import Sandbox, SandboxSpec
from milepost.store.base import Blobs
from milepost.store.placing import restore
from milepost.store.snapshots import Snapshots
from milepost.store.trees import changes
from milepost.store.workspace import open_inside
from milepost.tools.base import ToolContext

_BOOKKEEPING = ("plan", "revise_plan", "submit", "task")


@dataclass(frozen=True)
class Comparison:
    subject: str
    verdict: Literal["same", "differs", "skipped"]
    recorded: str = ""
    replayed: str = ""
    """For a skipped call, the reason."""


@dataclass
class _Context:
    """The part of ToolContext that the sandbox's tools use."""

    started: RunStarted
    settings: Settings
    sandbox: Sandbox
    blobs: Blobs
    calls: dict[str, tuple[ToolStarted, ToolFinished]] = field(default_factory=dict)

    def past_call(self, name: str) -> tuple[ToolStarted, ToolFinished] | None:
        return self.calls.get(name)


async def execute(
    engine: Engine, run: str, settings_changes: Json, *, risky: bool
) -> AsyncIterator[Comparison]:
    state = engine.state(run)
    settings = engine.settings_of(state, settings_changes)
    with tempfile.TemporaryDirectory(prefix="milepost-replay-") as scratch:
        workspace = Path(scratch, "workspace")
        workspace.mkdir()
        original, sealed = engine.folders.workspace(state.started), state.started.sealed
        project, mask = await look_over(state.started, original, Path(scratch, "unused"), settings)
        project = replace(project, borrowed=True) if project and original.is_dir() else None
        sandbox = open_sandbox(
            SandboxSpec(
                settings.sandbox,
                workspace,
                Path(scratch, "sandbox"),
                project=project,
                gate=gate_of(state, settings),
            )
        )
        context = _Context(state.started, settings, sandbox, engine.blobs)
        begun: dict[str, ToolStarted] = {}
        try:
            await sandbox.start()
            for event in engine.store.events(run):
                if isinstance(event, SnapshotTaken) and (event.outside or event.seq == 2):
                    for name in {*restore(engine.blobs, event.tree, workspace)}.intersection(sealed):
                        _lend(original, name, workspace)
                elif isinstance(event, ToolStarted):
                    begun[event.call] = event
                elif isinstance(event, ToolFinished) and event.name not in _BOOKKEEPING:
                    call, subject = begun[event.call], f"{event.call} {event.name}"
                    context.calls[event.call] = (call, event)
                    if reason := _reason_to_skip(state, call, event, risky):
                        yield Comparison(subject, "skipped", replayed=reason)
                        continue
                    result = await attempt(
                        dispatch.SANDBOX_TOOLS[call.name], call.arguments, cast(ToolContext, context)
                    )
                    output = secrets.redact_json(mask.hide(result.output) if mask else result.output)
                    recorded = engine.blobs.get(event.blob).decode() if event.blob else event.output
                    then, now = without_clock(recorded), without_clock(output)
                    # An approved call's result may start with a word from the person.
                    alike = then.endswith(now) if event.call in state.answers else then == now
                    same = alike and result.ok == (event.outcome == "ok")
                    yield Comparison(subject, "same" if same else "differs", recorded, output)
        finally:
            await sandbox.close()
        for change in changes(
            engine.blobs, state.tree, Snapshots(engine.blobs, workspace, withheld=sealed).take()
        ):
            # A notebook's cells get new ids each time.
            if not change.path.endswith(".ipynb"):
                yield Comparison(f"file {change.path} ({change.kind})", "differs")


def _lend(original: Path, name: str, workspace: Path) -> None:
    """A file with secrets is in no snapshot, so the user's own stands in."""
    with suppress(UsageError, FileExistsError), open_inside(original, name) as source:
        with (workspace / name).open("xb") as copy:
            shutil.copyfileobj(source, copy)
        shutil.copystat(original / name, workspace / name)


def _reason_to_skip(state: RunState, call: ToolStarted, result: ToolFinished, risky: bool) -> str:
    if result.outcome in ("denied", "unknown") or result.data.get("invalid"):
        return "it did not run to an end the first time"
    if call.name not in dispatch.SANDBOX_TOOLS or state.threads[call.thread or ""].started.role not in (
        "planner",
        "actor",
        "subagent",
    ):
        return "it acts outside the run's sandbox"
    return "it is rated high; add --risky to run it" if call.risk == "high" and not risky else ""
