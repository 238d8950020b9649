"""Turns a finished run into a recipe: its own calls if they pass the trial, or else a model's rewrite."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path, PurePosixPath

from milepost.events import Note
from milepost.features.recipes import blanks, key_figures, months, needed_calls
from milepost.features.recipes.draft import draft, finished, loading_by_content, packages_of
from milepost.features.recipes.expectations import expectation, expected_pages, with_lookups
from milepost.features.recipes.finished_run import FinishedRun, Step, require_finished
from milepost.features.recipes.format import Input, Parameter, Recipe, Shape
from milepost.features.recipes.host_calls import key_of, works_on_files
from milepost.features.recipes.sandbox import open_recipe_sandbox, scratch
from milepost.features.recipes.script_writer import Offer, have_written, refusal
from milepost.features.recipes.shelf import Case, Sample, Shelf, checked
from milepost.features.recipes.trial import Trial, try_out
from milepost.guest.proof import prose
from milepost.messages import coded
from milepost.prompts import render
from milepost.proof import file_roles, receipt
from milepost.proof.wording import listed, note
from milepost.text import brief
from milepost.tools.base import ToolContext, ToolError, ToolResult

_FIXTURES = r"logo|template|letterhead|模板|\.(?:ttf|otf|dotx|potx|css)$"
_READS_ANY = r"\*\.\w|glob|listdir|iterdir|os\.walk"


async def save(context: ToolContext, run: str, name: str, keep: Sequence[str]) -> ToolResult:
    require_finished(context.store, run, context.started.owner)
    async with scratch(context) as folder:
        saver = _Saver(context, FinishedRun(context.store, context.blobs, run), checked(name), folder, keep)
        summary = await saver.save()
    proof = receipt.write(saver.notes, receipt.language_of(saver.source.goal))
    return ToolResult(summary, data={"recipe": name, "proof": proof.model_dump(mode="json")})


@dataclass
class _Saver:
    context: ToolContext
    source: FinishedRun
    name: str
    folder: Path
    keep: Sequence[str]
    notes: list[Note] = field(default_factory=list)
    paths: dict[str, str] = field(default_factory=dict)
    shapes: dict[str, Shape] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    """What each deliverable says."""

    async def save(self) -> str:
        source, steps = self.source, needed_calls.usable(self.source)
        await self._look()
        in_files, quoted = "\n".join(self.texts.values()), _figures(source.stopped.answer, source.goal)
        kept = needed_calls.needed(source, steps, in_files, quoted)
        packages = packages_of(source, self.context.folder.parent / source.run / "sandbox")
        # Of the answer's figures, a script owes those that code gave. The rest were worked out in prose.
        by_code = "\n".join([in_files, *(step.call.output for step in kept if step.call.kind == "code")])
        owed = [figure for figure in quoted if figure not in key_figures.missing(quoted, by_code)] or quoted
        headers = [
            [c.name for c in table.columns] for shape in self.shapes.values() for table in shape.tables
        ]
        first: tuple[Recipe, Trial] | None = None
        for chosen in self._choices(kept, steps):
            recipe = self._general(_by_content(draft(source, chosen, packages), headers))
            sample = self._sample(recipe, owed)
            trial = await try_out(self.context, recipe, sample, shown=self._shown)
            if not trial.faults:
                self.notes.append(note("recipe_calls_kept", kept=len(chosen), total=len(source.steps)))
                return self._store(recipe, sample, trial)
            first = first or (recipe, trial)
            if trial.shapes:  # It gave the run's figures, so more calls would not help.
                break
        assert first
        return await self._rewrite(*first, quoted)

    def _choices(self, kept: list[Step], steps: list[Step]) -> Iterator[list[Step]]:
        yield kept
        # A call may have had an effect that its text does not show. Outside tools are not tried on a guess.
        safe = ("python", "shell", "write_file", "edit_file")
        if (more := [step for step in steps if step in kept or step.call.name in safe]) != kept:
            yield more

    @property
    def _shown(self) -> str:
        return "\n".join(step.call.output for step in self.source.steps if step.call.kind in ("code", "page"))

    async def _look(self) -> None:
        """Lay the run's inputs out, and read them and its deliverables."""
        source = self.source
        said = "\n".join(
            [
                *(step.code for step in source.steps),
                *map(source.text_of, filter(file_roles.is_source, source.files)),
            ]
        )
        folders = [path for path in source.named if path not in source.handed_in]
        named = [p for p in source.handed_in if file_roles.named_in(said, p) and not file_roles.is_source(p)]
        whole = [f for f in folders if re.search(_READS_ANY, said) and f in said]
        paths = [*whole, *(p for p in named if not any(p.startswith(f"{folder}/") for folder in whole))]
        if re.search(_READS_ANY, said) or not paths:
            loose = source.named or [p for p in source.handed_in if file_roles.is_data(p)][:20]
            paths += [p for p in loose if not file_roles.is_source(p) and not p.endswith(".zip")]
        paths = [p for p in dict.fromkeys(paths) if not any(p.startswith(f"{other}/") for other in paths)]
        if unknown := [name for name in self.keep if not any(_is_called(path, name) for path in paths)]:
            raise ToolError(
                f"The run read no input named {unknown[0]!r}. It read: {listed(paths) or 'none'}."
            )
        self.paths = {f"input{n if n > 1 else ''}": path for n, path in enumerate(paths, 1)}
        async with open_recipe_sandbox(self.context) as box:
            for path in paths:
                source.write(path, source.handed_in, self.folder / "inputs")
                box.put(self.folder / "inputs" / path, f"inputs/{path}")
            for path in source.deliverables:
                source.write(path, source.files, box.work / "made")
            self.shapes = {key: await box.describe(f"inputs/{path}") for key, path in self.paths.items()}
            opened = await box.read([f"made/{path}" for path in source.deliverables])
        self.texts = {name.removeprefix("made/"): found["text"] for name, found in opened.items()}

    def _general(self, recipe: Recipe) -> Recipe:
        """With its inputs declared, and blanks for their names and the month."""
        code = "\n".join(recipe.work.values())
        reads_any = bool(re.search(_READS_ANY, code))
        inputs = {
            key: Input(name=path, keep=self._is_kept(path), shapes=(self.shapes[key],))
            for key, path in self.paths.items()
            if reads_any or f"{{{{{key}}}}}" in recipe.text or PurePosixPath(path).stem in recipe.text
        }
        names = {
            key: each.name
            for key, each in inputs.items()
            if not each.keep and each.shapes[0].kind != "folder" and not reads_any
        }
        recipe = recipe.declaring(inputs=inputs, outputs=tuple(self.source.deliverables))
        recipe = recipe.edited(lambda text: blanks.with_name_blanks(text, names))
        started = datetime.fromisoformat(self.source.started.time)
        near = months.shifted((started.year, started.month), -6)
        shown = list(months.of_inputs({self.paths[key]: self.shapes[key] for key in inputs}, near))
        for month in [*shown, *months.mentioned(self.source.goal, near)]:
            dated = recipe.edited(lambda text, month=month: months.with_blanks(text, month))  # type: ignore[misc]
            if re.search(r"\{\{month[:}]", "\n".join(dated.work.values())):
                parameter = Parameter(
                    kind="month", value=months.spelt(month, "%Y-%m"), ask=shown[:1] not in ([], [month])
                )
                return dated.declaring(parameters={"month": parameter})
        return recipe

    def _is_kept(self, path: str) -> bool:
        return bool(re.search(_FIXTURES, path, re.I)) or any(_is_called(path, name) for name in self.keep)

    def _sample(self, recipe: Recipe, printed: list[str]) -> Sample:
        owner = self.context.started.owner
        answers = {
            key_of(step.call.name, step.arguments): step.call.output
            for step in self.source.steps
            if step.call.ok
            and step.call.kind in ("code", "page")
            and step.call.name not in ("python", "shell")
            and not works_on_files(step.call.name, owner)
            and not (
                step.call.name == "fetch" and (step.call.wrote or "fetch again" in step.call.output[-300:])
            )
        }
        wanted = {path: tuple(_figures(self.texts.get(path, ""), "")) for path in self.source.deliverables}
        case = Case(
            paths={key: self.paths[key] for key in recipe.manifest.inputs},
            parameters={name: parameter.value for name, parameter in recipe.manifest.parameters.items()},
            answers=answers,
            figures=wanted | {"": tuple(printed)},
        )
        return Sample(self.folder / "inputs", case)

    async def _rewrite(self, draft: Recipe, trial: Trial, quoted: list[str]) -> str:
        context, source = self.context, self.source
        causes = "\n".join(f"- {fault}" for fault in trial.faults)
        context.notify(coded("recipe.rewriting", causes=causes))
        everything = {figure for text in self.texts.values() for figure in _figures(text, "")} | set(quoted)
        in_tables = {s.numeral.text for text in self.texts.values() for s in prose.figures(text) if s.header}

        async def judge(offer: Offer) -> str:
            if in_tables & set(offer.left_out) or len(everything - set(offer.left_out)) < min(
                1, len(everything)
            ):
                raise refusal(
                    ["Only figures of commentary can be left out. Compute the tables and the main result."]
                )
            recipe = self._general(offer.recipe)
            sample, allowed = (
                self._sample(recipe, quoted),
                {"left_out": offer.left_out, "constants": offer.constants},
            )
            result = await try_out(context, recipe, sample, shown=self._shown, **allowed)
            own = [f"Check {name}: {why}." for name, why in result.bad_checks.items() if offer.new_checks]
            if result.faults or own:
                raise refusal([*result.faults, *own])
            self.notes.append(note("recipe_rewritten"))
            self.notes += [note("recipe_checks_rewritten")] if offer.new_checks and draft.checks else []
            self.notes += [note("recipe_left_out", figures=listed(offer.left_out))] if offer.left_out else []
            self.notes += [note("recipe_constants", texts=listed(offer.constants))] if offer.constants else []
            return self._store(recipe, sample, result)

        prompt = render(
            "recipe_rewrite",
            folder=context.settings.prompts,
            recipe=draft,
            faults=[*trial.faults, *(f"Check {name}: {why}." for name, why in trial.bad_checks.items())],
            inputs={key: (path, self.shapes[key]) for key, path in self.paths.items()},
            texts={path: self.texts.get(path, "")[:6000] for path in source.deliverables},
            answer=source.stopped.answer,
            answers={
                key: text[:6000] for key, text in list(self._sample(draft, []).case.answers.items())[-8:]
            },
        )
        inputs = {path: self.folder / "inputs" / path for path in self.paths.values()}
        stored, summary = await have_written(context, draft, inputs, prompt, judge)
        if not stored:
            raise ToolError(f"No recipe was stored. {summary}\n{causes}")
        return summary

    def _store(self, recipe: Recipe, sample: Sample, trial: Trial) -> str:
        source, outcome, owner = self.source, trial.outcome, self.context.started.owner
        plain = blanks.filled(recipe, {})
        for name, why in trial.bad_checks.items():
            self.notes.append(note("recipe_check_dropped", command=plain.checks[name], cause=brief(why, 200)))
        checks = {name: text for name, text in recipe.checks.items() if name not in trial.bad_checks}
        written, month = "\n".join(outcome.texts.values()), recipe.manifest.parameters.get("month")
        inputs = {
            key: each.but(shapes=(expectation(self.shapes[key], plain.text, written),))
            for key, each in recipe.manifest.inputs.items()
        }
        inputs = with_lookups(inputs)
        pages = expected_pages(trial.answers, plain.text)
        main = outcome.declared or key_figures.main_of(outcome.named, source.stopped.answer)
        # A file whose name comes from the data, such as a chart for each region, may not be there next time.
        outputs = tuple(
            p for p in recipe.manifest.outputs if file_roles.name(p) in recipe.text or p in recipe.files
        )
        declared = {
            "inputs": inputs,
            "pages": pages,
            "figures": main,
            "proving": trial.proving,
            "outputs": outputs,
            "proved_on": trial.versions,
        }
        recipe = recipe.model_copy(update={"checks": checks}).declaring(
            **declared,
            shows_gaps=bool(key_figures.NOT_A_NUMBER.search(written)),
            note=f"saved from run {source.run}",
        )
        columns = " ".join(
            c.name for each in inputs.values() for t in each.shapes[0].tables for c in t.columns
        )
        # A table with a column for every month keeps those names from run to run.
        if month and len(months.mentioned(columns, blanks.month_of(month.value))) <= 3:
            recipe = recipe.edited(lambda text: months.with_blanks(text, blanks.month_of(month.value)))
        gave = {file: outcome.figures_in(file) for file in sample.case.figures}
        sample = Sample(sample.inputs, sample.case.but(figures=gave, answers=trial.answers))
        kept = {each.name: sample.inputs / each.name for each in inputs.values() if each.keep}
        version = Shelf(owner).store(self.name, recipe, sample, kept)
        key_figures.record_last(self.context.store, owner, self.name, source.run, main)
        self.notes.append(
            note("recipe_unaltered" if trial.unaltered else "recipe_reproduces", run=source.run)
        )
        self.notes += [note("recipe_month", month=month.value)] if month else []
        self.notes += [note("recipe_kept", files=listed(kept))] if kept else []
        self.notes += [] if trial.proving else [note("recipe_unchecked")]
        self.notes += [] if source.stopped.verified else [note("recipe_source_doubted", run=source.run)]
        files = "".join(" --file FILE" for each in inputs.values() if not each.keep)
        return f"Saved the recipe {self.name}, version {version}. Run it with: milepost recipe run {self.name}{files}"


def _by_content(recipe: Recipe, headers: list[list[str]]) -> Recipe:
    def each(texts: dict[str, str]) -> dict[str, str]:
        return {
            n: loading_by_content(text, headers) if n.endswith(".py") else text for n, text in texts.items()
        }

    script = finished(loading_by_content(recipe.script, headers))
    return recipe.model_copy(
        update={"script": script, "checks": each(recipe.checks), "files": each(recipe.files)}
    )


def _figures(text: str, goal: str) -> list[str]:
    found = [stated.numeral.text for stated in prose.figures(text)]
    return key_figures.missing(found, goal)


def _is_called(path: str, name: str) -> bool:
    return path == name or file_roles.name(path) == Path(name).name
