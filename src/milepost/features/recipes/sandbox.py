"""A fresh sandbox in which a recipe runs. Only a result that has passed is copied out of it."""

from __future__ import annotations

import asyncio
import compileall
import hashlib
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from milepost.config import paths
from milepost.disk import private_folder, remove_tree
from milepost.events import Json
from milepost.features.recipes import key_figures
from milepost.features.recipes.format import SCRIPT, Recipe, Shape
from milepost.features.recipes.shelf import copy
from milepost.messages import coded
from milepost.sandbox import open_sandbox
from milepost.sandbox.backend import GUEST
from milepost.sandbox.base import Mount, Sandbox, SandboxSpec
from milepost.store.nofollow import open_folder
from milepost.store.workspace import open_inside
from milepost.tools.base import ToolContext, ToolError

Serve = Callable[[Json], Awaitable[Json]]
"""Answers a script's request for a tool or for commentary."""
_LONGEST_TEXT = 40_000
_MOST_READ = 60


@dataclass
class Outcome:
    ok: bool
    printed: str
    errors: str
    declared: dict[str, str] = field(default_factory=dict)
    """What the script named with `figure`."""
    digests: dict[str, str] = field(default_factory=dict)
    """Of each file that it made or changed."""
    opened: dict[str, Json] = field(default_factory=dict)
    bare: list[tuple[str, str]] = field(default_factory=list)
    """Each number that it printed by itself, with the expression that gave it."""

    @property
    def complaint(self) -> str:
        return self.errors or self.printed.strip()[-1000:] or "Exit code 1."

    @property
    def said(self) -> str:
        lines = (f"{label}: {text}" for label, text in self.declared.items() if text not in self.printed)
        return "\n".join([self.printed.rstrip(), *lines]).strip()

    @cached_property
    def texts(self) -> dict[str, str]:
        return {name: found["text"] for name, found in self.opened.items()} | {"": self.said[:_LONGEST_TEXT]}

    @cached_property
    def figures(self) -> list[key_figures.Labelled]:
        return key_figures.labelled(self.texts)

    @cached_property
    def named(self) -> dict[str, str]:
        """The figures that can be found again in another run, by their labels."""
        return key_figures.by_label([*((figure.label, figure.text) for figure in self.figures), *self.bare])

    def figures_in(self, file: str) -> tuple[str, ...]:
        return tuple(figure.text for figure in self.figures if figure.file == file)


@dataclass
class RecipeSandbox:
    context: ToolContext
    work: Path
    sandbox: Sandbox

    def put(self, source: Path, path: str) -> None:
        """Only before anything has run here, as it may follow a link that a script has left."""
        copy(source, self.work / path)

    async def call(self, function: str, seconds: float | None = None, /, **arguments: Any) -> Any:
        seconds = seconds or self.context.settings.sandbox.max_timeout
        return await self.sandbox.call("recipes.worker_calls", function, arguments, timeout=seconds)

    async def describe(self, path: str) -> Shape:
        return Shape.model_validate(await self.call("describe", path=path))

    async def read(self, names: Sequence[str]) -> dict[str, Json]:
        return dict(await self.call("read", names=names[:_MOST_READ], longest=_LONGEST_TEXT)) if names else {}

    async def run(self, recipe: Recipe, places: Mapping[str, str], serve: Serve) -> Outcome:
        """`recipe` has its blanks filled in, and its inputs are at `places`."""
        for name, text in recipe.files.items():
            await self.sandbox.write(name, text.encode())
        before, declared, bare = await self.call("digests"), {}, []
        step = await self.call("start", name=SCRIPT, source=recipe.script, orders=_orders(recipe, places))
        while request := step.get("request"):
            if request["kind"] == "figure":
                declared[request["label"]] = request["text"]
            elif request["kind"] == "printed":
                bare.append((request["label"], request["text"]))
            own = request["kind"] in ("figure", "printed", "template")
            step = await self.call("reply", answer={"text": recipe.template} if own else await serve(request))
        if not step["ok"]:
            return Outcome(False, step["output"], step["errors"])
        wanted = recipe.manifest.outputs
        after: dict[str, str] = await self.call("digests")
        made = {
            name: digest for name, digest in after.items() if before.get(name) != digest or name in wanted
        }
        shown = sorted(
            (n for n in made if not n.startswith("downloads/")), key=lambda n: (n not in wanted, n)
        )
        return Outcome(True, step["output"], step["errors"], declared, made, await self.read(shown), bare)

    async def check(self, recipe: Recipe, name: str, places: Mapping[str, str]) -> Outcome:
        seconds, source = self.context.settings.plan.check_timeout, recipe.checks[name]
        step = await self.call("start", seconds, name=name, source=source, orders=_orders(recipe, places))
        while "request" in step:
            step = await self.call(
                "reply", seconds, answer={"text": "", "error": "A check can call no tool."}
            )
        return Outcome(step["ok"], step["output"], step["errors"])

    def deliver(self, name: str, workspace: Path, target: str) -> None:
        """No link is followed at either end, and a reader sees the old file or the new one."""
        *folders, last = target.split("/")
        with ExitStack() as held:
            source = held.enter_context(open_inside(self.work, name))
            parent = held.enter_context(open_folder(workspace))
            for folder in folders:
                with suppress(FileExistsError):
                    os.mkdir(folder, dir_fd=parent)
                parent = held.enter_context(open_folder(folder, parent))
            draft = f".milepost-{os.urandom(4).hex()}"
            with os.fdopen(
                os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parent), "wb"
            ) as file:
                shutil.copyfileobj(source, file)
            os.replace(draft, last, src_dir_fd=parent, dst_dir_fd=parent)


