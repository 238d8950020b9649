"""A run being driven by this process: its log, and the live things that the log cannot hold."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from milepost import prompts, secrets
from milepost.config import Settings
from milepost.engine import extension
from milepost.engine.budget import Budget
from milepost.engine.roster import Roster
from milepost.engine.state import RunState
from milepost.events import (
    Delta,
    Event,
    InputAnswered,
    InputRequested,
    Json,
    Notice,
    SnapshotTaken,
    UserMessage,
)
from milepost.messages import coded
from milepost.sandbox.base import Project, Sandbox, Writes
from milepost.sandbox.gate import Gate
from milepost.sandbox.project import secret_mask_of
from milepost.store.base import Blobs, E, Store, Writer
from milepost.store.snapshots import Snapshots
from milepost.store.trees import changes
from milepost.tools.base import Tool

if TYPE_CHECKING:
    from milepost.engine.strategy import Strategy
    from milepost.proof.verdict import Proved
    from milepost.sandbox.project.host_files import HostFiles
    from milepost.sandbox.project.secret_mask import SecretMask

_HINTED = ("planner", "actor")
_FROM_THE_SANDBOX = {
    "tool_finished": {"output", "data", "addresses"},
    "check_ran": {"output"},
    "proof_ran": {"notes", "figures", "data"},
    "thread_started": {"prompt"},
    "message_added": {"text"},
    "notice": {"text", "values"},
    "input_requested": {"arguments"},
    "run_stopped": {"reason", "values", "proof"},
}
"""Where a workspace's secrets could enter the log. A model that never sees them cannot repeat them."""

T = TypeVar("T")
Listener = Callable[[Event | Delta], None]
Person = Callable[[InputRequested], Awaitable[InputAnswered | None]]
"""Answers a request, or returns None to leave it open."""


class Gatekeeping(Protocol):
    """What the rest of the engine needs of `gatekeeper.Gatekeeper`."""

    def hear(self, event: Event) -> None: ...

    def tell(self, news: str) -> None: ...

    def vouched_for(self, call: str, output: str) -> tuple[str, ...]: ...

    async def settle(self, earlier: Sequence[InputRequested] = ()) -> str: ...

    def raise_halt(self, *, waiting: bool = True) -> None: ...

    async def close(self) -> None: ...


