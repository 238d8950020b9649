"""Matches a run's files with a recipe's inputs, and puts each where the script will look for it.

Files are matched by shape, and by name only between equals.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath

from milepost.errors import UsageError
from milepost.events import Json, Note
from milepost.features.recipes.drift import compare, name_likeness
from milepost.features.recipes.fit import Fit
from milepost.features.recipes.format import Input, Recipe
from milepost.features.recipes.host_calls import Server
from milepost.features.recipes.part import Part, inside
from milepost.features.recipes.sandbox import RecipeSandbox
from milepost.features.recipes.shapes import Shape
from milepost.features.recipes.shelf import copy
from milepost.messages import coded
from milepost.proof import file_roles
from milepost.proof.wording import listed, note
from milepost.store.workspace import open_inside
from milepost.tools.base import ToolError

_CLEARLY_NEARER = 0.15
GIVEN = ".given"
_MOST_LOOKED_AT = 30


@dataclass(frozen=True)
class File:
    name: str
    """As the user knows it."""
    source: Path
    """A copy on the host, which no script can reach."""
    place: str
    """Where it is in the sandbox."""
    shape: Shape


@dataclass
class Match:
    file: File
    fit: Fit
    variant: int
    """Which of the input's shapes it was held to."""


def best(file: File, wanted: Input) -> Match:
    matches = (Match(file, compare(file.name, shape, file.shape), n) for n, shape in enumerate(wanted.shapes))
    return max(matches, key=lambda match: (*match.fit.rank[:2], match.variant))


def assign(files: list[File], inputs: Mapping[str, Input], least: float = 0.01) -> dict[str, Match]:
    """A file whose likeness to an input is under `least` is never taken for it."""

    def nearness(key: str, match: Match) -> float:
        return name_likeness(match.file.name, inputs[key].name)

    def is_equal(match: Match, other: Match) -> bool:
        return match.fit.rank[:2] == other.fit.rank[:2]

    pairs = [(key, best(file, wanted)) for key, wanted in inputs.items() for file in files]
    pairs = [(key, match) for key, match in pairs if match.fit.likeness >= least]
    pairs.sort(key=lambda pair: (*pair[1].fit.rank[:2], round(nearness(*pair), 2)), reverse=True)
    found: dict[str, Match] = {}
    while pairs:
        (key, match), *rest = pairs
        rivals = [
            (k, other)
            for k, other in rest
            if (k == key or other.file == match.file) and is_equal(match, other)
        ]
        exact = PurePosixPath(match.file.name).name == PurePosixPath(inputs[key].name).name
        if not exact and any(nearness(key, match) - nearness(*rival) < _CLEARLY_NEARER for rival in rivals):
            match.fit.say("guessed", input=inputs[key].name)
        found[key] = match
        pairs = [(k, other) for k, other in rest if k != key and other.file != match.file]
    return found


