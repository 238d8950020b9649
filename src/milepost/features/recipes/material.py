"""What a finished run gives a recipe: its inputs and outputs, what it assumed, and the figures to give again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from milepost.errors import UsageError
from milepost.events import RunResumed
from milepost.features.recipes import blanks, key_figures, periods
from milepost.features.recipes.finished_run import FinishedRun, Step
from milepost.features.recipes.format import Input, Parameter, Recipe
from milepost.features.recipes.host_calls import key_of, works_on_files
from milepost.features.recipes.programs import (
    files_read,
    query_of,
)
from milepost.features.recipes.shelf import Case, Sample
from milepost.features.recipes.trial import Bench, Known
from milepost.guest.text import prose
from milepost.messages import coded
from milepost.proof import file_roles
from milepost.proof.wording import listed
from milepost.tools.base import ToolContext

_FIXTURES = {".ttf", ".otf", ".dotx", ".potx", ".css", *file_roles.PICTURES}


@dataclass
class Material:
    context: ToolContext
    source: FinishedRun
    name: str
    folder: Path
    keep: Sequence[str]
    carry: Sequence[str]
    language: str
    days: dict[int, str] = field(default_factory=dict)
    """The blank that stands for each count of days that the person has spoken for."""
    bench: Bench = field(init=False)
    texts: dict[str, str] = field(init=False)
    """Of the run's outputs."""

    def _lay_out(self) -> None:
        source, carried = self.source, dict(each.partition("=")[::2] for each in self.carry)
        self.outputs = list(
            dict.fromkeys([*source.deliverables, *(self._one(n, source.made) for n in carried)])
        )
        self.quoted = [
            f for f in figures_beyond(source.said, source.goal) if f in source.results or not source.results
        ]
        self.paths = self._inputs(source.steps)
        self.kept = {self._one(name, self.paths.values()) for name in self.keep}
        self.carried = {
            self._one(old or new, self.paths.values()): self._one(new, source.made)
            for new, old in carried.items()
        }
        for folder in ("inputs", "made"):
            (self.folder / folder).mkdir()
        for path in self.paths.values():
            source.write(
                path, source.files if path in source.snapshots else source.handed_in, self.folder / "inputs"
            )
        for path in self.outputs:
            source.write(path, source.files, self.folder / "made")

    def _inputs(self, steps: Sequence[Step]) -> dict[str, str]:
        """What the calls read. A file of a folder that was handed in stands for the folder."""
        source = self.source
        read = [p for p in files_read(source, steps) if p in source.handed_in or p in source.snapshots]
        folders = [path for path in source.named if path not in source.handed_in]
        paths = [
            next((f for f in folders if p.startswith(f"{f}/")), p)
            for p in read
            if not file_roles.is_source(p)
        ]
        paths = paths or [
            p
            for p in (*source.named, *source.snapshots)
            if not file_roles.is_source(p) and not p.endswith(".zip")
        ]
        return {f"input{n if n > 1 else ''}": path for n, path in enumerate(dict.fromkeys(paths), 1)}

    def _one(self, name: str, paths: Iterable[str]) -> str:
        among = list(paths)
        for path in among:
            if name == path or file_roles.name(path) == Path(name).name:
                return str(path)
        raise UsageError(coded("recipe.no_such_file", name=name, files=listed(among) or "-"))

    def _known(self) -> Known:
        source = self.source
        stated = {s.numeral.text for text in (*self.texts.values(), source.said) for s in prose.numbers(text)}
        return Known(
            shown="\n".join(step.call.output for step in source.steps if step.call.kind in ("code", "page")),
            labels=stated - source.results if source.results else (),
            final=[f"{n}.py {audit.variable}" for n, audit in enumerate(source.audits, 1) if audit.variable],
            constants=[str(number) for number, blank in self.days.items() if blank],
        )

    def _general(self, recipe: Recipe, read: set[str]) -> Recipe:
        """With its inputs declared, and blanks for their names and the period."""
        source = self.source
        inputs = {
            key: Input(
                name=path,
                keep=path in self.kept or file_roles.suffix(path) in _FIXTURES or self._is_a_template(path),
                carried=self.carried.get(path, ""),
                query=query_of(source.snapshots[path]) if path in source.snapshots else None,
                shapes=(self.bench.shapes[path],),
            )
            for key, path in self.paths.items()
            if path in read or path in self.carried or f"{{{{{key}}}}}" in recipe.text
        }
        names = {
            key: each.name
            for key, each in inputs.items()
            if each.is_handed_in and each.shapes[0].kind != "folder"
        }
        flaws = {f.id: f for step in source.steps for f in step.record.flaws}
        told = [_without(text, flaws) for text in source.assumptions]
        changes = [source.started.settings, *(e.settings for e in source.events if isinstance(e, RunResumed))]
        recipe = recipe.declaring(
            inputs=inputs,
            outputs=tuple(self.outputs),
            sources=tuple(next((each["sources"] for each in reversed(changes) if "sources" in each), ())),
            flaws={
                f"{f.kind} {f.column}".strip(): _without(text, flaws)
                for f in flaws.values()
                for text in source.ledger.declared(0) or ()
                if f.id in text
            },
            # One that has figures of its own speaks of that run's data.
            assumptions=tuple(text for text in told if text and not figures_beyond(text, source.goal)),
        )
        recipe = periods.general(
            recipe.edited(lambda text: blanks.with_name_blanks(text, names)),
            source,
            always=bool(self.carried) or "month" in "".join(self.days.values()),
        )
        for number, blank in self.days.items():
            recipe = recipe.edited(
                partial(blanks.with_number_blank, number=number, blank=blank or str(number))
            )
            if blank.startswith("{{days"):
                asked = {blank.strip("{}"): Parameter(value=str(number), ask=True)}
                recipe = recipe.declaring(parameters=recipe.manifest.parameters | asked)
        return recipe

    def _is_a_template(self, path: str) -> bool:
        return any(step.arguments.get("template") == path for step in self.source.steps)

    def _sample(self, recipe: Recipe, printed: Sequence[str]) -> Sample:
        owner = self.context.started.owner
        answers = {
            key_of(step.call.name, step.arguments): step.call.output
            for step in self.source.steps
            if step.call.kind in ("code", "page")
            and step.call.name not in ("python", "shell")
            and "snapshot" not in step.data
            and not works_on_files(step.call.name, owner)
            and not (
                step.call.name == "fetch" and (step.call.wrote or "fetch again" in step.call.output[-300:])
            )
        }
        wanted = {path: tuple(figures_beyond(self.texts.get(path, ""), "")) for path in self.outputs}
        case = Case(
            paths={key: self.paths[key] for key in recipe.manifest.inputs},
            parameters={name: parameter.value for name, parameter in recipe.manifest.parameters.items()},
            answers=answers,
            figures=wanted | {"": tuple(printed)},
        )
        return Sample(self.folder / "inputs", case)


def _without(text: str, ids: Mapping[str, object]) -> str:
    for each in ids:
        text = text.replace(each, "")
    return text.strip(" :：-")


def figures_beyond(text: str, goal: str) -> list[str]:
    return key_figures.missing([stated.numeral.text for stated in prose.figures(text)], goal)
