"""A fresh sandbox in which a recipe runs. Only a result that has passed is copied out of it."""

from __future__ import annotations

import asyncio
import compileall
import errno
import hashlib
import os
import shlex
import shutil
import stat
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from milepost.config import paths
from milepost.disk import disk_errors, private_folder, remove_tree
from milepost.engine.references import written
from milepost.events import Json
from milepost.features.recipes import causes, key_figures
from milepost.features.recipes.format import SCRIPT, Recipe
from milepost.features.recipes.shapes import Shape
from milepost.features.recipes.shelf import copy
from milepost.guest.kernel.expressions import split
from milepost.messages import coded
from milepost.proof import file_roles
from milepost.proof.references import references_in
from milepost.sandbox import open_sandbox
from milepost.sandbox.backend import GUEST
from milepost.sandbox.base import Mount, Sandbox, SandboxSpec
from milepost.store.nofollow import open_folder
from milepost.store.workspace import open_inside
from milepost.tools.base import ToolContext, ToolError
from milepost.tools.records import as_data, gathered

Serve = Callable[[Json], Awaitable[Json]]
"""Answers a script's request for a tool or for commentary."""
INPUTS = ".inputs"
"""The inputs as they were before the script ran."""
_LONGEST_TEXT = 40_000
_MOST_READ = 200
_LONG_FILE = 2**20


@dataclass
class Outcome:
    ok: bool
    printed: str
    errors: str
    failure: Json = field(default_factory=dict)
    declared: dict[str, str] = field(default_factory=dict)
    """What the script named with `figure`."""
    referred: dict[str, key_figures.Labelled] = field(default_factory=dict)
    """The numbers that references gave, by their expressions."""
    digests: dict[str, str] = field(default_factory=dict)
    """Of each file that it made or changed."""
    opened: dict[str, Json] = field(default_factory=dict)
    record: Json = field(default_factory=dict)
    answer: str = ""
    copies: dict[str, str] = field(default_factory=dict)
    """From a report to the one of which it is another format."""

    @property
    def complaint(self) -> str:
        return self.errors or self.printed.strip()[-1000:] or "Exit code 1."

    @property
    def why(self) -> dict[str, str]:
        """The values of a note that says why it failed."""
        return {"cause": causes.of_program(self.failure), "output": self.complaint[-1500:]}

    @property
    def said(self) -> str:
        said = self.answer or self.printed
        lines = (f"{label}: {text}" for label, text in self.declared.items() if text not in said)
        return "\n".join([said.rstrip(), *lines]).strip()

    @cached_property
    def texts(self) -> dict[str, str]:
        texts = {name: found.get("text", "") for name, found in self.opened.items()} | {"": self.said}
        return {name: text[:_LONGEST_TEXT] for name, text in texts.items()}

    @property
    def gist(self) -> object:
        """Equal for two results that say the same."""
        tables = {
            name: [table["digest"] for table in found.get("tables", ())]
            for name, found in self.opened.items()
        }
        return self.texts, tables, {n: d for n, d in self.digests.items() if file_roles.suffix(n) == ".png"}

    @property
    def with_figures(self) -> list[str]:
        read = (name for name, found in self.opened.items() if self.figures_in(name) or found.get("tables"))
        return [name for name in read if not file_roles.is_source(name)]

    @cached_property
    def figures(self) -> list[key_figures.Labelled]:
        return key_figures.labelled(self.texts)

    @cached_property
    def named(self) -> dict[str, str]:
        """The figures that can be found again in another run, by their labels."""
        # A reference has a name of its own. Other figures have only the words before them.
        own = [(name, figure.text) for name, figure in reversed(self.referred.items())]
        given = {text for _, text in own}
        read = ((figure.label, figure.text) for figure in self.figures if figure.text not in given)
        return key_figures.by_label([*own, *read])

    @cached_property
    def _by_label(self) -> dict[str, key_figures.Labelled]:
        return {} if self.declared else {figure.label: figure for figure in self.figures} | self.referred

    @cached_property
    def around(self) -> dict[str, key_figures.Around]:
        """The words by which a person knows each of those."""
        return {label: figure.around for label, figure in self._by_label.items()}

    def subjects(self, labels: Iterable[str]) -> dict[str, str]:
        return {label: self._by_label[label].subject for label in labels if label in self._by_label}

    def main(self, labels: Iterable[str]) -> dict[str, str]:
        main = self.declared or {label: self.named[label] for label in labels if label in self.named}
        return main or dict(list(self.named.items())[: key_figures.MOST_MAIN])

    def figures_in(self, file: str) -> tuple[str, ...]:
        return tuple(figure.text for figure in self.figures if figure.file == file)


