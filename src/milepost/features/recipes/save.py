"""Turns a finished run into a recipe: its own two programs if they pass the trial, or else a model's rewrite."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from milepost.events import Note
from milepost.features.recipes import (
    blanks,
    causes,
    expectations,
    fixed,
    history,
    key_figures,
    months,
    periods,
    usual,
)
from milepost.features.recipes.finished_run import FinishedRun, require_finished
from milepost.features.recipes.format import Recipe
from milepost.features.recipes.material import Material, figures_beyond
from milepost.features.recipes.packages import packages_of
from milepost.features.recipes.programs import (
    calls_behind,
    draft,
    finished,
    loading_by_content,
)
from milepost.features.recipes.questions import choose
from milepost.features.recipes.sandbox import scratch
from milepost.features.recipes.script_writer import Offer, have_written, refusal
from milepost.features.recipes.shapes import Shape
from milepost.features.recipes.shelf import Case, Sample, Shelf, checked
from milepost.features.recipes.trial import Trial, open_bench, try_out
from milepost.guest.text import prose
from milepost.messages import coded, in_terminal, say
from milepost.prompts import render
from milepost.proof import file_roles, receipt
from milepost.proof.wording import listed, note, sentence
from milepost.tools.base import ToolContext, ToolError, ToolResult

_MADE = ".made"


async def save(
    context: ToolContext, run: str, name: str, keep: Sequence[str], carry: Sequence[str], *, replacing: bool
) -> ToolResult:
    require_finished(context.store, run, context.started.owner)
    shelf, source = Shelf(context.started.owner), FinishedRun(context.store, context.blobs, run)
    language, stored = receipt.language_of(source.goal), shelf.list().get(checked(name))
    # A save that was cut off after it had stored the recipe has nothing left to do.
    if not stored or stored.manifest.made_by != context.started.run:
        shelf.require_free(name, replacing=replacing)
        async with scratch(context) as folder:
            await _Saver(context, source, name, folder, keep, carry, language).save()
    manifest = shelf.get(name).manifest
    files = "".join(" --file FILE" for each in manifest.inputs.values() if each.is_handed_in)
    summary = say("recipe.saved", language, {"name": name, "version": manifest.version, "files": files})
    proof = receipt.write([note(each.code, **each.values) for each in manifest.findings], language)
    return ToolResult(
        summary, data={"recipe": name, "proof": proof.model_dump(mode="json"), "verified": not proof.doubts}
    )


@dataclass
class _Saver(Material):
    notes: list[Note] = field(default_factory=list)
    guidance: list[str] = field(default_factory=list)
    """What the person has said in words of their own, which only a model can follow."""

    async def save(self) -> None:
        source = self.source
        self._lay_out()
        packages = packages_of(source, self.context.folder.parent / source.run / "sandbox")
        every = Sample(self.folder / "inputs", Case(paths=self.paths))
        code = "\n".join(step.code for step in source.steps if step.call.name == "python")
        async with open_bench(self.context, packages, every, code) as self.bench:
            self.bench.box.put(self.folder / "made", _MADE)
            opened = await self.bench.box.read([f"{_MADE}/{path}" for path in self.outputs])
            self.texts = {
                name.removeprefix(f"{_MADE}/"): found.get("text", "") for name, found in opened.items()
            }
            trial = await self._own_calls(packages)
            if trial.fixed and not (trial.faults or self.guidance):
                await self._confirm(trial)
            if trial.faults or trial.fixed or self.guidance:
                return await self._rewrite(trial)
            return await self._store(trial, self.drafted)

    async def _own_calls(self, packages: tuple[str, ...]) -> Trial:
        source, in_files = self.source, "\n".join(self.texts.values())
        kept = calls_behind(source, self.outputs, key_figures.missing(self.quoted, in_files))
        # Of a typed answer's figures, a script owes those that code gave. The rest were worked out in prose.
        by_code = "\n".join([in_files, *(step.call.output for step in kept if step.call.kind == "code")])
        owed = [
            f for f in self.quoted if not source.is_typed or not key_figures.missing([f], by_code)
        ] or self.quoted
        # A call may have had an effect that no record shows. Outside tools are not tried on a guess.
        more = [
            s
            for s in source.steps
            if s in kept or s.call.name in ("python", "shell", "write_file", "edit_file")
        ]
        trials, drafts = list[Trial](), list[Recipe]()
        for chosen in [kept, more] if more != kept else [kept]:
            recipe = _by_content(draft(source, chosen, packages), self.bench.shapes)
            await self._ask_about_days(recipe)
            read = set(self._inputs(chosen).values())
            recipe = self._general(recipe, read).declaring(
                quiet=bool(self.outputs) and source.is_typed and not key_figures.missing(owed, in_files)
            )
            known = replace(self._known(), quoted=owed if source.is_typed else None)
            drafts.append(recipe)
            trials.append(trial := await try_out(self.bench, recipe, self._sample(recipe, owed), known))
            whole = all(
                len(trial.outcome.texts.get(path, "")) >= len(text) for path, text in self.texts.items()
            )
            if trial.reproduces and (whole or chosen == more):
                self.notes.append(note("recipe_calls_kept", kept=len(chosen), total=len(source.steps)))
                self.drafted = recipe
                return trial
        self.drafted = drafts[0]
        return trials[0]

    async def _ask_about_days(self, recipe: Recipe) -> None:
        month = periods.month_of_run(self.source, self.bench.shapes)
        for number, line in fixed.day_counts(recipe.script).items():
            forms = {"weekdays": "%N", "month_days": "%L"}
            fitting = [
                name for name, form in forms.items() if month and months.spelt(month, form) == str(number)
            ]
            question = sentence(note("recipe_day_count", number=number, code=line), self.language)
            answer = await choose(
                self.context, question, self.language, *fitting, "ask_each", "constant", "no_save"
            )
            if answer.choice == "no_save":
                raise ToolError(coded("recipe.not_stored", rest=""))
            ways = {name: f"{{{{month:{form}}}}}" for name, form in forms.items()}
            ways |= {
                "ask_each": f"{{{{days{len(self.days) + 1 if number not in self.days and self.days else ''}}}}}",
                "constant": str(number),
            }
            self.days.setdefault(number, ways.get(answer.choice, ""))
            self.guidance += [] if answer.choice else [f"{question}\nThe user answers: {answer.words}"]

    async def _confirm(self, trial: Trial) -> None:
        """Clears what is fixed if the person vouches for it."""
        listing = "".join(f"\n- {each}" for each in trial.fixed)
        question = sentence(note("recipe_fixed", items=listing), self.language)
        answer = await choose(self.context, question, self.language, "constant", "compute", "no_save")
        if answer.choice == "no_save":
            raise ToolError(coded("recipe.not_stored", rest=listing))
        if answer.choice == "constant":
            self.notes.append(note("recipe_constants", texts="; ".join(trial.fixed)))
            trial.fixed = []
        self.guidance += [] if answer.choice else [f"{question}\nThe user answers: {answer.words}"]

    async def _rewrite(self, first: Trial) -> None:
        context, source, draft = self.context, self.source, self.drafted
        faults = [*first.faults, *(note("recipe_stays", text=each) for each in first.fixed)]
        why = causes.said(faults, "\n- ")
        context.notify(coded("recipe.rewriting", causes=why))
        everything = {figure for text in self.texts.values() for figure in figures_beyond(text, "")} | set(
            self.quoted
        )
        in_tables = {s.numeral.text for text in self.texts.values() for s in prose.figures(text) if s.header}
        self.notes = []

        async def judge(offer: Offer) -> str:
            if in_tables & set(offer.left_out) or (everything and everything <= set(offer.left_out)):
                raise refusal(
                    ["Only figures of commentary can be left out. Compute the tables and the main result."]
                )
            plain = blanks.filled(offer.recipe, {}).declaring(parameters={}, quiet=False)
            recipe = self._general(
                plain, {p for p in self.paths.values() if PurePosixPath(p).stem in plain.text}
            )
            known = self._known()
            known = replace(known, left_out=offer.left_out, constants=[*known.constants, *offer.constants])
            trial = await try_out(self.bench, recipe, self._sample(recipe, self.quoted), known)
            counts = [
                line for n, line in fixed.day_counts(plain.script).items() if str(n) not in known.constants
            ]
            own = trial.faults_of_checks if offer.new_checks else []
            if stays := [
                *trial.faults,
                *(note("recipe_stays", text=each) for each in (*trial.fixed, *counts)),
            ]:
                raise refusal([*map(causes.in_full, stays), *own])
            if own:
                raise refusal(own)
            self.notes.append(note("recipe_rewritten"))
            self.notes += [note("recipe_checks_rewritten")] if offer.new_checks and draft.checks else []
            self.notes += [note("recipe_left_out", figures=listed(offer.left_out))] if offer.left_out else []
            self.notes += (
                [note("recipe_constants", texts=listed(map(fixed.without_marks, offer.constants)))]
                if offer.constants
                else []
            )
            await self._store(trial, recipe)
            return "Stored."

        prompt = render(
            "recipe_rewrite",
            folder=context.settings.prompts,
            recipe=draft,
            faults=[
                *map(causes.in_full, faults),
                *first.faults_of_checks,
                *dict.fromkeys(self.guidance),
            ],
            inputs={key: (path, self.bench.shapes[path]) for key, path in self.paths.items()},
            texts={path: self.texts.get(path, "")[:6000] for path in self.outputs},
            answer=source.said,
            answers={
                key: text[:6000] for key, text in list(self._sample(draft, []).case.answers.items())[-8:]
            },
        )
        inputs = {path: self.folder / "inputs" / path for path in self.paths.values()}
        stored, summary = await have_written(context, self.drafted, inputs, prompt, judge)
        if not stored:
            rest = causes.in_both(lambda each: f"{in_terminal(summary, each)}\n- {in_terminal(why, each)}")
            raise ToolError(coded("recipe.not_stored", rest=rest))

    async def _store(self, trial: Trial, tried: Recipe) -> None:
        source, outcome, recipe, owner = self.source, trial.outcome, trial.recipe, self.context.started.owner
        plain, sample, notes = blanks.filled(recipe, {}), self._sample(recipe, ()), self.notes
        commands = blanks.filled(tried, {}).checks
        notes += [
            note("recipe_check_dropped", command=commands[n], cause=why)
            for n, why in trial.bad_checks.items()
        ]
        names = {key: each.name for key, each in recipe.manifest.inputs.items()}
        expected = await self.bench.expected(trial, recipe, plain.text, names)
        inputs = {key: each.but(shapes=(expected[key],)) for key, each in recipe.manifest.inputs.items()}
        results = {label: text for label, text in outcome.named.items() if label not in trial.parameters}
        main = outcome.declared or key_figures.main_of(results, source.said)
        kept = {each.name: sample.inputs / each.name for each in inputs.values() if each.keep}
        notes.append(note("recipe_unaltered" if trial.unaltered else "recipe_reproduces", run=source.run))
        notes += [note("recipe_has_audit")] if recipe.audit else []
        notes += [
            note(f"recipe_{p.kind}", month=p.value)
            for p in recipe.manifest.parameters.values()
            if p.kind != "text"
        ]
        notes += [note("recipe_kept", files=listed(kept))] if kept else []
        notes += [note("recipe_carries", file=new, input=old) for old, new in self.carried.items()]
        notes += [note("recipe_unchanging", texts=" ".join(trial.unchanging[:8]))] if trial.unchanging else []
        notes += [] if trial.confirmed else [note("recipe_unchecked")]
        standing = [] if source.stopped.verified else [note("recipe_source_doubted", run=source.run)]
        recipe = recipe.declaring(
            inputs=inputs,
            pages=expectations.expected_pages(trial.answers, plain.text),
            figures=main,
            subjects=outcome.subjects(main),
            account=usual.account_of(outcome.record, sample.case.paths),
            made_by=self.context.started.run,
            shows_gaps=bool(key_figures.NOT_A_NUMBER.search("\n".join(outcome.texts.values()))),
            note=say("recipe.version.saved", self.language, {"run": source.run}),
            findings=tuple(map(_bare, (*notes, *standing))),
            unchecked=bool(standing),
            varying=tuple(
                p
                for p in recipe.manifest.outputs
                if file_roles.name(p) not in recipe.text and p not in recipe.files
            ),
        )
        gave = {file: outcome.figures_in(file) for file in sample.case.figures}
        state = periods.first_state(recipe, sample.inputs, self.folder / "made")
        sample = Sample(sample.inputs, sample.case.but(figures=gave, answers=trial.answers))
        Shelf(owner).store(self.name, periods.in_names(recipe), sample, kept, state)
        history.record_last(
            self.context.store, owner, self.name, source.run, main, subjects=recipe.manifest.subjects
        )


def _by_content(recipe: Recipe, shapes: Mapping[str, Shape]) -> Recipe:
    headers = [[c.name for c in table.columns] for table in fixed.tables_in(shapes.values())]

    def each(texts: dict[str, str]) -> dict[str, str]:
        return {
            n: loading_by_content(text, headers) if n.endswith(".py") else text for n, text in texts.items()
        }

    script = finished(loading_by_content(recipe.script, headers))
    return recipe.model_copy(
        update={
            "script": script,
            "checks": each(recipe.checks),
            "files": each(recipe.files),
            "audit": each(recipe.audit),
        }
    )


def _bare(finding: Note) -> Note:
    return Note(code=finding.code, values=finding.values)
