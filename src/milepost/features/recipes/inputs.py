"""Brings a run's files to the bench and matches them with the recipe's inputs."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

from milepost.errors import UsageError
from milepost.events import Note
from milepost.features.recipes.format import Input, Recipe, inside
from milepost.features.recipes.input_match import File, Match, assign, best
from milepost.features.recipes.sandbox import Bench
from milepost.features.recipes.shelf import copy
from milepost.proof import file_roles
from milepost.proof.wording import listed, note
from milepost.store.workspace import open_inside
from milepost.tools.base import ToolError

GIVEN = ".given"
_MOST_LOOKED_AT = 30


@dataclass
class Gatherer:
    bench: Bench
    folder: Path
    """On the host, for copies."""
    files: list[File] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    faults: list[Note] = field(default_factory=list)
    """Why an input has no file."""
    _count: int = 0

    async def take(self, paths: Sequence[str], urls: Sequence[str]) -> None:
        """`paths` are in the workspace. What is fetched is put there too, as a record."""
        context, paths = self.bench.context, list(paths)
        for number, url in enumerate(urls):
            web, place = context.settings.web, f"{GIVEN}/url{number}"
            limits = {"seconds": web.timeout, "most": int(web.max_download_mb * 2**20)}
            answer = await self.bench.call("download", url=url, path=place, **limits)
            if not answer.get("ok", True):
                raise ToolError(answer["text"])
            paths.append(f"downloads/{f'{number + 1}-' if number else ''}{answer['text']}")
            self.bench.deliver(f"{place}/{answer['text']}", context.workspace, paths[-1])
        unpacked = any((context.workspace / path).is_dir() for path in paths)
        self.files = [
            await self._file(context.workspace, p) for p in paths if not (unpacked and p.endswith(".zip"))
        ]

    async def match(self, recipe: Recipe, kept: Path) -> dict[str, Match]:
        inputs, files = recipe.manifest.inputs, list(self.files)
        if not any(each.shapes[0].kind == "folder" for each in inputs.values()):
            files = [inner for file in files for inner in _opened(file)]
        found = assign(files, inputs)
        spare = [file for file in files if all(file != match.file for match in found.values())]
        lacking = {key: each for key, each in inputs.items() if key not in found}
        # A file that was handed in and does not fit must not give way to an older one that does.
        if not spare or all(each.keep for each in lacking.values()):
            found |= await self._from_elsewhere(recipe, lacking, found, kept)
        for key in (key for key in inputs if key not in found):
            self.faults += [fault for file in spare[:3] for fault in best(file, inputs[key]).fit.changes]
            self.faults += [] if spare else [note("recipe_no_input", input=inputs[key].name)]
        # A mail brings the logo of its signature along.
        spare = [
            file for file in spare if file_roles.suffix(file.name) not in (".png", ".jpg", ".jpeg", ".gif")
        ]
        if spare and not self.faults:
            self.notes.append(note("recipe_unused", files=listed(file.name for file in spare)))
        return {key: found[key] for key in inputs if key in found}

    async def _from_elsewhere(
        self, recipe: Recipe, lacking: Mapping[str, Input], taken: Mapping[str, Match], kept: Path
    ) -> dict[str, Match]:
        """In a folder that is worked on in place, the newest file of each shape. Then the recipe's own."""
        context, found = self.bench.context, dict[str, Match]()
        used = {match.file.name for match in taken.values()} | set(recipe.manifest.outputs)
        in_place = context.started.workspace or not context.started.action
        for path in islice(_newest(context.workspace, lacking), _MOST_LOOKED_AT) if in_place else ():
            if path not in used and len(found) < len(lacking):
                with suppress(UsageError):
                    rest = {key: each for key, each in lacking.items() if key not in found}
                    found |= assign([await self._file(context.workspace, path)], rest, least=0.5)
        for key, each in lacking.items():
            if key not in found and each.keep and (kept / each.name).exists():
                found[key] = best(await self._file(kept, each.name), each)
                self.notes.append(note("recipe_kept", files=each.name))
        return found

    async def _file(self, root: Path, path: str) -> File:
        try:
            path = inside(path.removeprefix("/workspace/").removeprefix("./").rstrip("/"))
        except ValueError as error:
            raise UsageError(f"{error}. Name a file of the workspace.") from None
        self._count += 1
        place = f"{GIVEN}/{self._count}/{PurePosixPath(path).name}"
        source = self.folder / place
        source.parent.mkdir(parents=True)
        if (root / path).is_dir() and (root / path).resolve() == root.resolve() / path:
            copy(root / path, source)
        else:
            with open_inside(root, path) as old, source.open("wb") as new:
                shutil.copyfileobj(old, new)
        self.bench.put(source, place)
        return File(path, source, place, await self.bench.describe(place))


def _opened(file: File) -> Iterator[File]:
    if file.shape.kind != "folder":
        yield file
    for name, shape in file.shape.files.items():
        yield File(f"{file.name}/{name}", file.source / name, f"{file.place}/{name}", shape)


def _newest(workspace: Path, inputs: Mapping[str, Input]) -> Iterator[str]:
    """Files beside where the inputs were, or at the top."""
    places = {workspace, *((workspace / each.name).parent for each in inputs.values())} if inputs else set()
    suffixes = {file_roles.suffix(each.name) for each in inputs.values()}
    suffixes |= {".csv", ".tsv", ".xlsx"} if suffixes & {".csv", ".tsv", ".xlsx", ".xls"} else set()
    found = (
        p
        for place in places
        for p in place.glob("[!.~]*")
        if p.suffix.lower() in suffixes and not p.is_symlink()
    )
    for path in sorted(found, key=lambda path: path.stat().st_mtime, reverse=True):
        yield path.relative_to(workspace).as_posix()