@dataclass
class RecipeSandbox:
    context: ToolContext
    work: Path
    sandbox: Sandbox
    written: dict[str, list[str]] = field(default_factory=dict)
    """The inputs that each auditor's program has changed."""
    told: dict[str, list[str]] = field(default_factory=dict)
    """For each of those programs, the rows that its queries showed and did not save."""

    def put(self, source: Path, path: str) -> None:
        """Only before anything has run here, as it may follow a link that a script has left."""
        copy(source, self.work / path)

    async def call(self, function: str, seconds: float | None = None, /, **arguments: Any) -> Any:
        seconds = seconds or self.context.settings.sandbox.max_timeout
        return await self.sandbox.call("recipes.worker_calls", function, arguments, timeout=seconds)

    async def describe(self, path: str, code: str = "") -> Shape:
        """`code` is about to run. A long file is read by a worker of its own while that code's libraries load."""
        if not (code and (self.work / path).lstat().st_size > _LONG_FILE):
            return Shape.model_validate(await self.call("describe", path=path))
        seconds = self.context.settings.sandbox.max_timeout
        shape, _ = await asyncio.gather(
            self.sandbox.call("recipes.shapes", "describe", {"path": path}, timeout=seconds),
            self.call("warm_up", source=code),
        )
        return Shape.model_validate(shape)

    async def read(self, names: Sequence[str]) -> dict[str, Json]:
        return dict(await self.call("read", names=names[:_MOST_READ])) if names else {}

    async def run(self, recipe: Recipe, places: Mapping[str, str], serve: Serve, role: str) -> Outcome:
        """`recipe` has its blanks filled in, and its inputs are at `places`. Only a `script` is recorded."""
        await self.call("lay", source=".", target=INPUTS, names=list(places.values()))
        for name, text in recipe.files.items():
            await self.sandbox.write(name, text.encode())
        before, found = await self.call("digests"), Outcome(True, "", "")
        step = await self.call(
            "start", name=SCRIPT, source=recipe.script, orders=_orders(recipe, places), role=role
        )
        while request := step.get("request"):
            own = _answer_to(request, recipe, found)
            step = await self.call("reply", answer=await serve(request) if own is None else own)
        if not step["ok"]:
            return Outcome(False, step["output"], step["errors"], step["failure"])
        wanted = recipe.manifest.outputs
        after: dict[str, str] = await self.call("digests")
        found.digests = {
            name: digest for name, digest in after.items() if before.get(name) != digest or name in wanted
        }
        shown = sorted(
            (n for n in found.digests if not n.startswith("downloads/")), key=lambda n: (n not in wanted, n)
        )
        found.printed, found.errors = "" if recipe.manifest.quiet else step["output"], step["errors"]
        found.opened = await self.read(shown)
        return found

    async def audit(
        self, recipe: Recipe, name: str, source: str, places: Mapping[str, str], folder: str
    ) -> Json:
        """Its `values`, and its `errors`."""
        before, found = await self.call("digests", folder=folder), None
        step = await self.call(
            "start",
            name=f"audit/{name}",
            source=source,
            orders=_orders(recipe, places),
            role="audit",
            folder=folder,
        )
        while request := step.get("request"):
            found = request if request["kind"] == "values" else found
            step = await self.call(
                "reply", answer={"text": "", "error": "An auditor's program can call no tool."}
            )
        after = await self.call("digests", folder=folder)
        self.written[name] = [path for path in before if after.get(path) != before[path]]
        return found or {"errors": [step["failure"]]}

    async def check(self, recipe: Recipe, name: str, places: Mapping[str, str]) -> Outcome:
        seconds, source = self.context.settings.plan.check_timeout, recipe.checks[name]
        step = await self.call("start", seconds, name=name, source=source, orders=_orders(recipe, places))
        while "request" in step:
            step = await self.call(
                "reply", seconds, answer={"text": "", "error": "A check can call no tool."}
            )
        return Outcome(step["ok"], step["output"], step["errors"], step["failure"])

    def deliver(self, targets: Mapping[str, str], workspace: Path) -> None:
        """All of the files, or none: each is written whole before any takes its name. No link is followed."""
        with disk_errors("deliver the results"), ExitStack() as held:
            parents: dict[tuple[str, ...], int] = {(): held.enter_context(open_folder(workspace))}
            drafts = []
            for name, target in targets.items():
                *folders, last = target.split("/")
                for depth, folder in enumerate(folders):
                    if (inner := tuple(folders[: depth + 1])) not in parents:
                        with suppress(FileExistsError):
                            os.mkdir(folder, dir_fd=parents[inner[:-1]])
                        parents[inner] = held.enter_context(open_folder(folder, parents[inner[:-1]]))
                parent, draft = parents[tuple(folders)], f".milepost-{os.urandom(4).hex()}"
                with suppress(FileNotFoundError):
                    if stat.S_ISDIR(os.lstat(last, dir_fd=parent).st_mode):
                        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), target)
                file = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parent)
                held.callback(_discard, draft, parent)
                with os.fdopen(file, "wb") as new, open_inside(self.work, name) as source:
                    shutil.copyfileobj(source, new)
                drafts.append((draft, last, parent))
            for draft, last, parent in drafts:
                os.replace(draft, last, src_dir_fd=parent, dst_dir_fd=parent)