@dataclass
class Gatherer:
    box: RecipeSandbox
    folder: Path
    """On the host, for copies."""
    script: str = ""
    files: list[File] = field(default_factory=list)
    made: dict[str, File] = field(default_factory=dict)
    """The inputs that queries have made."""
    read: list[File] = field(default_factory=list)
    """The files that queries have gone through."""
    notes: list[Note] = field(default_factory=list)
    faults: list[Note] = field(default_factory=list)
    """Why an input has no file."""
    _count: int = 0

    async def take(self, paths: Sequence[str], urls: Sequence[str]) -> None:
        """`paths` are in the workspace. What is fetched is put there too, as a record."""
        context, paths = self.box.context, list(paths)
        for number, url in enumerate(urls):
            web, place = context.settings.web, f"{GIVEN}/url{number}"
            limits = {"seconds": web.timeout, "most": int(web.max_download_mb * 2**20)}
            answer = await self.box.call("download", url=url, path=place, **limits)
            if not answer.get("ok", True):
                raise ToolError(answer["text"])
            paths.append(f"downloads/{f'{number + 1}-' if number else ''}{answer['text']}")
            self.box.deliver({f"{place}/{answer['text']}": paths[-1]}, context.workspace)
        unpacked = any((context.workspace / path).is_dir() for path in paths)
        self.files = [
            await self._file(context.workspace, p) for p in paths if not (unpacked and p.endswith(".zip"))
        ]

    async def query(self, ready: Recipe) -> str:
        """Make each snapshot again, and keep it in the workspace as a record. Returns the cause of a failure."""
        server, workspace = Server(self.box, ready), self.box.context.workspace
        for key, each in ready.manifest.inputs.items():
            if each.query and each.query.path:
                laid = await self._lay_out(each.query.reads) if each.query.reads else []
                if not await server.query(each.query, place := f"{GIVEN}/{key}/{each.query.path}"):
                    return server.outage
                await self.box.call("remove", names=laid)
                self.box.deliver({place: each.query.path}, workspace)
                self.made[key] = await self._file(workspace, each.query.path)
        self.notes += server.notes
        return ""

    async def _lay_out(self, pattern: str) -> list[str]:
        """Put what was handed in where a query looks for it, whatever it is called now. Returns those places."""
        wanted = PurePosixPath(pattern.removeprefix("/workspace/"))
        fixed = PurePosixPath(*takewhile(lambda part: not set(part) & set("*?["), wanted.parts))
        folders = [file for file in self.files if file.shape.kind == "folder"]
        loose = [file for file in self.files if file.shape.kind != "folder"]
        if same := [file for file in self.files if (file.name,) == fixed.parts[:1]]:
            places = {same[0].name: same[0]}
        elif wanted.suffix and fixed == wanted:
            alike = [file for file in loose if file_roles.suffix(file.name) == wanted.suffix.lower()]
            places = {str(wanted): alike[0]} if len(alike) == 1 else {}
        elif len(folders) == 1 and (fixed.parts or len(wanted.parts) > 1):
            places = {str(fixed) if fixed.parts else folders[0].name: folders[0]}
        else:
            fitting = [f for f in loose if fixed == wanted or fnmatch(file_roles.name(f.name), wanted.name)]
            places = {str(fixed / file_roles.name(file.name)): file for file in fitting}
        for target, file in places.items():
            await self.box.call("move", source=file.place, target=target, copy=True)
        self.read += places.values()
        return list(places)

    async def match(self, recipe: Recipe, kept: Path) -> dict[str, Match]:
        every, files = recipe.manifest.inputs, list(self.files)
        inputs = {key: each for key, each in every.items() if not (each.query or each.carried)}
        own = {key: best(file, every[key]) for key, file in self.made.items()}
        # A carried file that is handed in goes by its name, as its columns may be another input's.
        for key, each in every.items():
            if each.carried and (
                file := next((f for f in files if f.name == PurePosixPath(each.name).name), None)
            ):
                files.remove(file)
                own[key] = Match(file, Fit(file.name, file.shape, file.shape, 1), 0)
        if not any(each.shapes[0].kind == "folder" for each in inputs.values()):
            files = [inner for file in files for inner in _opened(file)]
        found = assign(files, inputs)
        spare = [file for file in files if all(file != match.file for match in found.values())]
        spare = [file for file in spare if not any(file.source.is_relative_to(r.source) for r in self.read)]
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
        return {key: (found | own)[key] for key in every if key in found | own}

    async def _from_elsewhere(
        self, recipe: Recipe, lacking: Mapping[str, Input], taken: Mapping[str, Match], kept: Path
    ) -> dict[str, Match]:
        """In a folder that is worked on in place, the newest file of each shape. Then the recipe's own."""
        context, found = self.box.context, dict[str, Match]()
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
        except ValueError:
            raise UsageError(coded("recipe.not_in_workspace", path=repr(path[:80]))) from None
        self._count += 1
        place = f"{GIVEN}/{self._count}/{PurePosixPath(path).name}"
        source = self.folder / place
        source.parent.mkdir(parents=True)
        if (root / path).is_dir() and (root / path).resolve() == root.resolve() / path:
            copy(root / path, source)
        else:
            with open_inside(root, path) as old, source.open("wb") as new:
                shutil.copyfileobj(old, new)
        self.box.put(source, place)
        return File(path, source, place, await self.box.describe(place, self.script))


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


async def place(box: RecipeSandbox, fit: Fit, source: str, target: str) -> None:
    """One that does not fit goes there as it is, for a repair to work on. If converting fails, `fit` says so."""
    if fit.changes or fit.found.kind not in ("table", "text"):
        for name, inner in () if fit.changes else fit.inner.items():
            await place(box, inner, f"{source}/{name}", f"{target}/{name}")
            fit.faults += inner.faults
        await box.call("move", source=source, target=target)
        return
    pairs = [
        _dumped(pair.expected, pair.found) | {"names": pair.names, "spellings": pair.spellings}
        for pair in fit.pairs
    ]
    if not await box.call(
        "conform", source=source, target=target, pairs=pairs, **_dumped(fit.expected, fit.found)
    ):
        fit.faults.append(note("recipe_other_layout", file=fit.file))


def _dumped(expected: Part, found: Part) -> Json:
    return {"expected": expected.model_dump(mode="json"), "found": found.model_dump(mode="json")}