def _orders(recipe: Recipe, places: Mapping[str, str]) -> dict[str, list[list[str]]]:
    return {
        places[key]: [
            [c.name for c in table.columns] for shape in each.shapes[::-1] for table in shape.tables
        ]
        for key, each in recipe.manifest.inputs.items()
        if key in places
    }


@asynccontextmanager
async def scratch(context: ToolContext) -> AsyncIterator[Path]:
    private_folder(context.folder)
    folder = Path(tempfile.mkdtemp(prefix="recipe-", dir=context.folder))
    try:
        yield folder
    finally:
        await asyncio.to_thread(remove_tree, folder, ignore_errors=True)


@asynccontextmanager
async def open_recipe_sandbox(
    context: ToolContext, packages: Sequence[str] = ()
) -> AsyncIterator[RecipeSandbox]:
    settings = context.settings.sandbox
    _compile_guest()
    mounts = (Mount(await _installed(context, packages), "/recipe/packages"),) if packages else ()
    async with scratch(context) as folder:
        (folder / "work").mkdir()
        sandbox = open_sandbox(
            SandboxSpec(
                settings, folder / "work", folder / "state", mounts, context.notify, gate=context.gate
            )
        )
        box = RecipeSandbox(context, folder / "work", sandbox)
        try:
            for mount in mounts:
                seen_as = str(mount.source) if settings.backend == "none" else mount.target
                await box.call("use_packages", folder=seen_as)
            yield box
        finally:
            await sandbox.close()


@cache
def _compile_guest() -> None:
    """A sandbox can store no bytecode, so in a checkout it would compile these for every run."""
    if os.access(GUEST, os.W_OK):
        compileall.compile_dir(GUEST, quiet=2)


async def _installed(context: ToolContext, packages: Sequence[str]) -> Path:
    """Each account installs a list once. An installer runs others' code, so accounts share nothing."""
    settings = context.settings.sandbox
    key = repr(
        (context.started.owner, settings.backend, settings.image, sorted(packages), sys.version_info[:2])
    )
    folder = paths.cache() / "recipes" / hashlib.sha256(key.encode()).hexdigest()[:20]
    if folder.is_dir():
        return folder
    context.notify(coded("recipe.installing", packages=", ".join(packages)))
    async with open_recipe_sandbox(context) as box:
        command = shlex.join(["python", "-m", "pip", "install", "--quiet", "--target", "packages", *packages])
        result = await box.sandbox.run(command, timeout=settings.max_timeout, max_output=1500)
        if result.exit_code != 0:
            raise ToolError(f"The recipe's packages could not be installed.\n{result.output}")
        await box.sandbox.close()
        private_folder(folder.parent)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging, suppress(OSError):
            if not (box.work / "packages").is_symlink():
                shutil.copytree(box.work / "packages", Path(staging, "new"), symlinks=True).rename(folder)
    if not folder.is_dir():
        raise ToolError(f"The recipe's packages could not be kept in {folder.parent}. Free some space.")
    return folder
