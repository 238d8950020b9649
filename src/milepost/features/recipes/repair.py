"""Has a model mend a recipe for inputs that no longer fit. The result must still pass on the earlier ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from milepost.events import Note
from milepost.features.recipes import blanks, months
from milepost.features.recipes.expectations import expectation, expected_pages, with_lookups
from milepost.features.recipes.format import Recipe, Shape
from milepost.features.recipes.questions import ask, meaning_of
from milepost.features.recipes.script_writer import Offer, have_written, refusal
from milepost.features.recipes.shelf import Sample, Shelf
from milepost.features.recipes.trial import Trial, differences, try_out, trying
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
    changes: Sequence[Note]
    guidance: Sequence[str]
    """What the person has said of them."""
    notes: list[Note] = field(default_factory=list)
    """For the receipt, once a new version is stored."""

    async def make(self, context: ToolContext) -> str:
        """Returns the model's last word."""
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
            recipe=self.recipe,
            faults=[change.text for change in self.changes],
            guidance=self.guidance,
            paths=paths,
            parameters=self.sample.case.parameters,
            misfits=self.misfits,
            earlier=[path for path in inputs if path.startswith("earlier/")],
            answers={key: text[:6000] for key, text in self.sample.case.answers.items()},
        )
        return (await have_written(context, self.recipe, inputs, prompt, partial(self._judge, context)))[1]

    async def _judge(self, context: ToolContext, offer: Offer) -> str:
        recipe, case = self._general(offer.recipe), self.sample.case
        outputs = blanks.filled(recipe, case.parameters, case.paths).manifest.outputs
        sample = Sample(self.sample.inputs, case.but(figures=dict.fromkeys(outputs, ())))
        trial = await try_out(context, recipe, sample, constants=offer.constants)
        faults = [*trial.faults, *(f"Check {name}: {why}." for name, why in trial.bad_checks.items())]
        if not faults and recipe.manifest.proving and not trial.proving:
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
        await self._put_to_the_person(offer, context)
        version = self._store(recipe, sample, trial)
        self.notes.append(note("recipe_repaired", version=version, name=self.name))
        self.notes.append(
            note("recipe_still_passes", count=len(self._earlier))
            if self._earlier
            else note("recipe_no_samples")
        )
        self.notes += [note("recipe_checks_changed")] if offer.new_checks and not self.misfits else []
        self.notes += [note("recipe_checks_rewritten")] if offer.new_checks and self.misfits else []
        return f"Stored as version {version}."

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

    async def _put_to_the_person(self, offer: Offer, context: ToolContext) -> None:
        """Whenever a column has gone, something else is counted in its place, whatever the model says."""
        gone = [change for change in self.changes if change.code in _OF_MEANING]
        if self.guidance or not (gone or offer.meaning):
            return
        language = receipt.language_of(self.recipe.manifest.goal)
        asked = [*gone, note("recipe_new_meaning", meaning=brief(offer.meaning, 500) or "-")]
        answer = await ask(context, " ".join(sentence(each, language) for each in asked))
        if meaning_of(answer) != "yes":
            raise refusal([f"The user does not agree, and says: {answer}\nFollow that, or give_up."])
        self.notes.append(note("recipe_meaning_confirmed", meaning=offer.meaning or gone[0].text))

    def _store(self, recipe: Recipe, sample: Sample, trial: Trial) -> int:
        code, outcome = blanks.filled(recipe, sample.case.parameters).text, trial.outcome
        written, inputs = "\n".join(outcome.texts.values()), dict(recipe.manifest.inputs)
        described = {
            key: each.but(shapes=(expectation(trial.shapes[key], code, written),))
            for key, each in inputs.items()
            if key in trial.shapes
        }
        marked = with_lookups(described)
        for key in self.misfits:
            inputs[key] = inputs[key].but(shapes=(*inputs[key].shapes, *marked[key].shapes))
        told = brief(f"repaired: {' '.join(change.text for change in self.changes)}", 300)
        pages = expected_pages(trial.answers, code)
        recipe = recipe.declaring(
            inputs=inputs, pages=pages, proving=trial.proving, note=told, proved_on=trial.versions
        )
        gave = {file: outcome.figures_in(file) for file in (*sample.case.figures, "")}
        return self._shelf.store(
            self.name, recipe, Sample(sample.inputs, sample.case.but(figures=gave, answers=trial.answers))
        )


async def _faults_on(context: ToolContext, recipe: Recipe, sample: Sample) -> list[str]:
    async with trying(context, recipe, sample) as attempt:
        faults = list(differences(attempt, sample))
        for name in () if faults else recipe.checks:
            if not (result := await attempt.box.check(attempt.recipe, name, sample.case.paths)).ok:
                faults.append(f"check {name} fails: {result.complaint[-600:]}")
        return faults
