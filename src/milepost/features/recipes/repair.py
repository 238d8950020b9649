"""Has a model mend a recipe for inputs that no longer fit. The result must still pass on the earlier ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from milepost.events import Note
from milepost.features.recipes import blanks, causes, expectations, months, relearning
from milepost.features.recipes.fixed import without_marks
from milepost.features.recipes.format import Recipe
from milepost.features.recipes.questions import choose
from milepost.features.recipes.script_writer import Offer, have_written, refusal
from milepost.features.recipes.shapes import Shape
from milepost.features.recipes.shelf import Sample, Shelf
from milepost.features.recipes.trial import Known, Trial, differences, open_bench, try_out
from milepost.messages import coded, in_terminal
from milepost.prompts import render
from milepost.proof import receipt
from milepost.proof.wording import listed, note, sentence
from milepost.text import brief
from milepost.tools.base import ToolContext

_OF_MEANING = ("recipe_renamed", "recipe_no_column", "recipe_no_table")


@dataclass
class Repair:
    name: str
    recipe: Recipe
    sample: Sample
    """The inputs that it fails on."""
    misfits: dict[str, Shape]
    """The shapes of those that do not fit."""
    fitting: dict[str, int]
    """For each of the others, which of its expected shapes it has."""
    changes: Sequence[Note]
    guidance: Sequence[str]
    """What the person has said of them."""
    confirmed: Sequence[Note]

    async def make(self, context: ToolContext) -> tuple[bool, str]:
        """Whether a new version is stored, and the model's last word."""
        self._shelf = Shelf(context.started.owner)
        self._earlier, paths = self._shelf.samples(self.name), self.sample.case.paths
        inputs = {path: self.sample.inputs / path for path in paths.values()}
        for number, sample in enumerate(self._earlier, 1):
            inputs |= {
                f"earlier/{number}/{path}": sample.inputs / path for path in sample.case.paths.values()
            }
        prompt = render(
            "recipe_repair",
            folder=context.settings.prompts,
            goal=blanks.filled(self.recipe, self.sample.case.parameters, paths).manifest.goal,
            recipe=self.recipe,
            faults=list(map(causes.in_full, self.changes)),
            guidance=self.guidance,
            paths=paths,
            parameters=self.sample.case.parameters,
            misfits=self.misfits,
            earlier=[path for path in inputs if path.startswith("earlier/")],
            answers={key: text[:6000] for key, text in self.sample.case.answers.items()},
        )
        return await have_written(context, self.recipe, inputs, prompt, partial(self._judge, context))

    async def _judge(self, context: ToolContext, offer: Offer) -> str:
        recipe, case = self._general(offer.recipe), self.sample.case
        outputs = blanks.filled(recipe, case.parameters, case.paths).manifest.outputs
        sample = Sample(self.sample.inputs, case.but(figures=dict.fromkeys(outputs, ())))
        async with open_bench(context, recipe.manifest.packages, sample) as bench:
            known = Known(constants=offer.constants, final=_handed_in(recipe), vouched=self.recipe.text)
            trial = await try_out(bench, recipe, sample, known)
            code = blanks.filled(recipe, case.parameters).text
            expected = await bench.expected(trial, recipe, code, case.paths)
        stays = (
            note("recipe_stays", text=each)
            for each in trial.fixed
            if each.rstrip("…") not in without_marks(self.recipe.text)
        )
        faults = [
            *map(causes.in_full, (*trial.faults, *stays)),
            *trial.faults_of_checks,
        ]
        if not faults and recipe.manifest.proving and not trial.recipe.manifest.proving:
            faults.append("No check fails any more when the figures are wrong. Keep one that works them out.")
        if not faults and (lost := self.recipe.manifest.figures.keys() - trial.outcome.declared.keys()):
            faults += (
                [f"It no longer names these figures: {listed(lost)}"]
                if "figure(" in self.recipe.script
                else []
            )
        for number, earlier in enumerate(() if faults else self._earlier, 1):
            faults += [
                f"On earlier/{number}: {fault}" for fault in await _faults_on(context, recipe, earlier)
            ]
        if faults:
            raise refusal(faults)
        notes = [*self.confirmed, *await self._put_to_the_person(offer, context)]
        notes.append(note("recipe_repaired", name=self.name))
        notes.append(
            note("recipe_still_passes", count=len(self._earlier))
            if self._earlier
            else note("recipe_no_samples")
        )
        if offer.new_checks:
            notes.append(note("recipe_checks_rewritten" if self.misfits else "recipe_checks_changed"))
        # The findings go with the version, so that no crash can part a doubt from the change that it is about.
        standing = [
            each
            for each in self.recipe.manifest.findings
            if each.doubt and each.code.startswith("recipe_checks")
        ]
        recipe = recipe.declaring(made_by=context.started.run, findings=(*standing, *notes))
        return f"Stored as version {self._store(recipe, sample, trial, expected)}."

    def _general(self, recipe: Recipe) -> Recipe:
        """A model may spell out this run's names in place of the blanks."""
        case, old = self.sample.case, self.recipe.text
        names = {key: path for key, path in case.paths.items() if f"{{{{{key}}}}}" in old}
        recipe = recipe.edited(lambda text: blanks.with_name_blanks(text, names))
        if "month" in case.parameters:
            month = blanks.month_of(case.parameters["month"])
            recipe = recipe.edited(lambda text: months.with_blanks(text, month)).declaring(
                inputs=recipe.manifest.inputs
            )
        return recipe

    async def _put_to_the_person(self, offer: Offer, context: ToolContext) -> list[Note]:
        """Whenever a column has gone, something else is counted in its place, whatever the model says."""
        gone = [change for change in self.changes if change.code in _OF_MEANING]
        if self.guidance or not (gone or offer.meaning):
            return []
        language = receipt.language_of(self.recipe.manifest.goal)
        asked = [*gone, note("recipe_new_meaning", meaning=brief(offer.meaning, 500) or "-")]
        answer = await choose(
            context, " ".join(sentence(each, language) for each in asked), language, "yes", "no"
        )
        if answer.choice != "yes":
            raise refusal(
                [
                    f"The user has not agreed, and says: {answer.choice or answer.words}\nFollow that, or give_up."
                ]
            )
        return [note("recipe_meaning_confirmed", meaning=offer.meaning or causes.said(gone[:1]))]

    def _store(self, recipe: Recipe, sample: Sample, trial: Trial, expected: Mapping[str, Shape]) -> int:
        code, outcome = blanks.filled(recipe, sample.case.parameters).text, trial.outcome
        inputs, tried = dict(recipe.manifest.inputs), trial.recipe.manifest
        for key in self.misfits:
            inputs[key] = inputs[key].but(shapes=(*inputs[key].shapes, expected[key]))
        for key, variant in self.fitting.items():
            shapes = list(inputs[key].shapes)
            shapes[variant] = relearning.with_what_is_new(shapes[variant], expected[key])
            inputs[key] = inputs[key].but(shapes=tuple(shapes))
        repaired = coded("recipe.version.repaired", changes=causes.said(self.changes))
        told = brief(in_terminal(repaired, receipt.language_of(recipe.manifest.goal)), 300)
        # The auditor's program may not read the new layout, and still holds for the old one.
        places = {place.key: place for place in (*tried.places, *recipe.manifest.places)}
        pages = expectations.expected_pages(trial.answers, code)
        recipe = recipe.declaring(
            inputs=inputs,
            pages=pages,
            proving=tried.proving,
            note=told,
            proved_on=tried.proved_on,
            places=tuple(places.values()),
            typed_tables=tuple(dict.fromkeys((*tried.typed_tables, *recipe.manifest.typed_tables))),
            unlike_tables=tuple(dict.fromkeys((*tried.unlike_tables, *recipe.manifest.unlike_tables))),
            listings=tuple(dict.fromkeys((*tried.listings, *recipe.manifest.listings))),
        )
        gave = {file: outcome.figures_in(file) for file in (*sample.case.figures, "")}
        return self._shelf.store(
            self.name, recipe, Sample(sample.inputs, sample.case.but(figures=gave, answers=trial.answers))
        )


async def _faults_on(context: ToolContext, recipe: Recipe, sample: Sample) -> list[str]:
    async with open_bench(context, recipe.manifest.packages, sample) as bench:
        _, outcome = await bench.attempt(recipe, sample)
        faults = list(map(causes.in_full, differences(outcome, sample)))
        for name in () if faults else recipe.checks:
            if not (result := await bench.box.check(bench.ready, name, sample.case.paths)).ok:
                faults.append(f"check {name} fails: {result.complaint[-600:]}")
        return faults


def _handed_in(recipe: Recipe) -> set[str]:
    return {address.rpartition("|")[0] for place in recipe.manifest.places for address in place.audit}