@dataclass
class Run:
    state: RunState
    settings: Settings
    store: Store
    blobs: Blobs
    writer: Writer
    folder: Path
    workspace: Path
    sandbox: Sandbox
    models: Roster
    strategy: Callable[[str | None], Strategy]
    """For the model of that name, or the main one."""
    budget: Budget
    snapshots: Snapshots
    user_tools: Sequence[Tool]
    listener: Listener
    person: Person | None
    patience: float
    """Seconds to wait for an answer through the inbox before stopping as `waiting`."""
    cleanup: AsyncExitStack
    gate: Gate
    gatekeeper: Gatekeeping = field(init=False)
    host_files: HostFiles | None = None
    project: Project | None = None
    mask: SecretMask | None = None
    warm: bool = False
    """The Python kernel has lived on since the run's last stop."""
    proved: tuple[object, Proved] | None = None
    """The last proof, with what it was about, which spares the stop from going through it again."""
    waiting: int = 0
    actions: int = 0
    """Actions in progress, or cut off before their snapshot."""
    failed_summaries: int = 0
    unpriced: set[str] = field(default_factory=set)
    """The models whose lack of a price the user has been told of."""
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while the inbox is read."""
    _snapshotting: asyncio.Lock = field(default_factory=asyncio.Lock)
    _scan: asyncio.Future[str] | None = None
    _unconfined: int = 0
    _writes: Writes | None = None
    """What the sandbox has written that the last snapshot may not hold. None if that is not known."""
    _resources: dict[str, Any] = field(default_factory=dict)
    _opening: dict[str, asyncio.Lock] = field(default_factory=dict)

    @property
    def has_full_planner(self) -> bool:
        """The plan is in the hands of a model that can write checks for it, and revise them."""
        return self.state.planned_by != "engine" and self.planner_can_plan

    @property
    def planner_can_plan(self) -> bool:
        return self.strategy(self.settings.roles.planner).plans

    @property
    def may_ask_for_plan(self) -> bool:
        """Once for each message, so that a planner and an actor cannot pass it to and fro."""
        return self.settings.plan.enabled and self.planner_can_plan and not self.state.asked_for_plan

    def strategy_of(self, thread: str) -> Strategy:
        return self.strategy(self.state.threads[thread].model if thread in self.state.threads else None)

    def emit(self, event: E) -> E:
        """The one way that anything happens: log it, fold it into the state, tell the listener."""
        if self.mask and (names := _FROM_THE_SANDBOX.get(event.type)):
            fields = event.model_dump()
            hidden = {name: self.mask.hide_json(fields[name]) for name in names}
            event = cast(E, type(event).model_validate(fields | hidden))
        stored = self.writer.append(without_secrets(event))
        self.state.apply(stored)
        self.gatekeeper.hear(stored)
        self.listener(stored)
        return stored

    def hide(self, text: str) -> str:
        return self.mask.hide(text) if self.mask else text

    def notify(self, text: str, *, warning: bool = False, thread: str | None = None) -> None:
        self.emit(Notice(text=text, level="warning" if warning else "info", thread=thread))

    def prompt(self, name: str, **values: Any) -> str:
        network = self.settings.sandbox.network != "none"
        values["hosts"] = self.settings.sandbox.allow_hosts
        started = self.state.started
        hints = [each.hint(self.settings, started) for each in extension.installed() if name in _HINTED]
        context = "\n\n".join(filter(None, [*hints, started.context]))
        return prompts.render(name, folder=self.settings.prompts, network=network, context=context, **values)

    @asynccontextmanager
    async def acting(self, *, confined: bool = True) -> AsyncIterator[None]:
        """Around anything that may change files. In the user's folder, what others change is kept apart.

        What is `confined` writes only from inside the run's sandbox.
        """
        if self.state.started.workspace and not self.actions:
            await self.snapshot(uncertain=True)
        allowed = [name for request in self.state.exposure.permissions for name in request.unlocks]
        if self.host_files and self.host_files.lift(allowed):
            await self.sandbox.close()  # The next use starts it with the right mounts.
        self.actions += 1
        self._unconfined += not confined
        yield
        if self.host_files:
            self.tell_renamed(aside := await asyncio.to_thread(self.host_files.sweep))
            if aside and await self.note_writes() and self._writes:
                own = frozenset(new for old, new in aside.items() if self._writes.covers(old))
                self._writes |= Writes(own, own)
        await self.snapshot()
        self._unconfined -= not confined
        self.actions -= 1

    def tell_renamed(self, aside: dict[str, str]) -> None:
        for path, renamed in aside.items():
            self.notify(coded("project.set_aside", path=path, aside=renamed), warning=True)
            self.gatekeeper.tell(f"{path} was renamed to {renamed}: write_file can ask the user to allow it.")

    async def note_writes(self) -> Writes | None:
        """Ask the sandbox what it wrote, which it forgets when it is closed."""
        fresh = await self.sandbox.writes() if self.state.started.workspace else None
        self._writes = self._writes | fresh if self._writes and fresh and not self._unconfined else None
        return fresh

    async def snapshot(self, *, outside: bool = False, uncertain: bool = False) -> None:
        uncertain = uncertain and bool(self.state.started.workspace)
        async with self._snapshotting:
            await self.note_writes()
            tree = await self._take()
            # What was written during the scan may show in this snapshot or in the next.
            during = await self.note_writes()
            if self._writes and not outside and (old := self.state.tree) and old != tree:
                from milepost.engine.authorship import apportion

                theirs, both = await asyncio.to_thread(
                    apportion, self.blobs, old, tree, self._writes, self.workspace
                )
                self._log_tree(theirs, outside=False, uncertain=True, foreign=True)
                self._log_tree(both, outside=False, uncertain=True)
            self._log_tree(tree, outside=outside, uncertain=uncertain)
            self._writes = during

    async def hand_in(self, message: UserMessage, parcel: Json) -> None:
        """Put a message's files in the workspace, and log it. A call may be at work meanwhile."""
        from milepost.engine.attachments import grafted, unpack

        async with self._snapshotting:
            paths = await asyncio.to_thread(
                unpack, self.blobs, parcel, self.folder / "arriving", self.workspace
            )
            self.mask = await asyncio.to_thread(secret_mask_of, self.workspace, self.settings)
            now = await self._take()
            self._log_tree(grafted(self.blobs, self.state.tree or now, now, paths), outside=True)
            self.emit(message.model_copy(update={"files": tuple(paths)}))

    async def _take(self) -> str:
        if self._scan and not self._scan.done():
            # A cancelled step leaves its scan running in a thread, and two must not overlap.
            await asyncio.wait([self._scan])
        self._scan = asyncio.get_running_loop().run_in_executor(None, self.snapshots.take)
        return await asyncio.shield(self._scan)

    def _log_tree(self, tree: str, *, outside: bool, uncertain: bool = False, foreign: bool = False) -> None:
        if tree != self.state.tree:
            changed = tuple(change.path for change in changes(self.blobs, self.state.tree, tree)[:100])
            self.emit(
                SnapshotTaken(
                    tree=tree, changed=changed, outside=outside, uncertain=uncertain, foreign=foreign
                )
            )

    async def resource(self, key: str, opener: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        async with self._opening.setdefault(key, asyncio.Lock()):
            if key not in self._resources:
                self._resources[key] = await self.cleanup.enter_async_context(opener())
        return cast(T, self._resources[key])


def without_secrets(event: E) -> E:
    # Text that UTF-8 cannot hold fails here, and is mended below.
    with suppress(ValueError):
        if not secrets.in_json(event.model_dump_json()):
            return event
    return cast(E, type(event).model_validate(secrets.redact_json(event.model_dump())))