def _discard(name: str, folder: int) -> None:
    with suppress(FileNotFoundError):
        os.unlink(name, dir_fd=folder)


def _answer_to(request: Json, recipe: Recipe, found: Outcome) -> Json | None:
    """None for what only a server can answer."""
    match request["kind"]:
        case "figure":
            found.declared[request["label"]] = request["text"]
        case "answer":
            so_far = f"{found.answer}\n\n" if found.answer and request.get("add") else ""
            found.answer = so_far + request["text"]
        case "record":
            found.record = as_data(gathered([request["record"]]))
        case "references":
            return {"expressions": [match["expression"].strip() for match in references_in(request["text"])]}
        case "fill":
            return {"text": _filled(request, found)}
        case "tool" if request["name"] == "write_report":
            path = PurePosixPath(str(request["arguments"].get("path")))
            forms = [
                str(path),
                *(f"{path.parent / path.stem}.{each}" for each in request["arguments"].get("also") or ()),
            ]
            # A PDF keeps the least of a text's structure.
            first = min(forms, key=lambda each: (each.endswith((".pdf", ".pptx")), each))
            found.copies |= {each: first for each in forms if each != first}
            return None
        case "tool" | "commentary":
            return None
    return {"text": recipe.template}


def _filled(request: Json, found: Outcome) -> str:
    template, text, end, references = str(request["text"]), "", 0, []
    for match in references_in(template):
        value = request["values"][expression := match["expression"].strip()]
        text, end = text + template[end : match.start()], match.end()
        filled = value.get("text") or written(value["value"], request["for_a_program"])
        if not request["for_a_program"]:
            span = range(len(text), len(text) + len(filled))
            references.append(key_figures.Filled(split(expression)[0].strip(), value["value"], span))
        text += filled
    text += template[end:]
    found.referred |= dict(reversed(key_figures.referred(text, references).items()))
    return text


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
                settings,
                folder / "work",
                folder / "state",
                mounts,
                context.notify,
                gate=context.gate,
                zone=context.settings.timezone,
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
            raise ToolError(coded("recipe.not_installed", output=result.output))
        await box.sandbox.close()
        private_folder(folder.parent)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging, suppress(OSError):
            if not (box.work / "packages").is_symlink():
                shutil.copytree(box.work / "packages", Path(staging, "new"), symlinks=True).rename(folder)
    if not folder.is_dir():
        raise ToolError(coded("recipe.no_room", folder=folder.parent))
    return folder
