"""Runs a recipe: match the inputs, ask what only a person can say, run the script, check it, deliver."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from milepost.events import Figure, Json, Note
from milepost.features.recipes import blanks, expectations, key_figures, months
from milepost.features.recipes.drift import Fit, Rename, compare, other_months
from milepost.features.recipes.format import SCRIPT, Recipe, Shape
from milepost.features.recipes.host_calls import Server
from milepost.features.recipes.inputs import GIVEN, Gatherer, Match, place
from milepost.features.recipes.questions import ask, meaning_of
from milepost.features.recipes.sandbox import Outcome, RecipeSandbox, open_recipe_sandbox, scratch
from milepost.features.recipes.shelf import Case, Sample, Shelf, copy
from milepost.messages import coded
from milepost.proof import receipt
from milepost.proof.wording import listed, note, sentence
from milepost.text import brief
from milepost.tools.base import ToolContext, ToolResult

_LONGEST_ANSWER = 4000
_MOST_FIGURES = 1000


class _Misfit(Exception):
    def __init__(self, changes: Sequence[Note], *, mendable: bool = True) -> None:
        self.changes, self.mendable = changes, mendable


@dataclass
class Job:
    context: ToolContext
    name: str
    files: Sequence[str]
    urls: Sequence[str]
    given: Mapping[str, str]
    """The parameters that the user set."""
    repair: bool

    parameters: dict[str, str] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    matches: dict[str, Match] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    lasting: list[Note] = field(default_factory=list)
    """Notes that outlive a repair."""
    checks: list[Json] = field(default_factory=list)
    confirmed: list[Note] = field(default_factory=list)
    guidance: list[str] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)

    async def run(self) -> ToolResult:
        self.shelf = Shelf(self.context.started.owner)
        self.recipe = self.shelf.get(self.name)
        self.language = receipt.language_of(self.recipe.manifest.goal)
        async with scratch(self.context) as folder:
            try:
                return await self._attempt(folder / "first")
            except _Misfit as misfit:
                if not (self.repair and misfit.mendable):
                    return self._failure(misfit.changes)
                changes = misfit.changes
            from milepost.features.recipes.repair import Repair

            self.context.notify(coded("recipe.repairing", name=self._said(changes)), warning=True)
            misfits = {key: match.file.shape for key, match in self.matches.items() if match.fit.changes}
            sample = self._sample(folder / "first", {})
            repair = Repair(self.name, self.recipe, sample, misfits, changes, self.guidance)
            last_word = await repair.make(self.context)
            if not repair.notes:
                return self._failure([*changes, note("recipe_not_repaired", cause=last_word)])
            self.lasting = [*self.confirmed, *repair.notes]
            self.recipe, self.confirmed = self.shelf.get(self.name), []
            try:
                return await self._attempt(folder / "second")
            except _Misfit as misfit:
                return self._failure(misfit.changes)

    async def _attempt(self, folder: Path) -> ToolResult:
        self.notes, self.checks = list(self.lasting), []
        async with open_recipe_sandbox(self.context, self.recipe.manifest.packages) as box:
            await self._prepare(box, folder)
            ready = blanks.filled(self.recipe, self.parameters, self.paths)
            self.server = server = Server(box, ready, look_at_page=self._look_at_page, answers=self.answers)
            outcome = await box.run(ready, self.paths, server)
            if not outcome.ok:
                cause = server.outage or outcome.complaint
                suspects = [each for each in self.notes if each.doubt]
                failed = note("recipe_script_failed", cause=cause[-1500:])
                raise _Misfit([*suspects, failed], mendable=not server.outage)
            await self._check(box, ready, outcome)
            given = {self.paths[key]: match.file.name for key, match in self.matches.items()}
            for name in outcome.digests:
                box.deliver(name, self.context.workspace, given.get(name, name))
        if self.confirmed:
            gave = {file: outcome.figures_in(file) for file in (*ready.manifest.outputs, "")}
            told = "; ".join(each.text for each in self.confirmed)
            version = self.shelf.store(
                self.name, self.recipe.declaring(note=told), self._sample(folder, gave)
            )
            self.recipe = self.recipe.declaring(version=version)
        return self._success(ready, outcome)

    async def _prepare(self, box: RecipeSandbox, folder: Path) -> None:
        """Leave each input in the sandbox as the script expects it, and a copy of that in `folder`."""
        gatherer, manifest = Gatherer(box, folder), self.recipe.manifest
        await gatherer.take(self.files, self.urls)
        self.parameters = blanks.settled(manifest, self.given)
        guessed = self._months({file.name: file.shape for file in gatherer.files})
        expecting = blanks.filled(self.recipe, guessed | self.parameters)
        self.matches = await gatherer.match(expecting, self.shelf.folder_of(self.name) / "kept")
        self.notes += gatherer.notes
        if gatherer.faults:
            raise _Misfit(gatherer.faults, mendable=False)
        fits = [match.fit for match in self.matches.values()]
        if any(fault.code == "recipe_unreadable" for fit in fits for fault in fit.faults):
            raise _Misfit([change for fit in fits for change in fit.changes], mendable=False)
        expectations.look_up(fits)
        for key, match in self.matches.items():
            if await self._confirm(
                match.fit, others=[c for fit in fits if fit is not match.fit for c in fit.changes]
            ):
                self._learn_input(key, match)
        await self._settle_months()
        outputs, self.paths = blanks.filled(self.recipe, self.parameters).manifest.outputs, {}
        for key, match in self.matches.items():
            fit, wanted = match.fit, manifest.inputs[key]
            own_output = any(f"{{{{{key}}}}}" in output for output in manifest.outputs)
            taken = [*self.paths.values(), *self.recipe.files, *(() if own_output else outputs)]
            converted = not fit.changes and (
                fit.expected.format != fit.found.format or wanted.name.endswith(".tsv")
            )
            path = self.paths[key] = blanks.path_for(
                self.recipe, key, match.file.name, taken, converted=converted
            )
            await place(box, fit, match.file.place, path)
            copy(box.work / path, folder / "inputs" / path)
            self.notes += [note("recipe_fits", file=match.file.name, input=wanted.name), *fit.notes]
        await box.call("clear", folder=GIVEN)
        if changes := [change for fit in fits for change in fit.changes]:
            raise _Misfit(changes)

    async def _confirm(self, fit: Fit, others: Sequence[Note] = ()) -> bool:
        """Put renamed columns to the person. True if they mean the same, and so no longer stand in the way."""
        if not fit.renames or fit.faults:
            return False
        if not self.repair:
            raise _Misfit([*fit.changes, *others], mendable=False)
        question = f"{self._said(fit.changes)} {sentence(note('recipe_same_meaning'), self.language)}"
        answer = await ask(self.context, question)
        meaning = meaning_of(answer, [word for r in fit.renames for word in f"{r.old} {r.new}".split()])
        if meaning == "no":
            raise _Misfit([*fit.changes, note("recipe_declined")], mendable=False)
        if meaning == "more":
            self.guidance.append(f"{question}\nThe user answers: {answer}")
            return False
        self.confirmed += [note("recipe_confirmed", old=r.old, new=r.new) for r in fit.renames]
        return True

    def _learn_input(self, key: str, match: Match) -> None:
        inputs = self.recipe.manifest.inputs
        shapes = list(inputs[key].shapes)
        shapes[match.variant] = _with_names(shapes[match.variant], match.fit)
        self.recipe = self.recipe.declaring(inputs=inputs | {key: inputs[key].but(shapes=tuple(shapes))})

    async def _look_at_page(self, url: str, text: str) -> str:
        stored = self.recipe.manifest.pages
        known = dict(zip(blanks.filled(self.recipe, self.parameters).manifest.pages, stored, strict=False))
        if url not in known:
            return text
        fit = compare(url, stored[known[url]], expectations.shape_of_page(text))
        if await self._confirm(fit):
            self.recipe = self.recipe.declaring(pages=stored | {known[url]: _with_names(fit.expected, fit)})
        if fit.changes:
            raise _Misfit(fit.changes)
        self.notes += [each for each in fit.notes if each.code != "recipe_sheet_guessed"]
        return expectations.conformed(text, fit)

    def _months(self, shapes: Mapping[str, Shape]) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, parameter in self.recipe.manifest.parameters.items():
            if parameter.kind == "month" and not parameter.ask:
                month = next(months.of_inputs(shapes, blanks.month_of(parameter.value)), None)
                found |= {name: months.spelt(month, "%Y-%m")} if month else {}
        return found

    async def _settle_months(self) -> None:
        manifest = self.recipe.manifest
        shown = self._months(
            {m.file.name: m.file.shape for k, m in self.matches.items() if not manifest.inputs[k].keep}
        )
        for name in (name for name, parameter in manifest.parameters.items() if parameter.kind == "month"):
            if name in self.parameters and shown.get(name, self.parameters[name]) != self.parameters[name]:
                self.notes.append(note("recipe_other_month", month=self.parameters[name], found=shown[name]))
            self.notes += [each for match in self.matches.values() for each in other_months(match.fit)]
            if name not in self.parameters and name not in shown:
                answer = await ask(self.context, sentence(note("recipe_which_month"), self.language))
                shown |= blanks.settled(manifest, {name: answer})
            self.notes.append(
                note("recipe_month_is", month=self.parameters.setdefault(name, shown.get(name, "")))
            )

    async def _check(self, box: RecipeSandbox, ready: Recipe, outcome: Outcome) -> None:
        faults = []
        for name in ready.manifest.outputs:
            opened = outcome.opened.get(name, {})
            if name not in outcome.digests:
                faults.append(note("missing", file=name))
            elif "error" in opened:
                faults.append(note("unreadable", file=name, cause=opened["error"]))
        for name, text in ready.checks.items():
            result = await box.check(ready, name, self.paths)
            output = result.printed[-3000:] if result.ok else result.complaint
            self.checks.append({"command": f"# checks/{name}\n{text}", "passed": result.ok, "output": output})
            faults += (
                [] if result.ok else [note("recipe_check_fails", check=f"checks/{name}", cause=output[-600:])]
            )
        if faults:
            raise _Misfit(faults)

    def _sample(self, folder: Path, gave: dict[str, tuple[str, ...]]) -> Sample:
        (folder / "inputs").mkdir(parents=True, exist_ok=True)
        answers = self.answers
        return Sample(
            folder / "inputs",
            Case(paths=self.paths, parameters=self.parameters, answers=answers, figures=gave),
        )

    def _success(self, ready: Recipe, outcome: Outcome) -> ToolResult:
        context, manifest = self.context, ready.manifest
        owner, run, label = context.started.owner, context.started.run, context.call
        notes = [note("recipe_ran", name=self.name, version=self.recipe.manifest.version)]
        notes += [*self.notes, *self.confirmed, *self.server.notes]
        notes += [note("delivered", files=listed(manifest.outputs))] if manifest.outputs else []
        notes += [
            note("recipe_proved" if name in manifest.proving else "recipe_passes", check=f"checks/{name}")
            for name in ready.checks
        ]
        for file, text in outcome.texts.items():
            if (found := key_figures.NOT_A_NUMBER.search(text)) and not manifest.shows_gaps:
                notes.append(note("recipe_not_a_number", file=file, text=found[0]))
        notes += [
            note("empty", file=name) for name in manifest.outputs if outcome.opened.get(name, {}).get("empty")
        ]
        everything = outcome.named
        main = outcome.declared or {name: everything[name] for name in manifest.figures if name in everything}
        main = main or dict(list(everything.items())[: key_figures.MOST_MAIN])
        if manifest.figures and not main and not outcome.figures:
            notes.append(note("recipe_no_figures"))
        last = key_figures.last_before(context.store, owner, self.name, run) or {
            "run": manifest.run,
            "figures": manifest.figures,
        }
        notes += key_figures.compared(main, last["figures"], last["run"])
        key_figures.record_last(context.store, owner, self.name, run, main)
        answer = _answer(outcome, main)
        verdict = receipt.verdict_of(notes, proved=any(name in manifest.proving for name in ready.checks))
        traced = {"figures": _traced(outcome, answer, label), "code": {label: ready.work[SCRIPT][:4000]}}
        proof = receipt.write(notes, receipt.language_of(manifest.goal), verdict).model_copy(update=traced)
        verified = verdict == "verified"
        told = [
            *([f"Files: {listed(outcome.digests)}"] if outcome.digests else []),
            *(n.text for n in notes if n.doubt),
        ]
        return ToolResult(
            answer if context.started.action else "\n".join([answer, *told]),
            untrusted=self.server.untrusted,
            sources=(*self.urls, *self.server.sources),
            data={"proof": proof.model_dump(mode="json"), "verified": verified, "checks": self.checks},
        )

    def _failure(self, changes: Sequence[Note]) -> ToolResult:
        proof = receipt.write(changes, receipt.language_of(self.recipe.manifest.goal))
        data = {"proof": proof.model_dump(mode="json"), "checks": self.checks}
        return ToolResult(self._said(changes), ok=False, data=data)

    def _said(self, notes: Sequence[Note]) -> str:
        return " ".join(dict.fromkeys(sentence(each, self.language) for each in notes))


def _with_names(shape: Shape, fit: Fit) -> Shape:
    """The shape with the renames as other names. They are then no longer changes."""
    while fit.renames:
        shape = _with_name(shape, fit.renames.pop())
    return shape


def _with_name(shape: Shape, rename: Rename) -> Shape:
    if shape.kind == "folder":
        inner = _with_name(shape.files[rename.suffix], rename)
        return shape.model_copy(update={"files": shape.files | {rename.suffix: inner}})
    tables = list(shape.tables)
    columns = list(tables[rename.table].columns)
    columns[rename.column] = columns[rename.column].but(also=(*columns[rename.column].also, rename.new))
    tables[rename.table] = tables[rename.table].but(columns=tuple(columns))
    return shape.model_copy(update={"tables": tuple(tables)})


def _answer(outcome: Outcome, main: Mapping[str, str]) -> str:
    """What the script printed, with the main figures that are not in it."""
    printed = outcome.printed.strip()
    if len(printed) > _LONGEST_ANSWER:
        printed = f"{printed[: _LONGEST_ANSWER // 2]}\n…\n{printed[-_LONGEST_ANSWER // 2 :]}"
    if re.search(r"\S {3,}\S.*\n.*\S {3,}\S", printed) and "```" not in printed and "|" not in printed:
        printed = f"```text\n{printed}\n```"
    unsaid = [f"- {label}: {text}" for label, text in main.items() if key_figures.missing([text], printed)]
    return "\n\n".join(filter(None, [printed, "\n".join(unsaid)])) or f"{listed(outcome.digests)}"


def _traced(outcome: Outcome, answer: str, label: str) -> tuple[Figure, ...]:
    seen: dict[tuple[str, str], int] = {}
    traced = []
    for figure in [*key_figures.labelled({"": answer}), *(f for f in outcome.figures if f.file)][
        :_MOST_FIGURES
    ]:
        place = figure.file, figure.numeral.text
        seen[place] = seen.get(place, -1) + 1
        excerpt = brief(figure.line, 240)
        traced.append(
            Figure(
                text=place[1],
                file=place[0],
                occurrence=seen[place],
                origin="code",
                where=label,
                excerpt=excerpt,
                code=label,
            )
        )
    return tuple(traced)
